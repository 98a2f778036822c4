package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// byFrame emits body for each width, with a function that computes base + code*step for four rows. The usual step
// of 1 has its own copy.
func byFrame(codes Mem, body func(width int, four func(row int) VecVirtual)) {
	base, step := spread("base", 8), spread("step", 8)
	stepHigh := apply(VPSRLQ, U8(32), step)
	byWidth(allWidths, func(width int) {
		each := func(scale func(VecVirtual) VecVirtual) {
			body(width, func(row int) VecVirtual {
				return apply(VPADDQ, base, scale(apply(loadAs64[width], codes.Offset(row*width))))
			})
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

// decode stores convert(base + code*step) for each code.
func decode(convert func(VecVirtual) VecVirtual) {
	dst, codes := pointer("dst"), pointer("codes")
	byFrame(codes, func(width int, four func(row int) VecVirtual) {
		loop(16, func() {
			for row := 0; row < 16; row += 4 {
				VMOVDQU(convert(four(row)), dst.Offset(8*row))
			}
		}, values(dst, 8), values(codes, width))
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

// unpackWhole adds each code to the mantissa of 2^52, and then trades that power for the base. Nothing rounds.
func unpackWhole() {
	function("unpackWholeAVX2", "(dst *float64, codes *byte, n, width int, shift float64)")
	dst, codes := pointer("dst"), pointer("codes")
	power, shift := constant(math.Float64bits(0x1p52)), spread("shift", 8)
	byWidth(narrowWidths, func(width int) {
		loop(16, func() {
			for row := 0; row < 16; row += 4 {
				VMOVDQU(apply(VSUBPD, shift, apply(VORPD, power, apply(loadAs64[width], codes.Offset(row*width)))), dst.Offset(8*row))
			}
		}, values(dst, 8), values(codes, width))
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

// table declares 32 bytes of lanes of the given width, once, and loads them.
func table(name string, width int, lane func(i int) uint64) VecVirtual {
	if _, declared := tables[name]; !declared {
		var words [4]uint64
		for i := range 32 / width {
			words[i*width/8] |= lane(i) << (8 * width * i % 64)
		}
		tables[name] = GLOBL(name, RODATA|NOPTR)
		for i, word := range words {
			DATA(8*i, U64(word))
		}
	}
	return apply(move, tables[name])
}

var tables = map[string]Mem{}

// markedLanes returns a function that fills the lanes of vector i with their rows' bits of the mask.
func markedLanes(mask Mem, width int) func(i int) VecVirtual {
	rows := 32 / width
	powers := table(fmt.Sprint("rowBits", width), width, func(i int) uint64 { return 1 << (i % (8 * width)) })
	switch width {
	case 1:
		order := table("byteOfRow", 1, func(i int) uint64 { return uint64(i / 8) })
		return func(i int) VecVirtual {
			return apply(VPCMPEQB, powers, apply(and, powers, apply(VPSHUFB, order, apply(VPBROADCASTD, mask.Offset(4*i)))))
		}
	case 8:
		halves := []VecVirtual{powers, apply(VPSLLQ, U8(4), powers)}
		return func(i int) VecVirtual {
			return apply(VPCMPEQQ, halves[i%2], apply(and, halves[i%2], apply(VPBROADCASTB, mask.Offset(i/2))))
		}
	}
	equal := map[int]func(...Op){2: VPCMPEQW, 4: VPCMPEQD}[width]
	return func(i int) VecVirtual {
		return apply(equal, powers, apply(and, powers, apply(broadcastTo[rows/8], mask.Offset(i*rows/8))))
	}
}

func expandBits() {
	function("expandBitsAVX2", "(dst *uint8, mask *uint64, n int)")
	dst, mask := pointer("dst"), pointer("mask")
	marked := markedLanes(mask, 1)
	loop(32, func() { VMOVDQU(apply(VPABSB, marked(0)), dst) }, values(dst, 1), marks(mask))
	finish()
}

// to32 stores merge(code, dst) for each code.
func to32(merge func(code VecVirtual, dst Mem) VecVirtual) {
	dst, codes := pointer("dst"), pointer("codes")
	byWidth(narrowWidths, func(width int) {
		loop(32, func() {
			readAhead(codes, 32*width)
			for row := 0; row < 32; row += 8 {
				VMOVDQU(merge(apply(loadAs32[width], codes.Offset(row*width)), dst.Offset(4*row)), dst.Offset(4*row))
			}
		}, values(dst, 4), values(codes, width))
	})
}

func widen() {
	function("widenAVX2", "(dst *uint32, codes *byte, n, width int, offsets *[8]uint32)")
	offsets := apply(move, pointer("offsets"))
	to32(func(code VecVirtual, _ Mem) VecVirtual { return apply(VPADDD, offsets, code) })
}

func addScaled() {
	function("addScaledAVX2", "(dst *uint32, codes *byte, n, width int, scale uint32)")
	scale := spread("scale", 4)
	to32(func(code VecVirtual, dst Mem) VecVirtual { return apply(VPADDD, dst, apply(VPMULLD, scale, code)) })
}

func clamp() {
	function("clampAVX2", "(xs *uint32, n int, limit uint32)")
	xs, limit := pointer("xs"), spread("limit", 4)
	loop(32, func() {
		for at := 0; at < 128; at += 32 {
			VMOVDQU(apply(VPMINUD, xs.Offset(at), limit), xs.Offset(at))
		}
	}, values(xs, 4))
	finish()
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

// prefetchStrings reads each string's address and length. The caller has checked the indexes.
func prefetchStrings() {
	function("prefetchStringsAVX2", "(strings *string, indexes *uint32, n int)")
	strings, indexes := pointer("strings"), pointer("indexes")
	loop(1, func() {
		index, start, length := GP64(), GP64(), GP64()
		MOVL(indexes, index.As32())
		ADDQ(index, index)
		MOVQ(strings.Idx(index, 8), start)
		MOVQ(strings.Idx(index, 8).Offset(8), length)
		PREFETCHT0(Mem{Base: start})
		PREFETCHT0(Mem{Base: start}.Idx(length, 1).Offset(-1))
	}, values(indexes, 4))
	RET()
}
