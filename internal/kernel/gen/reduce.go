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

// sum keeps two totals in 64-bit lanes, so that no input can overflow them: one of the input as a
// cheap instruction sees it, and one of the upper halves, which corrects the first at the end.
func sum() {
	function("sumAVX2", "(xs *byte, n, width int) (total uint64)")
	xs := pointer("xs")
	byWidth(narrowWidths, func(width int) {
		none, rough, upper := zero(), zero(), zero()
		loop(64, func() {
			for at := 0; at < 64*width; at += 32 {
				x := apply(move, xs.Offset(at))
				switch width {
				case 1:
					VPADDQ(apply(sumBytes, none, x), rough, rough)
				case 2: // upper bytes are counted once, and should be 256 times
					VPADDQ(apply(sumBytes, none, x), rough, rough)
					VPADDQ(apply(sumBytes, none, apply(VPSRLW, U8(8), x)), upper, upper)
				case 4: // upper values are counted 2^32 times, and should be once
					VPADDQ(x, rough, rough)
					VPADDQ(apply(VPSRLQ, U8(32), x), upper, upper)
				}
			}
		}, values(xs, width))
		switch width {
		case 2:
			VPADDQ(apply(VPSUBQ, upper, apply(VPSLLQ, U8(8), upper)), rough, rough)
		case 4:
			VPADDQ(apply(VPSUBQ, apply(VPSLLQ, U8(32), upper), upper), rough, rough)
		}
		Store(fold(rough, 8, VPADDQ), Return("total"))
	})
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
