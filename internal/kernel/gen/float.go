package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// floats has a loop for each operation, in the order of kernel.FloatOp.
func floats() {
	const equal, unordered, firstScaling = U8(0), U8(3), 2
	function("floatsAVX2", "(dst, xs, ys *float64, n, op int) int")
	dst, xs, ys := pointer("dst"), pointer("xs"), pointer("ys")
	nought, flagged, done := zero(), zero(), newLabel("done")
	isZero := func(x VecVirtual) VecVirtual {
		y := YMM()
		VCMPPD(equal, nought, x, y)
		return y
	}
	for op, instruction := range []func(...Op){VADDPD, VSUBPD, VMULPD, VDIVPD} {
		next := newLabel("other")
		CMPQ(argument("op"), U8(op))
		JNE(LabelRef(next))
		loop(8, func() {
			for at := 0; at < 64; at += 32 {
				x, y := apply(move, xs.Offset(at)), apply(move, ys.Offset(at))
				result := apply(instruction, y, x)
				VMOVDQU(result, dst.Offset(at))
				found := apply(VSUBPD, result, result) // NaN unless the result is finite
				VCMPPD(unordered, found, found, found)
				if op >= firstScaling {
					VORPD(apply(VANDNPD, isZero(result), apply(VORPD, isZero(x), isZero(y))), found, found)
				}
				VORPD(found, flagged, flagged)
			}
		}, values(dst, 8), values(xs, 8), values(ys, 8))
		JMP(LabelRef(done))
		Label(next)
	}
	Label(done)
	lanes := GP64()
	VMOVMSKPD(flagged, lanes.As32())
	Store(lanes, ReturnIndex(0))
	finish()
}
