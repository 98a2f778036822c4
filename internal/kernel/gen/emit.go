package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// Widths of values, in bytes.
var (
	allWidths    = []int{1, 2, 4, 8}
	narrowWidths = []int{1, 2, 4}
)

// Instructions by the width of their lanes.
var (
	add         = map[int]func(...Op){1: VPADDB, 2: VPADDW, 4: VPADDD, 8: VPADDQ}
	greater     = map[int]func(...Op){1: VPCMPGTB, 2: VPCMPGTW, 4: VPCMPGTD, 8: VPCMPGTQ}
	broadcastTo = map[int]func(...Op){1: VPBROADCASTB, 2: VPBROADCASTW, 4: VPBROADCASTD, 8: VPBROADCASTQ}
	loadAs32    = map[int]func(...Op){1: VPMOVZXBD, 2: VPMOVZXWD, 4: move}
	loadAs64    = map[int]func(...Op){1: VPMOVZXBQ, 2: VPMOVZXWQ, 4: VPMOVZXDQ, 8: move}
)

// unpackOrder is the VPERMQ selector that puts the result of a per-lane pack back in row order.
const unpackOrder = U8(0xD8)

func move(ops ...Op) { VMOVDQU(ops[0], ops[1]) }

var and, sumBytes, shiftBytes = variadic(VPAND), variadic(VPSADBW), variadic(VPSRLDQ)

// variadic gives an instruction of three operands the shape that apply takes.
func variadic(op func(a, b, dst Op)) func(...Op) {
	return func(ops ...Op) { op(ops[0], ops[1], ops[2]) }
}

// apply emits op into a new vector register.
func apply(op func(...Op), args ...Op) VecVirtual {
	y := YMM()
	op(append(args, y)...)
	return y
}

func zero() VecVirtual {
	y := YMM()
	VPXOR(y, y, y)
	return y
}

// argument loads a parameter of 64 bits.
func argument(name string) GPVirtual {
	r := GP64()
	Load(Param(name), r)
	return r
}

// pointer loads a pointer parameter.
func pointer(name string) Mem { return Mem{Base: argument(name)} }

// spread fills a vector with the low width bytes of a parameter.
func spread(name string, width int) VecVirtual {
	param, err := Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	r, x := GP64(), XMM()
	if param.Type.String() == "uint32" {
		MOVL(param.Addr, r.As32())
	} else {
		MOVQ(param.Addr, r)
	}
	VMOVQ(r, x)
	return apply(broadcastTo[width], x)
}

// constant fills a vector with copies of a 64-bit pattern.
func constant(pattern uint64) VecVirtual {
	r, x := GP64(), XMM()
	MOVQ(U64(pattern), r)
	VMOVQ(r, x)
	return apply(VPBROADCASTQ, x)
}

var labels int

func newLabel(name string) string {
	labels++
	return fmt.Sprintf("%s%d", name, labels)
}

func finish() {
	VZEROUPPER()
	RET()
}

// byWidth emits body once for each width, behind a branch on the width parameter.
func byWidth(widths []int, body func(width int)) {
	for i, width := range widths {
		next, last := newLabel("wider"), i == len(widths)-1
		if !last {
			CMPQ(argument("width"), U8(width))
			JNE(LabelRef(next))
		}
		Commentf("%d-bit values", 8*width)
		body(width)
		finish()
		if !last {
			Label(next)
		}
	}
}

// A cursor is a pointer that moves by so many bits a row.
type cursor struct {
	at   Mem
	bits int
}

func values(at Mem, width int) cursor { return cursor{at, 8 * width} }
func marks(at Mem) cursor             { return cursor{at, 1} }

// loop emits body once for every step rows of the parameter n, a positive multiple of step.
func loop(step int, body func(), cursors ...cursor) {
	n, top := argument("n"), newLabel("loop")
	Label(top)
	body()
	for _, c := range cursors {
		ADDQ(U32(step*c.bits/8), c.at.Base)
	}
	SUBQ(U8(step), n)
	JG(LabelRef(top))
}

// readAhead asks for the memory that so many bytes of input will lie in a little later. A stored block is only a few
// pages, and the processor's own prefetching starts anew in each. The next block of a column follows in the file.
func readAhead(input Mem, bytes int) {
	const distance = 2048
	for line := 0; line < bytes; line += 64 {
		PREFETCHT0(input.Offset(distance + line))
	}
}
