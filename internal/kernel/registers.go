package kernel

import "math/bits"

// RegisterBits is how many bits of a hash pick one of the Registers.
const RegisterBits = 12

// Registers is a HyperLogLog of the usual size.
type Registers = [1 << RegisterBits]uint8

// RaiseRegisters records hashes[i] in tables[ids[i]], none of which is nil: the first bits pick a register, which
// rises to the place of the first one in the rest.
func RaiseRegisters(tables []*Registers, ids []uint32, hashes []uint64) {
	hashes = fit(hashes, len(ids))
	n, last := scatterHead(tables, ids)
	if n > 0 {
		n -= raiseRegistersAVX2(&tables[0], &ids[0], &hashes[0], n, last)
	}
	for i := n; i < len(ids); i++ {
		register := &tables[ids[i]][hashes[i]>>(64-RegisterBits)]
		*register = uint8(max(int(*register), bits.LeadingZeros64(hashes[i]<<RegisterBits|1<<(RegisterBits-1))+1))
	}
}

// FoldPairs hashes each two words x and y to fold(fold(x^a, y^b), c).
func FoldPairs(dst, pairs []uint64, a, b, c uint64) {
	pairs = fit(pairs, 2*len(dst))
	n := head(len(dst))
	if n > 0 {
		foldPairsAVX2(&dst[0], &pairs[0], n, a, b, c)
	}
	for i := n; i < len(dst); i++ {
		dst[i] = fold(fold(pairs[2*i]^a, pairs[2*i+1]^b), c)
	}
}

// fold is the xor of the halves of a product.
func fold(x, y uint64) uint64 {
	hi, lo := bits.Mul64(x, y)
	return hi ^ lo
}
