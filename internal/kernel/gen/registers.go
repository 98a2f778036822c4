package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func foldPairs() {
	function("foldPairsAVX2", "(dst, pairs *uint64, n int, a, b, c uint64)")
	dst, pairs, a, b, c := pointer("dst"), pointer("pairs"), argument("a"), argument("b"), argument("c")
	loop(8, func() {
		readAhead(pairs, 8*16)
		for row := range 8 {
			lo, hi := GP64(), GP64()
			MOVQ(pairs.Offset(16*row), RDX)
			MOVQ(pairs.Offset(16*row+8), lo)
			XORQ(a, RDX)
			XORQ(b, lo)
			MULXQ(lo, lo, RDX)
			XORQ(lo, RDX)
			MULXQ(c, lo, hi)
			XORQ(hi, lo)
			MOVQ(lo, dst.Offset(8*row))
		}
	}, values(dst, 8), values(pairs, 16))
	RET()
}

// raiseRegisters has no branch, since a young sketch rises at every other row. All processors with BMI2 have LZCNT.
func raiseRegisters() {
	const registerBits = 12
	function("raiseRegistersAVX2", "(tables **[4096]uint8, ids *uint32, hashes *uint64, n int, last uint32) (left int)")
	tables, hashes := pointer("tables"), pointer("hashes")
	scatter(func(id func(int) GPVirtual) {
		for row := range scatterStep {
			table, at, rank, old := id(row), GP64(), GP64(), GP32()
			MOVQ(tables.Idx(table, 8), table)
			MOVQ(hashes.Offset(8*row), at)
			RORXQ(U8(64-registerBits+1), at, rank) // one bit of the register's number stays in front, to count from one
			SHRQ(U8(64-registerBits), at)
			BTRQ(U8(63), rank)
			ORQ(U32(1<<(registerBits-2)), rank)
			LZCNTQ(rank, rank)
			register := Mem{Base: table, Index: at, Scale: 1}
			MOVBLZX(register, old)
			CMPL(old, rank.As32())
			CMOVLHI(old, rank.As32())
			MOVB(rank.As8(), register)
		}
	}, values(hashes, 8))
	finish()
}
