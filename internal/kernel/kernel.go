// Package kernel holds the innermost loops of the database: comparing, selecting, summing and
// unpacking runs of values. Each has a portable version and, on amd64 with AVX2, an assembly twin
// that gives the same result to the bit.
//
// A mask for n rows is (n+63)/64 words in which bit i stands for row i. A kernel that produces a
// mask overwrites every word and leaves the bits past n zero; one that consumes a mask expects the
// same. No kernel allocates, keeps an argument, or touches memory outside the slices it is given,
// so an input may end at the edge of a mapped file.
package kernel

// Code is an unsigned integer in which a column's values are stored.
type Code interface {
	uint8 | uint16 | uint32 | uint64
}

// Narrow is a Code of at most 32 bits.
type Narrow interface {
	uint8 | uint16 | uint32
}

// Slack is how many values Compress and Indexes may scribble on past their result.
const Slack = 32

// Accelerated reports whether the assembly kernels are in use.
func Accelerated() bool { return accelerated }

// UsePortable switches to the portable kernels until restore is called. It is for tests, and must
// not race with any kernel.
func UsePortable() (restore func()) {
	was := accelerated
	accelerated = false
	return func() { accelerated = was }
}

var accelerated bool
