package hashtable

import (
	"sync"
	"unsafe"

	"github.com/millrace-db/millrace/internal/vector"
)

const (
	slabWords = 1 << 17
	lineWords = 8
)

type slab [slabWords]uint64

// Slabs pass from query to query, because a fresh page costs more than filling it does.
var spareSlabs = sync.Pool{New: func() any { return new(slab) }}

// slabs hand out memory for values without pointers, and give all of it back at once.
type slabs struct {
	held  []*slab
	free  []uint64
	bytes int64
}

// take returns n values with arbitrary contents.
func take[T any](s *slabs, n int) []T {
	words := (n*int(unsafe.Sizeof(*new(T))) + 8*lineWords - 1) / (8 * lineWords) * lineWords
	if words > slabWords {
		s.bytes += 8 * int64(words)
		return make([]T, n)
	}
	if words > len(s.free) {
		next := spareSlabs.Get().(*slab)
		s.held, s.free = append(s.held, next), next[:]
		s.bytes += 8 * slabWords
	}
	taken := s.free[:words:words]
	s.free = s.free[words:]
	return vector.Cast[T](taken)[:n]
}

func (s *slabs) release() {
	for _, held := range s.held {
		spareSlabs.Put(held)
	}
	*s = slabs{}
}
