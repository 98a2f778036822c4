package function

import (
	"slices"

	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A Set is what a set-returning Func has in place of Prepare. Its Result is the type of the first column.
type Set struct {
	Columns []SetColumn
	Prepare func(site Site) Cursor
}

// A SetColumn is one column of a set.
type SetColumn struct {
	Name string // empty for a lone column that takes the function's name, or its alias
	Type types.Type
}

// A Cursor produces the set of one row of arguments after another. It is used by one goroutine.
type Cursor interface {
	// Open starts the set of one row. The arguments are Flat and last until the set is read. None is NULL in
	// that row unless the function SeesNulls: such a row has an empty set.
	Open(args []*vector.Vector, row int) error
	// Next appends up to limit rows to dst, which has a Flat vector for each column, and returns their number.
	// Fewer than limit end the set. Strings may be parts of the arguments.
	Next(dst []*vector.Vector, limit int) (int, error)
}

// ReturnsSet reports whether the functions of that name return sets, and so are for ResolveSet.
func ReturnsSet(name string) bool {
	return slices.ContainsFunc(registry[name], func(e *entry) bool { return len(e.overloads) > 0 && e.overloads[0].Set != nil })
}

// ResolveSet is Resolve for a name that ReturnsSet.
func ResolveSet(name string, args []types.Type) (*Func, error) { return overload(name, args) }

// yields completes an overload that returns a set. The example of its entry is an expression, so it has a
// subquery: (SELECT sum(x) FROM f() AS x).
func (s signature) yields(prepare func(Site) Cursor, columns ...SetColumn) []*Func {
	s.Result, s.Set = columns[0].Type, &Set{Columns: columns, Prepare: prepare}
	return []*Func{(*Func)(&s)}
}

// setOf is the lone, nameless column of a set.
func setOf(k types.Kind) SetColumn { return SetColumn{Type: k.Type()} }
