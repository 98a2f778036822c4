package aggregate

import (
	"maps"
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/reference"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

// An entry is one aggregate and its row of the manual.
type entry struct {
	name        string
	description string
	example     example // over the sample table of the manual
	orderedSet  bool
	masks       bool // its accumulators are Maskers, for most types

	overloads []*Func

	// For argument types that cannot be listed, generic makes the overloads that are worth considering.
	generic   func(args []types.Type) ([]*Func, error)
	signature string // of those, without the name
}

// An example is a SQL expression and the text of its result.
type example struct{ sql, result string }

// registry is filled by init functions and only read afterwards.
var registry = map[string]*entry{}

func register(e entry) { registry[e.name] = &e }

// overload returns a Func whose name is still to be filled in.
func overload(result types.Kind, create func(function.Site) Accumulator, args ...types.Kind) *Func {
	f := &Func{Result: result.Type(), New: create}
	for _, kind := range args {
		f.Args = append(f.Args, kind.Type())
	}
	return f
}

// each returns an overload for each kind.
func each(kinds []types.Kind, overload func(types.Kind) *Func) (all []*Func) {
	for _, kind := range kinds {
		all = append(all, overload(kind))
	}
	return all
}

// polymorphic makes the overload of an aggregate that takes n arguments of any types.
func polymorphic(n int, instantiate func(args []types.Kind) *Func) func([]types.Type) ([]*Func, error) {
	return func(args []types.Type) ([]*Func, error) {
		if len(args) != n {
			return nil, nil
		}
		kinds := make([]types.Kind, n)
		for i, t := range args {
			if kinds[i] = t.Kind; t.Kind == types.Unknown {
				return nil, ErrUnknownPolymorphic()
			}
		}
		return []*Func{instantiate(kinds)}, nil
	}
}

// ErrUnknownPolymorphic returns the error for an untyped literal that was to decide the type of a result.
func ErrUnknownPolymorphic() error {
	return sqlerr.New(sqlerr.DatatypeMismatch, "could not determine polymorphic type because input has type unknown")
}

// literalAsText returns the kind of t, taking an untyped literal for text.
func literalAsText(t types.Type) types.Kind {
	if t.Kind == types.Unknown {
		return types.Text
	}
	return t.Kind
}

// Exists reports whether name is an aggregate.
func Exists(name string) bool { return registry[name] != nil }

// IsOrderedSet reports whether name is an aggregate that needs WITHIN GROUP.
func IsOrderedSet(name string) bool { return Exists(name) && registry[name].orderedSet }

// Resolve picks the overload for the given arguments, by PostgreSQL's rules.
func Resolve(name string, args []types.Type) (*Func, error) {
	e := registry[name]
	if e == nil {
		return nil, function.NoMatch(name, args, false)
	}
	overloads := e.overloads
	if e.generic != nil {
		made, err := e.generic(args)
		if err != nil {
			return nil, err
		}
		overloads = slices.Concat(overloads, made)
	}
	signatures := make([][]types.Type, len(overloads))
	for i, f := range overloads {
		if signatures[i] = f.Args; f.CountsOnly && slices.Equal(f.Args, []types.Type{{}}) && len(args) == 1 {
			signatures[i] = args
		}
	}
	index, ambiguous := function.Best(signatures, args)
	if index < 0 {
		return nil, function.NoMatch(name, args, ambiguous)
	}
	f := *overloads[index]
	f.Name, f.OrderedSet, f.SkipsRows = name, e.orderedSet, e.masks || f.CountsOnly
	return &f, nil
}

func spell(args []types.Type) string {
	names := make([]string, len(args))
	for i, t := range args {
		names[i] = t.Kind.String()
	}
	return strings.Join(names, ", ")
}

// Reference describes every aggregate, in the order of their names.
func Reference() (all []reference.Entry) {
	short := strings.NewReplacer("double precision", "double", " without time zone", "", " with time zone", "tz")
	for _, name := range slices.Sorted(maps.Keys(registry)) {
		e := registry[name]
		row := reference.Entry{Description: e.description, Example: e.example.sql, Result: e.example.result}
		if e.signature != "" {
			row.Signatures = []string{name + e.signature}
		} else {
			for _, f := range e.overloads {
				row.Signatures = append(row.Signatures, short.Replace(name+"("+spell(f.Args)+") → "+f.Result.String()))
			}
		}
		all = append(all, row)
	}
	return all
}
