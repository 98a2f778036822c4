package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
)

// divide turns a code into a float64 by planting it in the mantissa of a power of two.
func divide() {
	function("divideAVX2", "(dst *uint32, codes *byte, n, width int, scale, shift float64)")
	dst, codes := pointer("dst"), pointer("codes")
	scale, shift, power := spread("scale", 8), spread("shift", 8), constant(math.Float64bits(0x1p52))
	byWidth(allWidths, func(width int) {
		loop(16, func() {
			readAhead(codes, 16*width)
			for row := 0; row < 16; row += 4 {
				x, whole := apply(loadAs64[width], codes.Offset(row*width)), XMM()
				VPOR(power, x, x)
				VCVTTPD2DQY(apply(VADDPD, shift, apply(VMULPD, scale, apply(VSUBPD, power, x))), whole)
				VMOVDQU(whole, dst.Offset(4*row))
			}
		}, values(dst, 4), values(codes, width))
	})
}

func bilinear() {
	function("bilinearAVX2", "(dst *uint32, codes *byte, n, width int, both, first, second, offset uint32)")
	dst, codes := pointer("dst"), pointer("codes")
	both, first, second, offset := spread("both", 4), spread("first", 4), spread("second", 4), spread("offset", 4)
	byWidth(narrowWidths, func(width int) {
		loop(32, func() {
			readAhead(codes, 32*width)
			for row := 0; row < 32; row += 8 {
				code := apply(loadAs32[width], codes.Offset(row*width))
				factor := apply(VPADDD, first, apply(VPMULLD, both, code))
				term := apply(VPADDD, offset, apply(VPMULLD, second, code))
				VMOVDQU(apply(VPADDD, term, apply(VPMULLD, dst.Offset(4*row), factor)), dst.Offset(4*row))
			}
		}, values(dst, 4), values(codes, width))
	})
}
