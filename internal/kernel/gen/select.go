package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// sparseBits is how many marks a word may have for its rows to be taken one by one.
const sparseBits = 4

// A selector says how to write out the marked rows of one mask word.
type selector struct {
	width    int
	group    int                          // rows that one shuffle handles
	whole    func(dst Mem)                // all 64 rows
	single   func(dst Mem, row GPVirtual) // one row
	shuffled func(dst Mem, row int, marks GPVirtual)
	next     func() // moves on by 64 rows
}

// emit walks the mask a word at a time, and picks a way by how many bits the word has. It stops
// early where a word's stores might pass room, and returns the words read and the values written.
func (s selector) emit() {
	dst, mask, words, room := pointer("dst"), pointer("mask"), argument("words"), argument("room")
	word, count, marks, marked := GP64(), GP64(), GP64(), GP64()
	top, sparse, whole := newLabel("word"), newLabel("sparse"), newLabel("whole")
	next, done := newLabel("next"), newLabel("done")
	XORQ(word, word)
	XORQ(count, count)
	SUBQ(U8(8), room) // a shuffle stores up to 8 values, marked or not

	Label(top)
	MOVQ(mask.Idx(word, 8), marks)
	POPCNTQ(marks, marked)
	JZ(LabelRef(next))
	out := Mem{Base: GP64()}
	LEAQ(dst.Idx(count, uint8(s.width)), out.Base)
	SUBQ(marked, room)
	JL(LabelRef(done))
	ADDQ(marked, count)
	CMPQ(marked, U8(sparseBits))
	JLE(LabelRef(sparse))
	CMPQ(marked, U8(64))
	JE(LabelRef(whole))

	for row := 0; row < 64; row += s.group {
		some := GP64()
		if s.group == 8 {
			MOVBLZX(marks.As8(), some.As32())
		} else {
			MOVL(marks.As32(), some.As32())
			ANDL(U8(1<<s.group-1), some.As32())
		}
		SHRQ(U8(s.group), marks)
		s.shuffled(out, row, some)
		POPCNTL(some.As32(), some.As32())
		LEAQ(out.Idx(some, uint8(s.width)), out.Base)
	}
	JMP(LabelRef(next))

	Label(whole)
	s.whole(out)
	JMP(LabelRef(next))

	Label(sparse)
	for i := range sparseBits { // surplus rounds write row 0 past the result, which is cheaper than a branch
		row := GP64()
		TZCNTQ(marks, row)
		ANDL(U8(63), row.As32())
		BLSRQ(marks, marks)
		s.single(out.Offset(i*s.width), row)
	}

	Label(next)
	s.next()
	INCQ(word)
	CMPQ(word, words)
	JL(LabelRef(top))

	Label(done)
	Store(word, Return("read"))
	Store(count, Return("count"))
}

// compress moves the marked values together with a shuffle from a table indexed by mask bits.
func compress() {
	function("compressAVX2",
		"(dst, src *byte, mask *uint64, words, room, width int, shuffles *byte) (read, count int)")
	src, shuffles := pointer("src"), pointer("shuffles")
	byWidth(allWidths, func(width int) {
		selector{
			width: width,
			group: min(8, 32/width),
			whole: func(dst Mem) {
				for at := 0; at < 64*width; at += 32 {
					VMOVDQU(apply(move, src.Offset(at)), dst.Offset(at))
				}
			},
			single: func(dst Mem, row GPVirtual) {
				from := src.Idx(row, uint8(width))
				switch width {
				case 1:
					MOVBLZX(from, row.As32())
					MOVB(row.As8(), dst)
				case 2:
					MOVWLZX(from, row.As32())
					MOVW(row.As16(), dst)
				case 4:
					MOVL(from, row.As32())
					MOVL(row.As32(), dst)
				case 8:
					MOVQ(from, row)
					MOVQ(row, dst)
				}
			},
			shuffled: func(dst Mem, row int, marks GPVirtual) {
				from, x := src.Offset(row*width), XMM()
				switch width {
				case 1: // the upper half of the shuffle belongs to the next entry, and is not stored
					VMOVQ(from, x)
					VPSHUFB(shuffles.Idx(marks, 8), x, x)
					VMOVQ(x, dst)
				case 2:
					twice := GP64()
					LEAQ(Mem{Base: marks}.Idx(marks, 1), twice)
					VMOVDQU(from, x)
					VPSHUFB(shuffles.Idx(twice, 8), x, x)
					VMOVDQU(x, dst)
				default:
					VMOVDQU(apply(VPERMD, from, apply(VPMOVZXBD, shuffles.Idx(marks, 8))), dst)
				}
			},
			next: func() { ADDQ(U32(64*width), src.Base) },
		}.emit()
	})
}

// indexes adds the word's first row to the positions of the marks, from the same kind of table.
func indexes() {
	function("indexesAVX2", "(dst *uint32, mask *uint64, words, room int, positions *byte) (read, count int)")
	positions, first := pointer("positions"), GP64()
	XORQ(first, first)
	firsts, eight, sixtyFour := zero(), constant(8<<32|8), constant(64<<32|64)
	ascending, base := apply(VPMOVZXBD, positions.Offset(255*8)), YMM()
	store := func(dst Mem, row int, offsets VecVirtual) {
		if row == 0 {
			VMOVDQU(firsts, base)
		} else {
			VPADDD(eight, base, base)
		}
		VMOVDQU(apply(VPADDD, base, offsets), dst)
	}
	selector{
		width: 4,
		group: 8,
		whole: func(dst Mem) {
			for row := 0; row < 64; row += 8 {
				store(dst.Offset(4*row), row, ascending)
			}
		},
		single: func(dst Mem, row GPVirtual) {
			ADDL(first.As32(), row.As32())
			MOVL(row.As32(), dst)
		},
		shuffled: func(dst Mem, row int, marks GPVirtual) {
			store(dst, row, apply(VPMOVZXBD, positions.Idx(marks, 8)))
		},
		next: func() {
			ADDQ(U8(64), first)
			VPADDD(sixtyFour, firsts, firsts)
		},
	}.emit()
	finish()
}

// compressBits appends each word's extracted bits to a partly filled word, and writes at most
// room words.
func compressBits() {
	function("compressBitsAVX2", "(dst, src, mask *uint64, n, room int)")
	dst, src, mask, room := pointer("dst"), pointer("src"), pointer("mask"), argument("room")
	pending, filled := GP64(), GP64()
	XORQ(pending, pending)
	XORQ(filled, filled)
	loop(64, func() {
		marks, bits, shifted, before := GP64(), GP64(), GP64(), GP64()
		MOVQ(mask, marks)
		MOVQ(src, bits)
		PEXTQ(marks, bits, bits)
		SHLXQ(filled, bits, shifted)
		ORQ(shifted, pending)
		MOVQ(filled, before)
		POPCNTQ(marks, marks)
		ADDQ(marks, filled)
		CMPQ(filled, U8(64))
		JL(LabelRef("fits"))
		MOVQ(pending, dst)
		DECQ(room)
		JZ(LabelRef("full"))
		ADDQ(U8(8), dst.Base)
		SUBQ(U8(64), filled)
		Comment("Keep bits >> (64-before), in two shifts because a count of 64 would wrap to 0")
		NOTQ(before)
		SHRQ(U8(1), bits)
		SHRXQ(before, bits, pending)
		Label("fits")
	}, marks(src), marks(mask))
	MOVQ(pending, dst)
	Label("full")
	RET()
}
