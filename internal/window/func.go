// Package window computes window functions over rows that are already sorted.
//
// It works on a Chunk of whole partitions at a time, in loops that run across them, so a small partition costs
// no more than its rows. Whatever the frame, time is linear in the rows and the size of the result.
// Nothing here is safe for concurrent use, but for a Func, which never changes.
package window

import (
	"slices"

	"github.com/millrace-db/millrace/internal/aggregate"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/reference"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A Func is one overload of a window function, or of an aggregate used as one.
type Func struct {
	Name      string
	Args      []types.Type // an Unknown takes any type as it is
	Result    types.Type
	Aggregate *aggregate.Func // or nil
}

// Over returns an aggregate as a window function.
func Over(f *aggregate.Func) *Func {
	return &Func{Name: f.Name, Args: f.Args, Result: f.Result, Aggregate: f}
}

// IsAggregate reports whether f is an aggregate, and so may have a FILTER.
func (f *Func) IsAggregate() bool { return f.Aggregate != nil }

// anyKind stands in a signature for the one type that all such arguments, and such a result, have in common.
const anyKind = types.Unknown

// An entry is a window function that is no aggregate, and its row of the manual.
type entry struct {
	name      string
	signature string // for the manual
	args      []types.Kind
	optional  int // how many of the last args may be left out
	result    types.Kind
	compute   func(c *Chunk, call *Call) (*vector.Vector, error)
	ranking   Ranking

	description   string
	example, want string // over the sample table of the manual, with the result of each row
}

var entries = slices.Concat(rankings, lookups)

func find(name string) *entry {
	if i := slices.IndexFunc(entries, func(e entry) bool { return e.name == name }); i >= 0 {
		return &entries[i]
	}
	return nil
}

// Exists reports whether name is a window function that is no aggregate, and so needs OVER.
func Exists(name string) bool { return find(name) != nil }

// Resolve picks the overload of a window function or aggregate.
func Resolve(name string, args []types.Type) (*Func, error) {
	e := find(name)
	if e == nil {
		f, err := aggregate.Resolve(name, args)
		if err != nil {
			return nil, err
		}
		return Over(f), nil
	}
	if len(args) > len(e.args) || len(args) < len(e.args)-e.optional {
		return nil, function.NoMatch(name, args, false)
	}
	var free []types.Type
	for i, t := range args {
		if e.args[i] == anyKind {
			free = append(free, t)
		} else if !function.CanCast(t, e.args[i].Type(), function.Implicit) {
			return nil, function.NoMatch(name, args, false)
		}
	}
	common, ok := function.CommonType(free)
	switch {
	case !ok:
		return nil, function.NoMatch(name, args, false)
	case len(free) == 1 && free[0].Kind == types.Unknown:
		return nil, aggregate.ErrUnknownPolymorphic()
	}
	concrete := func(kind types.Kind) types.Type {
		if kind == anyKind {
			return common.Plain()
		}
		return kind.Type()
	}
	f := &Func{Name: name, Result: concrete(e.result)}
	for _, kind := range e.args[:len(args)] {
		f.Args = append(f.Args, concrete(kind))
	}
	return f, nil
}

// Reference describes every window function that is no aggregate.
func Reference() (all []reference.Entry) {
	for _, e := range entries {
		all = append(all, reference.Entry{
			Signatures: []string{e.name + e.signature}, Description: e.description, Example: e.example, Result: e.want,
		})
	}
	return all
}
