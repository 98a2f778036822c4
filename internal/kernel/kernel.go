// Package kernel holds the innermost loops of the database: comparing, selecting, summing and
// unpacking runs of values. Each has a portable version and, on amd64 with AVX2, an assembly twin
// that gives the same result to the bit. The assembly takes the rows in whole groups of 64, and the
// portable loop takes the rest.
//
// A mask for n rows is (n+63)/64 words in which bit i stands for row i. A kernel that produces a
// mask overwrites every word and leaves the bits past n zero; one that consumes a mask expects the
// same. No kernel allocates, keeps an argument, or touches memory outside the slices it is given,
// so an input may end at the edge of a mapped file.
package kernel

//go:generate go run -C gen . -out ../avx2_amd64.s -stubs ../avx2_amd64.go -pkg kernel

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

// Code is an unsigned integer in which a column's values are stored.
type Code interface {
	uint8 | uint16 | uint32 | uint64
}

// Narrow is a Code of at most 32 bits.
type Narrow interface {
	uint8 | uint16 | uint32
}

var accelerated = unsafe.Sizeof(0) == 8 &&
	cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasPOPCNT

// UsePortable switches to the portable kernels until restore is called. It is for tests, and must
// not race with any kernel.
func UsePortable() (restore func()) {
	was := accelerated
	accelerated = false
	return func() { accelerated = was }
}

// head returns how many of n rows the assembly takes.
func head(n int) int {
	if !accelerated {
		return 0
	}
	return n &^ 63
}

// fit cuts an output or second input to n values, and panics if it has fewer. The assembly relies
// on this check, having none of its own.
func fit[T any](xs []T, n int) []T { return xs[:len(xs):len(xs)][:n] }

// maskFor cuts a mask to the words that hold n rows.
func maskFor(mask []uint64, n int) []uint64 { return fit(mask, (n+63)/64) }

// rowsOf returns the values that word w of a mask stands for.
func rowsOf[T any](xs []T, w int) []T { return xs[w*64 : min(w*64+64, len(xs))] }

func bytesOf[T any](xs []T) *byte { return (*byte)(unsafe.Pointer(unsafe.SliceData(xs))) }

func widthOf[T any](xs []T) int { return int(unsafe.Sizeof(xs[0])) }

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
