package function

import (
	"slices"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

// The kinds that stand for others in a signature, and that no value has. Within one call, all the parameters of a
// family have one element kind: the same in the arguments too for anyElement, their common one for anyCompatible.
const (
	anyElement    types.Kind = 62
	anyCompatible types.Kind = 63
)

var (
	anyArray           = anyElement.Array()
	anyCompatibleArray = anyCompatible.Array()
)

func isPolymorphic(t types.Type) bool { return t.Kind.Elem() >= anyElement }

// elementKind returns what the polymorphic parameters stand for in a call, which is Unknown if no argument says.
// A signature uses one family.
func elementKind(params, args []types.Type) (_ types.Kind, ok bool) {
	var given []types.Type
	exact, inArray := false, false
	for i, param := range params {
		if !isPolymorphic(param) {
			continue
		}
		exact, inArray = param.Kind.Elem() == anyElement, inArray || param.IsArray()
		switch arg := args[i].Plain(); {
		case arg.Kind == types.Unknown:
		case !param.IsArray():
			given = append(given, arg)
		case arg.IsArray():
			given = append(given, arg.Elem())
		default:
			return 0, false
		}
	}
	common, ok := CommonType(given)
	switch {
	case exact && len(given) == 0:
		return types.Unknown, true
	case exact && len(slices.Compact(given)) > 1, inArray && common.IsArray():
		return 0, false
	}
	return common.Kind, ok
}

// fits reports whether the arguments convert implicitly to the parameters.
func fits(params, args []types.Type) bool {
	ok := slices.EqualFunc(params, args, func(param, arg types.Type) bool {
		return isPolymorphic(param) || castsImplicitly(arg, param)
	})
	if ok && slices.ContainsFunc(params, isPolymorphic) {
		_, ok = elementKind(params, args)
	}
	return ok
}

// instance returns f with concrete types, for arguments that fit it.
func (f *Func) instance(args []types.Type) (*Func, error) {
	if !slices.ContainsFunc(f.Args, isPolymorphic) {
		return f, nil
	}
	elem, _ := elementKind(f.Args, args)
	if elem == types.Unknown {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "could not determine polymorphic type because input has type unknown")
	}
	if f.Result.Kind == anyArray && elem.IsArray() {
		return nil, sqlerr.New(sqlerr.UndefinedObject, "could not find array type for data type %s", elem)
	}
	concrete := func(t types.Type) types.Type {
		switch {
		case !isPolymorphic(t):
			return t
		case t.IsArray():
			return elem.Array().Type()
		}
		return elem.Type()
	}
	instance := *f
	instance.Args, instance.Result = slices.Clone(f.Args), concrete(f.Result)
	for i, t := range f.Args {
		instance.Args[i] = concrete(t)
	}
	if f.Set != nil {
		instance.Set = &Set{Columns: slices.Clone(f.Set.Columns), Prepare: f.Set.Prepare}
		for i, column := range f.Set.Columns {
			instance.Set.Columns[i].Type = concrete(column.Type)
		}
	}
	return &instance, nil
}

// kindName is Kind.String for signatures.
func kindName(k types.Kind) string {
	if !isPolymorphic(k.Type()) {
		return k.String()
	}
	if k.IsArray() {
		return "T[]"
	}
	return "T"
}
