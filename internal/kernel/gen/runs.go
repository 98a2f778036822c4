package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// runEnds reads one value past n.
func runEnds() {
	function("runEndsAVX2", "(mask *uint64, xs *uint32, n int, steps *[8]uint32)")
	mask, xs, steps := pointer("mask"), pointer("xs"), apply(move, pointer("steps"))
	loop(32, func() {
		same := signs(4, func(row int) VecVirtual {
			return apply(VPCMPEQD, xs.Offset(4*row+4), apply(VPADDD, xs.Offset(4*row), steps))
		})
		NOTL(same)
		MOVL(same, mask)
	}, values(xs, 4), marks(mask))
	finish()
}

// sumRuns takes each run eight rows at a time. Its remainder is among its last eight rows, of which the others are masked.
func sumRuns() {
	function("sumRunsAVX2", "(sums *uint64, xs *byte, lasts *uint32, n, width, from, rows int) (done int)")
	sums, xs, lasts := pointer("sums"), pointer("xs"), pointer("lasts")
	n, row, rows, i := argument("n"), argument("from"), argument("rows"), GP64()
	fromEnd := table("fromEnd", 8, func(lane int) uint64 { return uint64(3 - lane) })
	earlier := apply(VPADDQ, constant(4), fromEnd)
	XORQ(i, i)
	byWidth(allWidths, func(width int) {
		next, whole, rest, done := newLabel("run"), newLabel("whole"), newLabel("rest"), newLabel("done")
		four := func(at GPVirtual, offset int) VecVirtual {
			return apply(loadAs64[width], xs.Idx(at, uint8(width)).Offset(offset*width))
		}
		end, left, leftX := GP64(), GP64(), XMM()
		Label(next)
		MOVL(lasts.Idx(i, 4), end.As32())
		INCQ(end)
		CMPQ(end, rows)
		JGT(LabelRef(done))
		MOVQ(end, left)
		SUBQ(row, left)
		JLT(LabelRef(done))
		first, second := zero(), zero()
		CMPQ(left, U8(8))
		JLT(LabelRef(rest))
		Label(whole)
		readAhead(xs.Idx(row, uint8(width)), 8*width)
		VPADDQ(four(row, 0), first, first)
		VPADDQ(four(row, 4), second, second)
		ADDQ(U8(8), row)
		SUBQ(U8(8), left)
		CMPQ(left, U8(8))
		JGE(LabelRef(whole))
		Label(rest)
		VMOVQ(left, leftX)
		wanted := apply(VPBROADCASTQ, leftX)
		VPADDQ(apply(and, four(end, -8), apply(VPCMPGTQ, earlier, wanted)), first, first)
		VPADDQ(apply(and, four(end, -4), apply(VPCMPGTQ, fromEnd, wanted)), second, second)
		MOVQ(fold(apply(VPADDQ, first, second), 8, VPADDQ), sums.Idx(i, 8))
		MOVQ(end, row)
		INCQ(i)
		CMPQ(i, n)
		JLT(LabelRef(next))
		Label(done)
		Store(i, Return("done"))
	})
}
