package bind

import (
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/aggregate"
	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

const systemSchema = "pg_catalog"

// builtin returns the name under which to look up a function or type. One in another schema matches nothing.
func builtin(name ast.Name) string {
	switch name.Schema {
	case "", systemSchema:
		return name.Name
	case catalog.DefaultSchema:
	default:
		fail(name.At(), noSuchSchema(name.Schema))
	}
	return name.String()
}

func noSuchSchema(name string) error {
	return sqlerr.New(sqlerr.InvalidSchemaName, "schema %q does not exist", name)
}

func (s *scope) call(call *ast.Call) *expr.Expr {
	name := builtin(call.Name)
	if aggregate.Exists(name) {
		return s.aggregate(call)
	}
	args := s.operands(call.Args)
	to, isType := types.ByName(name)
	var e *expr.Expr
	switch {
	case name == seriesName:
		fail(call.At(), sqlerr.Unsupported("%s outside FROM", name).WithHint("Write SELECT ... FROM %s(...).", name))
	case name == "substring" && len(args) > 1 && allText(args):
		// PostgreSQL reads even '2' as a pattern here, so it must not pass for a position.
		fail(call.At(), sqlerr.Unsupported("substring with a pattern").WithHint("For a position, cast the argument to integer."))
	case name == "pg_typeof" && len(args) == 1:
		e = expr.NewConst(vector.Of(types.Text.Type(), args[0].Type.Kind.String()))
	case isType && len(args) == 1 && !isUnknown(to) && function.CanCast(args[0].Type, to, function.Explicit):
		e = s.convert(args[0], to, function.Explicit) // date(placed_at)
	default:
		e = s.apply(name, call.At(), args...)
	}
	checkNotAggregate(call)
	return e
}

func allText(args []operand) bool {
	return !slices.ContainsFunc(args, func(o operand) bool { return o.Type.Class() != types.StringClass })
}

func checkNotAggregate(call *ast.Call) {
	var written string
	switch {
	case call.Star:
		written = call.Name.String() + "(*)"
	case call.Distinct:
		written = "DISTINCT"
	case call.Filter != nil:
		written = "FILTER"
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
