package function

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

// Exists reports whether name is a built-in function.
func Exists(name string) bool { return registry[name] != nil }

// IsVariadic reports whether name is a built-in function of any number of arguments.
func IsVariadic(name string) bool {
	return slices.ContainsFunc(registry[name], func(e *entry) bool { return e.template != nil && strings.Contains(e.template.signature, ", ...)") })
}

// Resolve picks the overload of a function or operator as PostgreSQL would. A prefix operator has one argument.
// The result has one concrete type for each argument, to which that argument casts implicitly.
func Resolve(name string, args []types.Type) (*Func, error) {
	if ReturnsSet(name) {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "set-valued function %s called in context that cannot accept a set", name)
	}
	return overload(name, args)
}

func overload(name string, args []types.Type) (*Func, error) {
	if isQuantified(name) {
		return quantify(name, args)
	}
	if isJSONPath(name, args) {
		return nil, sqlerr.Unsupported("%s with a jsonpath", name).WithHint("Use ->, #>, @> or jsonb_array_elements.")
	}
	// A literal beside an operator is an array only if the other side is one: 1 || '2' joins text.
	skipArrays := isOperator(name) && !slices.ContainsFunc(args, types.Type.IsArray)
	var overloads []*Func
	var candidates [][]types.Type
	for _, e := range registry[name] {
		for _, f := range e.overloads {
			if !skipArrays || !slices.ContainsFunc(f.Args, isPolymorphic) {
				overloads, candidates = append(overloads, f), append(candidates, f.Args)
			}
		}
	}
	if isOperator(name) && len(args) == 2 && (args[0].Kind == types.Unknown) != (args[1].Kind == types.Unknown) {
		// A literal beside an operator is first taken to have the type of the other side.
		known := types.Type{Kind: max(args[0].Kind, args[1].Kind)}
		for _, f := range overloads {
			if slices.Equal(f.Args, []types.Type{known, known}) {
				return f, nil
			}
		}
	}
	switch i, ambiguous := Best(candidates, args); {
	case ambiguous:
		return nil, notUnique(name, args)
	case i >= 0:
		f, err := overloads[i].seeingPadding(args).instance(args)
		if err != nil {
			return nil, err
		}
		return f.countingFromZero(args), nil
	}
	for _, e := range registry[name] {
		if e.template != nil {
			return e.template.instantiate(name, args)
		}
	}
	err := undefined(name, args)
	if !Exists(name) && !isOperator(name) {
		err.Hint = cmp.Or(sqlerr.Suggest(name, slices.Sorted(maps.Keys(registry))), err.Hint)
	}
	return nil, err
}

// seeingPadding lets the pattern operators take a char as it is. Other functions get it as text, without its padding.
func (f *Func) seeingPadding(args []types.Type) *Func {
	if !f.IsOperator() || !strings.Contains(f.Name, "~") || len(args) != 2 || args[0].Kind != bpchar {
		return f
	}
	padded := *f
	padded.Args = []types.Type{bpchar.Type(), f.Args[1]}
	return &padded
}

// NoMatch returns the error for a call that fits no overload, or several equally well.
func NoMatch(name string, args []types.Type, ambiguous bool) error {
	if ambiguous {
		return notUnique(name, args)
	}
	return undefined(name, args)
}

func undefined(name string, args []types.Type) *sqlerr.Error {
	const hint = "No %s matches the given name and argument types. You might need to add explicit type casts."
	if isOperator(name) {
		return sqlerr.New(sqlerr.UndefinedFunction, "operator does not exist: %s", spell(name, args)).WithHint(hint, "operator")
	}
	return sqlerr.New(sqlerr.UndefinedFunction, "function %s does not exist", spell(name, args)).WithHint(hint, "function")
}

func notUnique(name string, args []types.Type) error {
	const hint = "Could not choose a best candidate %s. You might need to add explicit type casts."
	if isOperator(name) {
		return sqlerr.New(sqlerr.AmbiguousFunction, "operator is not unique: %s", spell(name, args)).WithHint(hint, "operator")
	}
	return sqlerr.New(sqlerr.AmbiguousFunction, "function %s is not unique", spell(name, args)).WithHint(hint, "function")
}

// spell writes a call with types in place of its arguments.
func spell(name string, args []types.Type) string {
	words := make([]string, len(args))
	for i, t := range args {
		words[i] = kindName(t.Kind)
	}
	if isOperator(name) && len(args) > 0 {
		return strings.Join(slices.Insert(words, len(words)-1, name), " ")
	}
	return name + "(" + strings.Join(words, ", ") + ")"
}
