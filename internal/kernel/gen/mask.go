package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

func andMasks() {
	function("andAVX2", "(dst, src *uint64, n int, flip uint64)")
	dst, src, flip := pointer("dst"), pointer("src"), spread("flip", 8)
	loop(16, func() {
		for at := 0; at < 128; at += 32 {
			other := YMM()
			VPXOR(src.Offset(at), flip, other)
			VMOVDQU(apply(and, dst.Offset(at), other), dst.Offset(at))
		}
	}, values(dst, 8), values(src, 8))
	finish()
}

func notMask() {
	function("notAVX2", "(mask *uint64, n int)")
	mask, all := pointer("mask"), constant(1<<64-1)
	loop(16, func() {
		for at := 0; at < 128; at += 32 {
			VMOVDQU(apply(variadic(VPXOR), mask.Offset(at), all), mask.Offset(at))
		}
	}, values(mask, 8))
	finish()
}

// ones looks up the count of each half of a byte.
func ones() {
	onesOfNibble := GLOBL("onesOfNibble", RODATA|NOPTR)
	DATA(0, U64(0x0302020102010100))
	DATA(8, U64(0x0403030203020201))
	function("onesAVX2", "(mask *uint64, n int) (count int)")
	mask, table, nibble, none, total := pointer("mask"), YMM(), constant(0x0F0F0F0F0F0F0F0F), zero(), zero()
	VBROADCASTI128(onesOfNibble, table)
	loop(16, func() {
		counts := zero()
		for at := 0; at < 128; at += 32 {
			x := apply(move, mask.Offset(at))
			VPADDB(apply(VPSHUFB, apply(and, nibble, x), table), counts, counts)
			VPADDB(apply(VPSHUFB, apply(and, nibble, apply(VPSRLW, U8(4), x)), table), counts, counts)
		}
		VPADDQ(apply(sumBytes, none, counts), total, total)
	}, values(mask, 8))
	Store(fold(total, 8, VPADDQ), Return("count"))
	finish()
}
