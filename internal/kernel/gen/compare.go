package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// signs gathers the sign bits of 32 rows. test gives the lanes for the rows that start at row.
func signs(width int, test func(row int) VecVirtual) GPVirtual {
	all := GP32()
	switch width {
	case 1:
		VPMOVMSKB(test(0), all)
	case 2:
		first, second := test(0), test(16)
		VPMOVMSKB(apply(VPERMQ, unpackOrder, apply(VPACKSSWB, second, first)), all)
	default:
		extract := map[int]func(Op, Op){4: VMOVMSKPS, 8: VMOVMSKPD}[width]
		extract(test(0), all)
		for row := 32 / width; row < 32; row += 32 / width {
			some := GP32()
			extract(test(row), some)
			SHLL(U8(row), some)
			ORL(some, all)
		}
	}
	return all
}

// between tests x-lo <= hi-lo. AVX2 compares only signed lanes, so the caller flips the sign bit
// of both sides: shift is -lo and limit is hi-lo, each with that bit flipped.
func between() {
	function("betweenAVX2", "(mask *uint64, xs *byte, n, width int, shift, limit uint64)")
	mask, xs := pointer("mask"), pointer("xs")
	byWidth(allWidths, func(width int) {
		shift, limit := spread("shift", width), spread("limit", width)
		loop(64, func() {
			readAhead(xs, 64*width)
			for half := range 2 {
				outside := signs(width, func(row int) VecVirtual {
					return apply(greater[width], limit, apply(add[width], xs.Offset((32*half+row)*width), shift))
				})
				NOTL(outside)
				MOVL(outside, mask.Offset(4*half))
			}
		}, marks(mask), values(xs, width))
	})
}

func betweenFloat() {
	const atLeast, atMost = U8(0x1D), U8(0x12) // ordered and quiet: false for NaN
	function("betweenFloatAVX2", "(mask *uint64, xs *float64, n int, lo, hi float64)")
	mask, xs := pointer("mask"), pointer("xs")
	lo, hi := spread("lo", 8), spread("hi", 8)
	loop(32, func() {
		readAhead(xs, 32*8)
		MOVL(signs(8, func(row int) VecVirtual {
			x := apply(move, xs.Offset(8*row))
			return apply(VANDPD, apply(VCMPPD, atLeast, lo, x), apply(VCMPPD, atMost, hi, x))
		}), mask)
	}, marks(mask), values(xs, 8))
	finish()
}

// comparePairs marks the rows where `ys[i] op xs[i]` holds.
func comparePairs(name string, op func(...Op)) {
	function(name, "(mask *uint64, xs, ys *int64, n int)")
	mask, xs, ys := pointer("mask"), pointer("xs"), pointer("ys")
	loop(32, func() {
		MOVL(signs(8, func(row int) VecVirtual {
			return apply(op, xs.Offset(8*row), apply(move, ys.Offset(8*row)))
		}), mask)
	}, marks(mask), values(xs, 8), values(ys, 8))
	finish()
}

// memberBytes holds the 256-bit set in two registers and picks its bytes with shuffles.
func memberBytes() {
	function("memberBytesAVX2", "(mask *uint64, codes *byte, n int, set *[4]uint64)")
	mask, codes, set := pointer("mask"), pointer("codes"), pointer("set")
	lower, upper := YMM(), YMM()
	VBROADCASTI128(set, lower)
	VBROADCASTI128(set.Offset(16), upper)
	nibble, powers := constant(0x0F0F0F0F0F0F0F0F), constant(0x8040201008040201)
	loop(32, func() {
		readAhead(codes, 32)
		MOVL(signs(1, func(int) VecVirtual {
			code, setByte := apply(move, codes), YMM()
			index := apply(and, nibble, apply(VPSRLW, U8(3), code))
			VPBLENDVB(code, apply(VPSHUFB, index, upper), apply(VPSHUFB, index, lower), setByte)
			bit := apply(VPSHUFB, apply(and, nibble, code), powers)
			return apply(VPCMPEQB, bit, apply(and, bit, setByte))
		}), mask)
	}, marks(mask), values(codes, 1))
	finish()
}

// memberWide shifts each code's bit into the mask through the carry flag. The caller has checked
// that the set covers every code. Like lookup, it avoids the gather instruction.
func memberWide() {
	function("memberWideAVX2", "(mask *uint64, codes *byte, n, width int, set *uint64)")
	mask, codes, set, six := pointer("mask"), pointer("codes"), pointer("set"), GP64()
	MOVL(U32(6), six.As32())
	byWidth([]int{2, 4}, func(width int) {
		load := map[int]func(Op, Op){2: MOVWLZX, 4: MOVL}[width]
		loop(16, func() {
			found := GP32()
			XORL(found, found)
			for row := 15; row >= 0; row-- {
				code, word := GP64(), GP64()
				load(codes.Offset(row*width), code.As32())
				SHRXQ(six, code, word)
				MOVQ(set.Idx(word, 8), word)
				BTQ(code, word)
				ADCL(found, found)
			}
			MOVW(found.As16(), mask)
		}, marks(mask), values(codes, width))
	})
}

func matchBytes() {
	function("matchBytesAVX2", "(quotes, separators, newlines *uint64, text *byte, n int, quote, separator uint64)")
	masks := []Mem{pointer("quotes"), pointer("separators"), pointer("newlines")}
	wanted := []VecVirtual{spread("quote", 1), spread("separator", 1), constant('\n' * 0x0101010101010101)}
	text := pointer("text")
	loop(64, func() {
		for half := range 2 {
			chunk := apply(move, text.Offset(32*half))
			for i, mask := range masks {
				found := signs(1, func(int) VecVirtual { return apply(VPCMPEQB, wanted[i], chunk) })
				MOVL(found, mask.Offset(4*half))
			}
		}
	}, marks(masks[0]), marks(masks[1]), marks(masks[2]), values(text, 1))
	finish()
}
