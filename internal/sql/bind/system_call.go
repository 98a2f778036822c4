package bind

import (
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A SystemFunction is one in the system's schema that gives rows, and that the engine runs itself.
type SystemFunction struct {
	Name   string
	Params []catalog.Column // all but the first may be left out
	// Columns returns those of a call, whose arguments are as in plan.SystemCall.
	Columns func(args []*expr.Expr) ([]catalog.Column, error)
}

func (c Context) systemFunction(name ast.Name) *SystemFunction {
	i := slices.IndexFunc(c.SystemFunctions, func(f SystemFunction) bool { return f.Name == name.Name })
	if i < 0 || !c.reachesSystem(name) {
		return nil
	}
	return &c.SystemFunctions[i]
}

// callsSystem reports whether an item of FROM is a SystemFunction, and nothing more.
func (c Context) callsSystem(from *ast.TableFunc) bool {
	call, ok := from.Calls[0].(*ast.Call)
	return ok && len(from.Calls) == 1 && !from.Ordinality && c.systemFunction(call.Name) != nil
}

func (c Context) checkNotSystemFunction(call *ast.Call) {
	if f := c.systemFunction(call.Name); f != nil {
		fail(call.At(), sqlerr.Unsupported("%s other than as a plain item of FROM", call.Name).WithHint("Write SELECT * FROM %s.", f.signature()))
	}
}

func (b *binder) systemCall(from *ast.TableFunc) (plan.Node, *relation) {
	call := from.Calls[0].(*ast.Call)
	if b.uses != nil {
		fail(call.At(), sqlerr.Unsupported("%s in a view", call.Name).WithHint("Use WITH, or CREATE TABLE ... AS."))
	}
	checkNotAggregate(call)
	f := b.systemFunction(call.Name)
	node := &plan.SystemCall{Name: f.Name, Args: b.systemArguments(f, call)}
	columns, err := f.Columns(node.Args)
	check(call.At(), err)
	node.Cols = mapped(columns, func(c catalog.Column) expr.Column { return b.newColumn(c.Name, c.Type) })
	return node, newRelation(f.Name, from.Alias, node.Cols)
}

func (b *binder) systemArguments(f *SystemFunction, call *ast.Call) []*expr.Expr {
	misuse := func(at int, format string, args ...any) {
		fail(at, sqlerr.New(sqlerr.UndefinedFunction, "function %s "+format, append([]any{call.Name}, args...)...).WithHint("Call %s.", f.signature()))
	}
	s := &scope{binder: b, clause: "arguments of " + call.Name.String()}
	args, byName := make([]*expr.Expr, len(f.Params)), false
	for i, arg := range call.Args {
		at := ast.Start(arg)
		switch named, isNamed := arg.(*ast.Named); {
		case isNamed:
			if i, arg, byName = slices.Index(catalog.Names(f.Params), named.Name), named.Arg, true; i < 0 {
				misuse(at, "has no argument named %q", named.Name)
			} else if args[i] != nil {
				failf(at, sqlerr.SyntaxError, "argument name %q used more than once", named.Name)
			}
		case byName:
			failf(at, sqlerr.SyntaxError, "positional argument cannot follow named argument")
		case i >= len(args) || call.Variadic:
			misuse(at, "takes at most %d arguments, none of them variadic", len(args))
		}
		value, param := s.operand(arg), f.Params[i]
		if !function.CanCast(value.Type, param.Type, function.Implicit) {
			misuse(at, "takes %s as %s, not %s", param.Name, param.Type, value.Type.Kind)
		}
		args[i] = b.convert(value, param.Type, function.Implicit)
	}
	if len(args) > 0 && args[0] == nil {
		misuse(call.At(), "needs the argument %s", f.Params[0].Name)
	}
	for i, param := range f.Params {
		if args[i] == nil {
			args[i] = expr.NewNull(param.Type)
		}
	}
	return args
}

func (f *SystemFunction) signature() string {
	if len(f.Params) == 0 {
		return catalog.SystemSchema + "." + f.Name + "()"
	}
	params := mapped(f.Params, func(p catalog.Column) string { return p.Name + " " + p.Type.String() })
	return catalog.SystemSchema + "." + f.Name + "(" + params[0] + " [, " + strings.Join(params[1:], ", ") + "])"
}
