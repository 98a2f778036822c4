//go:build unix

package kernel

import (
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A trial is one run of a kernel on n rows, against the plainest statement of what it should do.
type trial struct {
	*testing.T
	*rand.Rand
	n     int
	pages [][]byte
}

// eachLength runs check with both twins, at every length of tail after none to three whole groups.
func eachLength(t *testing.T, checks ...func(*trial)) {
	lengths := append(sequence(260), 1000, 4096, 70_001)
	if testing.Short() {
		lengths = append(sequence(66), 1000)
	}
	run := func(t *testing.T) {
		for _, check := range checks {
			for _, n := range lengths {
				tr := &trial{T: t, Rand: rand.New(rand.NewPCG(1, uint64(n))), n: n}
				check(tr)
				for _, pages := range tr.pages {
					tr.must(unix.Munmap(pages))
				}
			}
		}
	}
	t.Run("avx2", func(t *testing.T) {
		if !accelerated {
			t.Skip("this processor has no AVX2")
		}
		run(t)
	})
	t.Run("portable", func(t *testing.T) {
		defer UsePortable()()
		run(t)
	})
}

func sequence(n int) []int {
	xs := make([]int, n)
	for i := range xs {
		xs[i] = i
	}
	return xs
}

func (t *trial) must(err error) {
	if err != nil {
		t.Fatal(err)
	}
}

// guarded returns n values that end where an unreadable page begins.
func guarded[T any](t *trial, n int, value func(i int) T) []T {
	page, size := os.Getpagesize(), n*widthOf([]T(nil))
	end := (size + page - 1) / page * page
	pages, err := unix.Mmap(-1, 0, end+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	t.must(err)
	t.must(unix.Mprotect(pages[end:], unix.PROT_NONE))
	t.pages = append(t.pages, pages)
	xs := unsafe.Slice((*T)(unsafe.Pointer(&pages[end-size])), n)
	for i := range xs {
		xs[i] = value(i)
	}
	return xs
}

// edgy returns a random integer that is often next to zero or to the edge of the signed range.
func edgy[T Code | int64](t *trial) T {
	near := T(t.IntN(5) - 2)
	return []T{near, near + T(1)<<(8*unsafe.Sizeof(near)-1), T(t.Uint64()), T(t.Uint64() >> t.IntN(64))}[t.IntN(4)]
}

func integers[T Code | int64](t *trial, n int) []T {
	return guarded(t, n, func(int) T { return edgy[T](t) })
}

func (t *trial) edgyFloat() float64 {
	special := []float64{0, math.Copysign(0, -1), 1, -1, math.NaN(), math.Inf(1), math.Inf(-1), 5e-324}
	if i := t.IntN(2 * len(special)); i < len(special) {
		return special[i]
	}
	return t.NormFloat64()
}

// junkMask returns a mask for a kernel to overwrite.
func (t *trial) junkMask() []uint64 { return integers[uint64](t, (t.n+63)/64) }

// mask returns a mask whose words are empty, sparse, mixed, dense and full.
func (t *trial) mask() []uint64 {
	return guarded(t, (t.n+63)/64, func(w int) (word uint64) {
		share := []float64{0, 0.02, 0.07, 0.5, 0.97, 1}[t.IntN(6)]
		for i := range min(64, t.n-64*w) {
			word |= bit(t.Float64() < share) << i
		}
		return word
	})
}

func marked(mask []uint64, i int) bool { return mask[i/64]>>(i%64)&1 != 0 }

func (t *trial) markedRows(mask []uint64) []int {
	return slices.DeleteFunc(sequence(t.n), func(i int) bool { return !marked(mask, i) })
}

func (t *trial) wantMask(got []uint64, want func(i int) bool) {
	t.Helper()
	for i := range 64 * len(got) {
		if marked(got, i) != (i < t.n && want(i)) {
			t.Fatalf("%d rows: bit %d is wrongly %v", t.n, i, marked(got, i))
		}
	}
}

func wantEach[T comparable](t *trial, got []T, want func(i int) T) {
	t.Helper()
	for i := range got {
		if got[i] != want(i) {
			t.Fatalf("%d rows: %T at %d is %v, want %v", t.n, got[i], i, got[i], want(i))
		}
	}
}

func wantValue[T comparable](t *trial, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%d rows: got %T %v, want %v", t.n, got, got, want)
	}
}
