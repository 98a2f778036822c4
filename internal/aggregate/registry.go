package aggregate

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

var registry = map[string][]*Func{}

func register(f *Func) { registry[f.Name] = append(registry[f.Name], f) }

// unary registers an aggregate of one argument.
func unary(name string, arg, result types.Kind, create func() Accumulator) {
	register(&Func{
		Name: name, Args: []types.Type{arg.Type()}, Result: result.Type(),
		New: func([]types.Type) Accumulator { return create() },
	})
}

// Exists reports whether name is an aggregate.
func Exists(name string) bool { return registry[name] != nil }

// Resolve picks the overload for the given arguments, by PostgreSQL's rules.
func Resolve(name string, args []types.Type) (*Func, error) {
	overloads := registry[name]
	signatures := make([][]types.Type, len(overloads))
	for i, f := range overloads {
		if len(f.Args) == len(args) && len(args) > 0 && f.Args[0].Kind == types.Unknown {
			return f, nil
		}
		signatures[i] = f.Args
	}
	index, ambiguous := function.Best(signatures, args)
	if index >= 0 && !ambiguous {
		return overloads[index], nil
	}
	names := make([]string, len(args))
	for i, t := range args {
		names[i] = t.Plain().String()
	}
	code, problem := sqlerr.UndefinedFunction, "does not exist"
	if ambiguous {
		code, problem = sqlerr.AmbiguousFunction, "is not unique"
	}
	return nil, sqlerr.New(code, "function %s(%s) %s", name, strings.Join(names, ", "), problem).
		WithHint("You might need to add explicit type casts.")
}

type signature struct {
	Name string
	Args []types.Type
}

// GobEncode writes f as its signature, so that a plan can travel.
func (f *Func) GobEncode() ([]byte, error) { return json.Marshal(signature{f.Name, f.Args}) }

// GobDecode finds the aggregate that a signature names.
func (f *Func) GobDecode(data []byte) error {
	var s signature
	if err := json.Unmarshal(data, &s); err != nil {
		return err
	}
	for _, known := range registry[s.Name] {
		if slices.Equal(known.Args, s.Args) {
			*f = *known
			return nil
		}
	}
	return sqlerr.New(sqlerr.UndefinedFunction, "aggregate %s%v does not exist", s.Name, s.Args)
}
