package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// decode stores convert(base + code*step) for each code. The usual step of 1 has its own loop.
func decode(convert func(VecVirtual) VecVirtual) {
	dst, codes := pointer("dst"), pointer("codes")
	base, step := spread("base", 8), spread("step", 8)
	stepHigh := apply(VPSRLQ, U8(32), step)
	byWidth(allWidths, func(width int) {
		each := func(scale func(VecVirtual) VecVirtual) {
			loop(16, func() {
				for row := 0; row < 16; row += 4 {
					code := apply(loadAs64[width], codes.Offset(row*width))
					VMOVDQU(convert(apply(VPADDQ, base, scale(code))), dst.Offset(8*row))
				}
			}, values(dst, 8), values(codes, width))
		}
		scaled := newLabel("scaled")
		CMPQ(argument("step"), U8(1))
		JNE(LabelRef(scaled))
		each(unchanged)
		finish()
		Label(scaled)
		each(func(code VecVirtual) VecVirtual { // AVX2 multiplies only 32 bits by 32
			cross := apply(VPMULUDQ, stepHigh, code)
			if width == 8 {
				VPADDQ(apply(VPMULUDQ, step, apply(VPSRLQ, U8(32), code)), cross, cross)
			}
			return apply(VPADDQ, apply(VPSLLQ, U8(32), cross), apply(VPMULUDQ, step, code))
		})
	})
}

func unchanged(y VecVirtual) VecVirtual { return y }

func unpack() {
	function("unpackAVX2", "(dst *int64, codes *byte, n, width int, base, step int64)")
	decode(unchanged)
}

// unpackFloat has no instruction that turns int64 into float64. It plants each half of the integer
// in the mantissa of a power of two, subtracts those powers, and adds the halves: only that rounds.
func unpackFloat() {
	const signBit, upperHalves = 1 << 63, U8(0xAA)
	function("unpackFloatAVX2", "(dst *float64, codes *byte, n, width int, base, step int64, divisor float64)")
	divisor := spread("divisor", 8)
	lowPower := constant(math.Float64bits(0x1p52))
	highPower := constant(math.Float64bits(0x1p84) | signBit>>32) // also makes the upper half unsigned
	powers := constant(math.Float64bits(0x1p84 + 0x1p63 + 0x1p52))
	decode(func(x VecVirtual) VecVirtual {
		low, high := YMM(), apply(VPSRLQ, U8(32), x)
		VPBLENDD(upperHalves, lowPower, x, low)
		VPXOR(highPower, high, high)
		return apply(VDIVPD, divisor, apply(VADDPD, low, apply(VSUBPD, powers, high)))
	})
}

func pack() {
	const lowerHalves = U8(0x88)
	function("packAVX2", "(dst *byte, xs *int64, n, width int, base int64)")
	dst, xs, base := pointer("dst"), pointer("xs"), spread("base", 8)
	byWidth(allWidths, func(width int) {
		keep := constant((1<<(8*min(width, 4)) - 1) * (1<<32 + 1)) // the packs saturate; we truncate
		var narrowed func(to, row int) VecVirtual
		narrowed = func(to, row int) VecVirtual {
			if to == 8 {
				return apply(VPSUBQ, base, apply(move, xs.Offset(8*row)))
			}
			first, second := narrowed(2*to, row), narrowed(2*to, row+16/to)
			switch to {
			case 4:
				VSHUFPS(lowerHalves, second, first, first)
			case 2:
				VPACKUSDW(apply(and, keep, second), apply(and, keep, first), first)
			case 1:
				VPACKUSWB(second, first, first)
			}
			return apply(VPERMQ, unpackOrder, first)
		}
		loop(32, func() {
			for row := 0; row < 32; row += 32 / width {
				VMOVDQU(narrowed(width, row), dst.Offset(row*width))
			}
		}, values(dst, width), values(xs, 8))
	})
}

func expandBits() {
	const everyByte = 0x0101010101010101
	byteOfRow := GLOBL("byteOfRow", RODATA|NOPTR)
	for i := range 4 {
		DATA(8*i, U64(uint64(i)*everyByte))
	}
	function("expandBitsAVX2", "(dst *uint8, mask *uint64, n int)")
	dst, mask := pointer("dst"), pointer("mask")
	order, powers, ones := apply(move, byteOfRow), constant(0x8040201008040201), constant(everyByte)
	loop(32, func() {
		bits := apply(and, powers, apply(VPSHUFB, order, apply(VPBROADCASTD, mask)))
		VMOVDQU(apply(VPMINUB, ones, bits), dst)
	}, values(dst, 1), marks(mask))
	finish()
}

// to32 stores merge(code + offset, dst) for each code.
func to32(merge func(code VecVirtual, dst Mem) VecVirtual) {
	dst, codes, offset := pointer("dst"), pointer("codes"), spread("offset", 4)
	byWidth(narrowWidths, func(width int) {
		loop(32, func() {
			for row := 0; row < 32; row += 8 {
				code := apply(VPADDD, offset, apply(loadAs32[width], codes.Offset(row*width)))
				VMOVDQU(merge(code, dst.Offset(4*row)), dst.Offset(4*row))
			}
		}, values(dst, 4), values(codes, width))
	})
}

func widen() {
	function("widenAVX2", "(dst *uint32, codes *byte, n, width int, offset uint32)")
	to32(func(code VecVirtual, _ Mem) VecVirtual { return code })
}

func combine() {
	function("combineAVX2", "(dst *uint32, codes *byte, n, width int, radix, offset uint32)")
	radix := spread("radix", 4)
	to32(func(code VecVirtual, dst Mem) VecVirtual { return apply(VPADDD, code, apply(VPMULLD, dst, radix)) })
}

// lookup uses plain loads: with the microcode that mends Downfall, Intel's gather is several times
// slower. The caller has checked the indexes.
func lookup() {
	function("lookupAVX2", "(dst, table, indexes *uint32, n int)")
	dst, table, indexes := pointer("dst"), pointer("table"), pointer("indexes")
	loop(16, func() {
		for at := 0; at < 64; at += 4 {
			x := GP64()
			MOVL(indexes.Offset(at), x.As32())
			MOVL(table.Idx(x, 4), x.As32())
			MOVL(x.As32(), dst.Offset(at))
		}
	}, values(dst, 4), values(indexes, 4))
	RET()
}

// prefetch needs no bounds check: a prefetch never faults.
func prefetch() {
	function("prefetchAVX2", "(table *uint64, indexes *uint32, n int)")
	table, indexes := pointer("table"), pointer("indexes")
	loop(1, func() {
		index := GP64()
		MOVL(indexes, index.As32())
		PREFETCHT0(table.Idx(index, 8))
	}, values(indexes, 4))
	RET()
}
