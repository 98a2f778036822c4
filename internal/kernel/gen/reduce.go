package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// fold merges the lanes of y with op and returns the lowest 64 bits, whose first lane is the result.
func fold(y VecVirtual, width int, op func(...Op)) GPVirtual {
	const swapHalves = U8(0x4E)
	op(apply(VPERMQ, swapHalves, y), y, y)
	for bytes := 8; bytes >= width; bytes /= 2 {
		op(apply(shiftBytes, U8(bytes), y), y, y)
	}
	r := GP64()
	VMOVQ(y.AsX(), r)
	return r
}

func sum() {
	function("sumAVX2", "(xs *byte, n, width int) (total uint64)")
	xs := pointer("xs")
	byWidth(allWidths, func(width int) {
		sumOf(width, func() { readAhead(xs, 64*width) }, func(i int) VecVirtual { return apply(move, xs.Offset(32*i)) }, values(xs, width))
	})
}

// sumMarked fetches the next block of the column meanwhile, since a filter of that column has too little work to hide
// the wait for memory.
func sumMarked() {
	const blockRows = 8192
	function("sumMarkedAVX2", "(xs *byte, mask *uint64, n, width int) (total uint64)")
	xs, mask := pointer("xs"), pointer("mask")
	byWidth(allWidths, func(width int) {
		marked := markedLanes(mask, width)
		nextBlock := func() {
			for line := range width {
				PREFETCHT1(xs.Offset(blockRows*width + 64*line))
			}
		}
		if width == 2 {
			sumMarkedWords(xs, mask, marked, nextBlock)
		} else {
			sumOf(width, nextBlock, func(i int) VecVirtual { return apply(and, xs.Offset(32*i), marked(i)) }, values(xs, width), marks(mask))
		}
	})
}

// sumMarkedWords masks and adds pairs in one step: it multiplies each value, made signed, by its mark of -1 or 0.
// The 32-bit lanes hold the sum of 2^18 rows.
func sumMarkedWords(xs, mask Mem, marked func(i int) VecVirtual, prefetch func()) {
	signBits, negated, count := constant(0x8000800080008000), zero(), GP64()
	XORQ(count, count)
	loop(64, func() {
		prefetch()
		var pairs [4]VecVirtual
		for i := range pairs {
			pairs[i] = apply(VPMADDWD, marked(i), apply(variadic(VPXOR), xs.Offset(32*i), signBits))
		}
		VPADDD(apply(VPADDD, apply(VPADDD, pairs[0], pairs[1]), apply(VPADDD, pairs[2], pairs[3])), negated, negated)
		ones := GP64()
		POPCNTQ(mask, ones)
		ADDQ(ones, count)
	}, values(xs, 2), marks(mask))
	upper := XMM()
	VEXTRACTI128(U8(1), negated, upper)
	SHLQ(U8(15), count)
	SUBQ(fold(apply(VPADDQ, apply(VPMOVSXDQ, upper), apply(VPMOVSXDQ, negated.AsX())), 8, VPADDQ), count)
	Store(count, Return("total"))
}

// sumOf keeps two totals in 64-bit lanes, so that no narrow input can overflow them: one of the input as a
// cheap instruction sees it, and one of the upper halves, which corrects the first at the end.
func sumOf(width int, prefetch func(), vector func(i int) VecVirtual, cursors ...cursor) {
	none, rough, upper := zero(), zero(), zero()
	loop(64, func() {
		prefetch()
		for i := range 2 * width {
			switch x := vector(i); width {
			case 1:
				VPADDQ(apply(sumBytes, none, x), rough, rough)
			case 2: // upper bytes are counted once, and should be 256 times
				VPADDQ(apply(sumBytes, none, x), rough, rough)
				VPADDQ(apply(sumBytes, none, apply(VPSRLW, U8(8), x)), upper, upper)
			case 4: // upper values are counted 2^32 times, and should be once
				VPADDQ(x, rough, rough)
				VPADDQ(apply(VPSRLQ, U8(32), x), upper, upper)
			case 8:
				VPADDQ(x, rough, rough)
			}
		}
	}, cursors...)
	switch width {
	case 2:
		VPADDQ(apply(VPSUBQ, upper, apply(VPSLLQ, U8(8), upper)), rough, rough)
	case 4:
		VPADDQ(apply(VPSUBQ, apply(VPSLLQ, U8(32), upper), upper), rough, rough)
	}
	Store(fold(rough, 8, VPADDQ), Return("total"))
}

// sumFloat adds xs[i] to lanes[i%16].
func sumFloat() {
	function("sumFloatAVX2", "(lanes *[16]float64, xs *float64, n int)")
	lanes, xs := pointer("lanes"), pointer("xs")
	var totals [4]VecVirtual
	for i := range totals {
		totals[i] = apply(move, lanes.Offset(32*i))
	}
	loop(16, func() {
		for i, total := range totals {
			VADDPD(xs.Offset(32*i), total, total)
		}
	}, values(xs, 8))
	for i, total := range totals {
		VMOVDQU(total, lanes.Offset(32*i))
	}
	finish()
}

// minMax treats 64-bit values as signed and narrower ones as unsigned.
func minMax() {
	least := map[int]func(...Op){1: VPMINUB, 2: VPMINUW, 4: VPMINUD, 8: func(ops ...Op) {
		VBLENDVPD(apply(VPCMPGTQ, ops[0], ops[1]), ops[0], ops[1], ops[2])
	}}
	greatest := map[int]func(...Op){1: VPMAXUB, 2: VPMAXUW, 4: VPMAXUD, 8: func(ops ...Op) {
		VBLENDVPD(apply(VPCMPGTQ, ops[1], ops[0]), ops[0], ops[1], ops[2])
	}}
	function("minMaxAVX2", "(xs *byte, n, width int) (lo, hi uint64)")
	xs := pointer("xs")
	byWidth(allWidths, func(width int) {
		var los, his [2]VecVirtual // two chains hide the latency of a step
		for i := range los {
			los[i], his[i] = apply(move, xs), apply(move, xs)
		}
		loop(64, func() {
			for i := range 2 * width {
				x := apply(move, xs.Offset(32*i))
				least[width](x, los[i%2], los[i%2])
				greatest[width](x, his[i%2], his[i%2])
			}
		}, values(xs, width))
		Store(fold(apply(least[width], los[0], los[1]), width, least[width]), Return("lo"))
		Store(fold(apply(greatest[width], his[0], his[1]), width, greatest[width]), Return("hi"))
	})
}

// sumAbove multiplies each value by its comparison, which is -1 or 0.
func sumAbove() {
	function("sumAboveAVX2", "(xs *int16, n int, floor int64) (total int64)")
	xs, floor, total := pointer("xs"), spread("floor", 2), zero()
	loop(64, func() {
		readAhead(xs, 64*2)
		var pairs [4]VecVirtual
		for i := range pairs {
			x := apply(move, xs.Offset(32*i))
			pairs[i] = apply(VPMADDWD, x, apply(VPCMPGTW, floor, x))
		}
		sums, upper := apply(VPADDD, apply(VPADDD, pairs[0], pairs[1]), apply(VPADDD, pairs[2], pairs[3])), XMM()
		VEXTRACTI128(U8(1), sums, upper)
		VPADDD(sums.AsX(), upper, upper)
		VPSUBQ(apply(VPMOVSXDQ, upper), total, total)
	}, values(xs, 2))
	Store(fold(total, 8, VPADDQ), Return("total"))
	finish()
}
