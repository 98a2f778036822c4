package bind

import (
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
	"github.com/millrace-db/millrace/internal/window"
)

// builtin returns the name under which to look up a function or type. One in another schema matches nothing.
func builtin(name ast.Name) string {
	switch name.Schema {
	case "", catalog.PostgresSchema:
		return name.Name
	case catalog.DefaultSchema, catalog.SystemSchema, catalog.StandardSchema:
	default:
		fail(name.At(), noSuchSchema(name.Schema))
	}
	return name.String()
}

func (s *scope) call(call *ast.Call) *expr.Expr {
	s.checkNotSystemFunction(call)
	name := builtin(call.Name)
	switch isAggregate, isWindow := s.isAggregate(call.Name), window.Exists(name) && s.customs(call.Name) == nil; {
	case isWindow && call.WithinGroup:
		fail(call.At(), sqlerr.Unsupported("%s with WITHIN GROUP", name))
	case call.Over != nil && (isAggregate || isWindow):
		return s.windowCall(call)
	case isAggregate:
		return s.aggregate(call)
	case isWindow:
		failf(call.At(), sqlerr.WrongObjectType, "window function %s requires an OVER clause", name)
	}
	checkNotForJSON(name, call.At())
	checkNotFileFunction(name, call.At())
	args := s.arguments(call)
	to, isType := types.ByName(name)
	var e *expr.Expr
	switch {
	case s.customs(call.Name) != nil:
		e = s.customCall(call, args)
	case function.ReturnsSet(name):
		e = s.setValue(call, args)
	case name == "pg_typeof" && len(args) == 1:
		e = expr.NewConst(vector.Of(types.RegType.Type(), types.Reference(int64(args[0].Type.OID()), args[0].Type.Kind.String())))
	case isType && len(args) == 1 && !isUnknown(to) && function.CanCast(args[0].Type, to, function.Explicit):
		e = s.convert(args[0], to, function.Explicit) // date(placed_at)
	default:
		e = s.apply(name, call.At(), args...)
	}
	checkNotAggregate(call)
	return e
}

var (
	intervalParts = []string{"years", "months", "weeks", "days", "hours", "mins", "secs"}
	jsonFunctions = strings.Fields(`to_json row_to_json array_to_json json_agg json_object_agg json_build_array
		json_array_elements json_array_elements_text json_array_length json_each json_each_text
		json_extract_path json_extract_path_text json_object_keys json_strip_nulls json_typeof`)
)

// checkNotForJSON refuses PostgreSQL's functions of the type json, and names the jsonb function that does their job.
func checkNotForJSON(name string, at int) {
	if slices.Contains(jsonFunctions, name) {
		twin := "to_jsonb"
		if rest, ok := strings.CutPrefix(name, "json_"); ok {
			twin = "jsonb_" + rest
		}
		fail(at, sqlerr.Unsupported("the json function %s", name).WithHint("Use %s.", twin))
	}
}

// arguments binds those of a call, by position.
func (s *scope) arguments(call *ast.Call) []operand {
	switch {
	case call.Variadic:
		last := len(call.Args) - 1
		array, ok := call.Args[last].(*ast.Array)
		if !ok || !function.IsVariadic(call.Name.Name) {
			fail(call.At(), sqlerr.Unsupported("VARIADIC other than with ARRAY[...] for a function of any number of arguments"))
		}
		return append(s.operands(call.Args[:last]), knownElements(s.array(array))...)
	case call.Name.Name == "make_interval" && len(call.Args) <= len(intervalParts):
		return s.namedArguments(call, intervalParts)
	case len(call.Args) == 1 && (call.Name.Name == "to_jsonb" || call.Name.Name == "jsonb_agg"):
		if star := s.wholeRow(call.Args[0]); star != nil {
			return []operand{{s.rowAsObject(star), star}}
		}
	case len(call.Args) == 1 && call.Name.Name == "count" && call.Distinct && isRow(call.Args[0]):
		return []operand{{s.rowAsKey(call.Args[0]), call.Args[0]}}
	case len(call.Args) == 1 && call.Name.Name == "count" && !call.Distinct:
		if star := s.wholeRow(call.Args[0]); star != nil {
			return []operand{{s.rowPresence(star), star}}
		}
	}
	return s.operands(call.Args)
}

// namedArguments binds arguments that may be given by name, and are zero if they are left out.
func (s *scope) namedArguments(call *ast.Call, names []string) []operand {
	args := slices.Repeat([]operand{{Expr: integer(0)}}, len(names))
	byName := false
	for i, arg := range call.Args {
		if named, ok := arg.(*ast.Named); ok {
			if i, arg, byName = slices.Index(names, named.Name), named.Arg, true; i < 0 {
				err := sqlerr.New(sqlerr.UndefinedFunction, "function %s has no argument named %q", call.Name, named.Name)
				fail(call.At(), suggesting(err, named.Name, names))
			} else if args[i].syntax != nil {
				failf(named.At(), sqlerr.SyntaxError, "argument name %q used more than once", named.Name)
			}
		} else if byName {
			failf(ast.Start(arg), sqlerr.SyntaxError, "positional argument cannot follow named argument")
		}
		args[i] = s.operand(arg)
	}
	return args
}

func checkNotAggregate(call *ast.Call) {
	var written string
	switch {
	case call.Star:
		written = call.Name.String() + "(*)"
	case call.Distinct:
		written = "DISTINCT"
	case call.WithinGroup:
		written = "WITHIN GROUP"
	case call.OrderBy != nil:
		written = "ORDER BY"
	case call.Filter != nil:
		written = "FILTER"
	case call.Over != nil:
		failf(call.At(), sqlerr.WrongObjectType, "OVER specified, but %s is not a window function nor an aggregate function", call.Name)
	default:
		return
	}
	failf(call.At(), sqlerr.WrongObjectType, "%s specified, but %s is not an aggregate function", written, call.Name)
}

// apply calls a function or operator of the registry.
func (b *binder) apply(name string, at int, args ...operand) *expr.Expr {
	f, err := function.Resolve(name, typesOf(args))
	check(at, err)
	return expr.NewCall(f, f.Result, b.pass(args, f.Args)...)
}

var (
	// clockKeywords are now() as some type.
	clockKeywords = map[string]types.Kind{
		"current_date": types.Date, "current_timestamp": types.TimestampTZ, "localtimestamp": types.Timestamp,
		"localtime": types.Time,
	}
	// callKeywords are other spellings of a function.
	callKeywords = map[string]string{
		"current_catalog": "current_database", "current_schema": "current_schema",
		"current_user": "current_user", "current_role": "current_user", "session_user": "current_user", "user": "current_user",
	}
)

func (s *scope) keyword(e *ast.Keyword) *expr.Expr {
	if name, ok := callKeywords[e.Name]; ok {
		return s.apply(name, e.At())
	}
	k, ok := clockKeywords[e.Name]
	if !ok {
		fail(e.At(), sqlerr.Unsupported("%s", strings.ToUpper(e.Name)))
	}
	t := k.Type()
	if e.Precision >= 0 {
		t = types.TimeOf(k, min(e.Precision, maxTimeDigits))
	}
	return s.convert(operand{s.apply("now", e.At()), e}, t, function.Explicit)
}
