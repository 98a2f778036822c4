package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// scatterStep is how many ids are checked at once, which costs far less than a branch for each.
const scatterStep = 16

// scatter emits body for every scatterStep rows, until one has an id above the parameter last. It returns the
// number of rows that are left. Body gets a function that loads a row's id.
func scatter(body func(id func(row int) GPVirtual), cursors ...cursor) {
	ids, n, last := pointer("ids"), argument("n"), spread("last", 4)
	top, end := newLabel("loop"), newLabel("end")
	Label(top)
	highest := apply(VPMAXUD, ids.Offset(32), apply(VPMAXUD, ids, last))
	excess := apply(VPSUBD, last, highest)
	VPTEST(excess, excess)
	JNE(LabelRef(end))
	for _, c := range cursors {
		readAhead(c.at, scatterStep*c.bits/8)
	}
	body(func(row int) GPVirtual {
		id := GP64()
		MOVL(ids.Offset(4*row), id.As32())
		return id
	})
	for _, c := range append(cursors, values(ids, 4)) {
		ADDQ(U32(scatterStep*c.bits/8), c.at.Base)
	}
	SUBQ(U8(scatterStep), n)
	JG(LabelRef(top))
	Label(end)
	Store(n, Return("left"))
}

func countBy() {
	function("countByAVX2", "(counts *int64, ids *uint32, n int, last uint32) (left int)")
	counts := pointer("counts")
	scatter(func(id func(int) GPVirtual) {
		for row := range scatterStep {
			INCQ(counts.Idx(id(row), 8))
		}
	})
	finish()
}

// addPairs adds (value, one) to each row's total, with one store where two would take a third longer.
func addPairs(totals Mem, one VecVirtual, plus func(...Op), four func(row int) VecVirtual, from cursor) {
	scatter(func(id func(int) GPVirtual) {
		for row := 0; row < scatterStep; row += 4 {
			xs := four(row)
			even, odd, third, fourth := YMM(), YMM(), XMM(), XMM()
			VPUNPCKLQDQ(one, xs, even)
			VPUNPCKHQDQ(one, xs, odd)
			VEXTRACTI128(U8(1), even, third)
			VEXTRACTI128(U8(1), odd, fourth)
			for i, pair := range []Register{even.AsX(), odd.AsX(), third, fourth} {
				at := id(row + i)
				ADDQ(at, at)
				plus(totals.Idx(at, 8), pair, pair)
				VMOVDQU(pair, totals.Idx(at, 8))
			}
		}
	}, from)
}

func sumBy() {
	function("sumByAVX2", "(totals *int64, ids *uint32, codes *byte, n, width int, base, step int64, last uint32) (left int)")
	totals, codes, one := pointer("totals"), pointer("codes"), constant(1)
	byFrame(codes, func(width int, four func(row int) VecVirtual) {
		addPairs(totals, one, VPADDQ, four, values(codes, width))
	})
}

func sumFloatBy() {
	function("sumFloatByAVX2", "(totals *float64, ids *uint32, xs *float64, n int, last uint32) (left int)")
	xs := pointer("xs")
	four := func(row int) VecVirtual { return apply(move, xs.Offset(8*row)) }
	addPairs(pointer("totals"), constant(math.Float64bits(1)), VADDPD, four, values(xs, 8))
	finish()
}

// maxBy keeps its stores out of line, so that the usual row takes no jump.
func maxBy() {
	load := map[int]func(Mem, GPVirtual){
		1: func(m Mem, r GPVirtual) { MOVBQZX(m, r) }, 2: func(m Mem, r GPVirtual) { MOVWQZX(m, r) },
		4: func(m Mem, r GPVirtual) { MOVL(m, r.As32()) }, 8: func(m Mem, r GPVirtual) { MOVQ(m, r) },
	}
	function("maxByAVX2", "(best *uint64, ids *uint32, codes *byte, n, width int, base, step uint64, last uint32) (left int)")
	best, codes, base, step := pointer("best"), pointer("codes"), argument("base"), argument("step")
	byWidth(allWidths, func(width int) {
		var stores []func()
		scatter(func(id func(int) GPVirtual) {
			for row := range scatterStep {
				x, entry, raise, next := GP64(), best.Idx(id(row), 8), newLabel("raise"), newLabel("next")
				load[width](codes.Offset(row*width), x)
				IMULQ(step, x)
				ADDQ(base, x)
				CMPQ(x, entry)
				JHI(LabelRef(raise))
				Label(next)
				stores = append(stores, func() {
					Label(raise)
					MOVQ(x, entry)
					JMP(LabelRef(next))
				})
			}
		}, values(codes, width))
		done := newLabel("done")
		JMP(LabelRef(done))
		for _, store := range stores {
			store()
		}
		Label(done)
	})
}

// deal stops at a place past the room, where the portable loop then panics too.
func deal() {
	function("dealAVX2", "(dst *uint32, next *int64, ids, xs *uint32, n, room int, last uint32) (left int)")
	dst, next, xs, room := pointer("dst"), pointer("next"), pointer("xs"), argument("room")
	full := newLabel("full")
	scatter(func(id func(int) GPVirtual) {
		for row := range scatterStep {
			entry, at, x := next.Idx(id(row), 8), GP64(), GP32()
			MOVQ(entry, at)
			CMPQ(at, room)
			JCC(LabelRef(full))
			MOVL(xs.Offset(4*row), x)
			MOVL(x, dst.Idx(at, 4))
			INCQ(at)
			MOVQ(at, entry)
		}
	}, values(xs, 4))
	finish()
	Label(full)
	Store(argument("n"), Return("left"))
	finish()
}
