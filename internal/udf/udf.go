// Package udf turns a program's own Go functions into scalar functions and aggregates that SQL can call.
//
// They belong to one database, and nothing of them is stored but their signatures and their aggregates' states.
// User code gets only values that it may keep. An error or a panic in it fails one statement, and names the function.
package udf

import (
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/aggregate"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

// A Function is one overload of a scalar function or an aggregate, or the reason why there is none.
type Function struct {
	name      string
	args      []types.Type
	result    types.Type
	scalar    *function.Func
	aggregate *aggregate.Func
	err       error
}

// Scalar returns f as a scalar function, or nil if it is an aggregate.
func (f *Function) Scalar() *function.Func { return f.scalar }

// Aggregate returns f as an aggregate, or nil if it is a scalar function.
func (f *Function) Aggregate() *aggregate.Func { return f.aggregate }

// Signature identifies f. Views store it: see docs/formats/manifest.md.
func (f *Function) Signature() string {
	kind, args := "function", make([]string, len(f.args))
	if f.aggregate != nil {
		kind = "aggregate"
	}
	for i, t := range f.args {
		args[i] = t.String()
	}
	return kind + " " + f.name + "(" + strings.Join(args, ", ") + ") returns " + f.result.String()
}

// A Set is the functions of a database, by name. It never changes, and may be nil.
type Set map[string]Overloads

// Overloads are functions of one name. They are all scalar, or all aggregates.
type Overloads []*Function

// NewSet gathers functions, whose names must pass checkName.
func NewSet(functions []Function, checkName func(string) error) (Set, error) {
	set := Set{}
	for _, f := range functions {
		others := set[f.name]
		refuse := func(code sqlerr.Code, reason any) error {
			return sqlerr.New(code, "custom function %q cannot be registered: %v", f.name, reason)
		}
		switch err := checkName(f.name); {
		case err != nil:
			return nil, refuse(sqlerr.InvalidFunctionDefinition, err)
		case f.err != nil:
			return nil, refuse(sqlerr.InvalidFunctionDefinition, f.err)
		case others != nil && others.AreAggregates() != (f.aggregate != nil):
			return nil, refuse(sqlerr.DuplicateFunction, "the name is that of both a scalar function and an aggregate")
		case others.Taking(f.args) != nil:
			return nil, refuse(sqlerr.DuplicateFunction, "another has the same name and argument types")
		}
		set[f.name] = append(others, &f)
	}
	return set, nil
}

// Require returns an error that names the first of some signatures that the set lacks, if any.
func (s Set) Require(signatures []string) error {
	for _, signature := range signatures {
		_, rest, _ := strings.Cut(signature, " ")
		name, _, _ := strings.Cut(rest, "(")
		if s[name].Among([]string{signature}) != nil {
			continue
		}
		err := missing(signature)
		if others := s[name]; others != nil {
			return err.WithDetail("This program has %s.", others[0].Signature())
		}
		return err
	}
	return nil
}

// Find returns the function that a plan from another process calls.
func (s Set) Find(name string, args []types.Type, result types.Type, isAggregate bool) (*Function, error) {
	if f := s[name].Taking(args); f != nil && f.result == result && (f.aggregate != nil) == isAggregate {
		return f, nil
	}
	return nil, missing("function " + name)
}

func missing(signature string) *sqlerr.Error {
	return sqlerr.New(sqlerr.UndefinedFunction, "this program lacks the custom %s", signature).
		WithHint("Run one that registers it, with millrace.WithFunctions or command.Main.")
}

// AreAggregates reports whether there are any, and they are aggregates.
func (o Overloads) AreAggregates() bool { return len(o) > 0 && o[0].aggregate != nil }

// Among returns those that have one of the signatures, or nil.
func (o Overloads) Among(signatures []string) (kept Overloads) {
	for _, f := range o {
		if slices.Contains(signatures, f.Signature()) {
			kept = append(kept, f)
		}
	}
	return kept
}

// Taking returns the one that has exactly these arguments, or nil.
func (o Overloads) Taking(args []types.Type) *Function {
	if i := slices.IndexFunc(o, func(f *Function) bool { return slices.Equal(f.args, args) }); i >= 0 {
		return o[i]
	}
	return nil
}

// Resolve picks one, of at least one, by PostgreSQL's rules.
func (o Overloads) Resolve(args []types.Type) (*Function, error) {
	candidates, signatures := make([][]types.Type, len(o)), make([]string, len(o))
	for i, f := range o {
		candidates[i], signatures[i] = f.args, f.Signature()
	}
	i, ambiguous := function.Best(candidates, args)
	if i < 0 {
		return nil, sqlerr.From(function.NoMatch(o[0].name, args, ambiguous)).WithDetail("There is %s.", strings.Join(signatures, ", and "))
	}
	return o[i], nil
}
