// Package aggregate is the registry of aggregate functions.
//
// One contract (add, merge, state, result) serves cores, nodes and roll-ups. State is columns, indexed by group
// number, so a partial result is a batch like any other and can be serialised or stored as one.
package aggregate

import (
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// Groups says which group each row of a batch belongs to.
type Groups struct {
	Rows int
	IDs  []uint32 // for each row; or nil if all rows belong to one group, which lets kernels do the work
	Sole uint32   // that group

	// Runs, if not nil, cuts the rows into long runs, and has the last row of each. The groups within a run will be
	// merged, so an accumulator may add the whole run to the group of its last row.
	Runs []uint32
}

// Of returns the group of one row.
func (g Groups) Of(row int) uint32 {
	if g.IDs == nil {
		return g.Sole
	}
	return g.IDs[row]
}

// listed returns the group of each row, in scratch if IDs is nil.
func (g Groups) listed(scratch *[]uint32) []uint32 {
	if g.IDs != nil {
		return g.IDs[:g.Rows]
	}
	*scratch = vector.Resize(*scratch, g.Rows)
	for row := range *scratch {
		(*scratch)[row] = g.Sole
	}
	return *scratch
}

// An Accumulator holds one aggregate for all groups. It is used by one goroutine.
type Accumulator interface {
	// Grow makes room for the given number of groups. New ones are empty.
	Grow(groups int)
	// Add takes at least one row. The arguments may have any form, and hold no NULLs unless IsNullable.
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

// Answer is a's Result, which is Flat, or the same values in a form that is quicker to compute with.
func Answer(a Accumulator) (*vector.Vector, error) {
	if p, ok := a.(interface{ packedResult() *vector.Vector }); ok {
		if v := p.packedResult(); v != nil {
			return v, nil
		}
	}
	return a.Result()
}

// A Combiner is an Accumulator that can merge groups where they are, which is how window frames share their
// work. All are Combiners but those that keep every row.
type Combiner interface {
	Accumulator
	// Combine merges group from[i] of source into group into[i], for one i after another. The source belongs to
	// the same Func, and may be the accumulator itself. Its rows count as the later ones.
	Combine(into []uint32, source Combiner, from []uint32) error
}

// A Compact accumulator has a few words for each group, so that groups without rows cost little.
type Compact interface {
	Combiner
	// Occupied marks the groups to which rows were added.
	Occupied(groups vector.Bitmap)
	// Reset drops all groups, and keeps their memory.
	Reset()
}

// A Masker is an Accumulator of one argument that can pass over rows, so that the others need not be moved together.
type Masker interface {
	Accumulator
	// AddMarked adds the marked rows, none of which is NULL, to one group. If it reports false it did nothing.
	AddMarked(group uint32, marked *vector.Selection, v *vector.Vector) bool
}

// An Absorber is an Accumulator whose states are too large to copy when workers' groups are merged.
type Absorber interface {
	Accumulator
	// Absorb is Combine, except that it may take the source's states for its own. Several accumulators may absorb
	// different groups of one source at the same time.
	Absorb(into []uint32, source Accumulator, from []uint32) error
}

// A Func is one overload of an aggregate.
type Func struct {
	Name   string
	Args   []types.Type // an Unknown takes any type as it is
	Result types.Type
	New    func(site function.Site) Accumulator // nil for an OrderedSet, which needs NewOrdered

	// CountsOnly promises that Add looks at no values, so the caller need not supply them.
	CountsOnly bool
	// SkipsRows says that it is CountsOnly, or has Maskers for most types.
	SkipsRows bool
	// OrderSensitive says that the result shows in which order the rows came.
	OrderSensitive bool
	// OrderedSet says that the last of Args is written in WITHIN GROUP (ORDER BY ...).
	OrderedSet bool
	// Custom says that it belongs to one database, and is in no registry.
	Custom bool

	nullable     uint8    // a bit for each argument
	finish       finisher // of an aggregate that keeps all its rows
	interpolates bool     // of a percentile
}

// Custom returns an aggregate of one database. Nullable has a bit for each argument that IsNullable.
func Custom(name string, args []types.Type, result types.Type, nullable uint8, create func(function.Site) Accumulator) *Func {
	return &Func{Name: name, Args: args, Result: result, New: create, Custom: true, nullable: nullable}
}

// IsNullable reports whether a row counts although it has a NULL in the given argument, or in a sort key that
// follows the arguments.
func (f *Func) IsNullable(column int) bool { return column >= len(f.Args) || f.nullable>>column&1 != 0 }
