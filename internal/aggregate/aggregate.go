// Package aggregate is the registry of aggregate functions.
//
// One contract (add, merge, state, result) serves cores and nodes alike. State is columns, indexed by group
// number, so a partial result is a batch like any other and can be serialised as one.
package aggregate

import (
	"unsafe"

	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// Groups says which group each row of a batch belongs to.
type Groups struct {
	Rows int
	IDs  []uint32 // for each row; or nil if all rows belong to group 0, which lets kernels do the work
}

// Of returns the group of one row.
func (g Groups) Of(row int) uint32 {
	if g.IDs == nil {
		return 0
	}
	return g.IDs[row]
}

// An Accumulator holds one aggregate for all groups. It is used by one goroutine.
type Accumulator interface {
	// Grow makes room for the given number of groups. New ones are empty.
	Grow(groups int)
	// Add takes at least one row. The arguments may have any form, and hold no NULLs.
	Add(to Groups, args []*vector.Vector) error
	// Merge takes Flat rows of another accumulator's State.
	Merge(to Groups, state []*vector.Vector) error
	// State returns Flat columns with a row for each group. They may borrow from the accumulator.
	State() ([]*vector.Vector, error)
	// Result returns the answer for each group. It may borrow from the accumulator.
	Result() (*vector.Vector, error)
	// Bytes returns the memory that grows with the groups and their values. It is called for every batch.
	Bytes() int64
}

// A Func is one overload of an aggregate.
type Func struct {
	Name   string
	Args   []types.Type // an Unknown takes any type as it is
	Result types.Type
	New    func(args []types.Type) Accumulator

	// CountsOnly promises that Add looks at no values, so the caller need not supply them.
	CountsOnly bool
}

// grown returns xs with zero values added up to length n.
func grown[T any](xs []T, n int) []T {
	if n > cap(xs) {
		xs = append(make([]T, 0, max(n, 2*cap(xs))), xs...)
	}
	return xs[:max(n, len(xs))]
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
