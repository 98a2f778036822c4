package aggregate

import (
	"unsafe"

	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// states is the part of an accumulator that has one fixed-size G for each group, which a row makes other than zero.
type states[G comparable] struct{ groups []G }

func (s *states[G]) Grow(groups int) { s.groups = grown(s.groups, groups) }

func (s *states[G]) Bytes() int64 { return bytesOf(s.groups) }

func (s *states[G]) Occupied(groups vector.Bitmap) { MarkNonZero(groups, s.groups) }

func (s *states[G]) Reset() { s.groups = emptied(s.groups) }

// MarkNonZero sets the bit of each value that is not zero.
func MarkNonZero[T comparable](marks vector.Bitmap, xs []T) {
	var zero T
	for i := range xs {
		var bit uint64
		if xs[i] != zero {
			bit = 1
		}
		marks[i>>6] |= bit << (i & 63)
	}
}

// combine is Combine for such states.
func combine[G any](groups []G, into []uint32, sources []G, from []uint32, add func(*G, G) error) error {
	for i, id := range into {
		if err := add(&groups[id], sources[from[i]]); err != nil {
			return err
		}
	}
	return nil
}

// resultAsState is State for an accumulator whose result is all that it knows.
func resultAsState(a Accumulator) ([]*vector.Vector, error) {
	v, err := a.Result()
	return []*vector.Vector{v}, err
}

// grown returns xs with zero values added up to length n.
func grown[T any](xs []T, n int) []T {
	if n > cap(xs) {
		xs = append(make([]T, 0, max(n, 2*cap(xs))), xs...)
	}
	return xs[:max(n, len(xs))]
}

// emptied returns xs without values, and ready to be grown.
func emptied[T any](xs []T) []T {
	clear(xs)
	return xs[:0]
}

func bytesOf[T any](xs []T) int64 { return int64(cap(xs)) * int64(unsafe.Sizeof(*new(T))) }

// column returns a Flat vector with one field of each group's state.
func column[G any, T vector.Value](kind types.Kind, groups []G, field func(*G) T) *vector.Vector {
	values := make([]T, len(groups))
	for i := range groups {
		values[i] = field(&groups[i])
	}
	v := new(vector.Vector)
	vector.SetValues(v, kind.Type(), values, nil)
	return v
}

// results returns each group's answer, or NULL where answer gives none.
func results[G any, T vector.Value](t types.Type, groups []G, answer func(*G) (x T, ok bool, err error)) (*vector.Vector, error) {
	v := new(vector.Vector)
	v.Reset(t, len(groups))
	values := vector.Values[T](v)
	for i := range groups {
		x, ok, err := answer(&groups[i])
		if err != nil {
			return nil, err
		}
		if values[i] = x; !ok {
			v.SetNull(i)
		}
	}
	return v, nil
}

// stretched is states whose groups may each have a stretch of rows that is not yet part of their state.
type stretched[G, S comparable] struct {
	states[G]
	stretches []S // empty if there are none
}

func (s *stretched[G, S]) Bytes() int64 { return bytesOf(s.groups) + bytesOf(s.stretches) }

func (s *stretched[G, S]) Reset() { s.groups, s.stretches = emptied(s.groups), emptied(s.stretches) }

func (s *stretched[G, S]) Occupied(groups vector.Bitmap) {
	MarkNonZero(groups, s.groups)
	MarkNonZero(groups, s.stretches)
}
