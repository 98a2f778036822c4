package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// findProbe returns the first of n places at which the three bytes agree, or n.
func findProbe() {
	function("findProbeAVX2", "(text *byte, n, second, third int, mask, a, b, c uint64) (at int)")
	text, n, at := argument("text"), argument("n"), GP64()
	starts := []GPVirtual{text, argument("second"), argument("third")}
	ADDQ(text, starts[1])
	ADDQ(text, starts[2])
	mask, wanted := spread("mask", 1), []VecVirtual{spread("a", 1), spread("b", 1), spread("c", 1)}
	agree := func(offset int) VecVirtual {
		each := func(i int) VecVirtual {
			return apply(VPCMPEQB, wanted[i], apply(and, Mem{Base: starts[i], Index: at, Scale: 1, Disp: offset}, mask))
		}
		return apply(and, each(0), apply(and, each(1), each(2)))
	}
	XORQ(at, at)
	top, found, done := newLabel("loop"), newLabel("found"), newLabel("done")
	Label(top)
	readAhead(Mem{Base: text, Index: at, Scale: 1}, 64)
	low, high := GP64(), GP64()
	VPMOVMSKB(agree(0), low.As32())
	VPMOVMSKB(agree(32), high.As32())
	SHLQ(U8(32), high)
	ORQ(high, low)
	JNZ(LabelRef(found))
	ADDQ(U8(64), at)
	CMPQ(at, n)
	JL(LabelRef(top))
	JMP(LabelRef(done))
	Label(found)
	TZCNTQ(low, low)
	ADDQ(low, at)
	Label(done)
	Store(at, Return("at"))
	finish()
}
