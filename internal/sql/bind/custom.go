package bind

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/aggregate"
	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sql/parse"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/udf"
	"github.com/millrace-db/millrace/internal/window"
)

var plainName = regexp.MustCompile(`^[a-z_][a-z0-9_]{0,62}$`)

// CheckFunctionName refuses a name by which SQL could not call a custom function, or that it uses itself.
func CheckFunctionName(name string) error {
	if !plainName.MatchString(name) {
		return errors.New("a name is up to 63 small letters, digits and underscores, and starts with no digit")
	}
	e, _ := parse.ParseExpr(name + "(1)") // what fails is no call
	call, isCall := e.(*ast.Call)
	_, isType := types.ByName(name)
	if !isCall || call.Name.String() != name || isType || function.Exists(name) || aggregate.Exists(name) || window.Exists(name) ||
		slices.Contains(fileFunctions, name) || strings.HasPrefix(name, "pg_") {
		return errors.New("the name is a key word, a type or a built-in function, or starts with pg_")
	}
	return nil
}

// customs returns the custom functions that a name may mean. In a view they are those that it meant at first.
func (b *binder) customs(name ast.Name) udf.Overloads {
	switch {
	case name.Schema != "" && name.Schema != catalog.DefaultSchema:
		return nil
	case b.expanding != nil:
		return b.Functions[name.Name].Among(b.expanding.Functions)
	}
	return b.Functions[name.Name]
}

func (b *binder) isAggregate(name ast.Name) bool {
	if customs := b.customs(name); customs != nil {
		return customs.AreAggregates()
	}
	return aggregate.Exists(builtin(name))
}

func (b *binder) resolveCustom(call *ast.Call, args []operand) *udf.Function {
	f, err := b.customs(call.Name).Resolve(typesOf(args))
	check(call.At(), err)
	b.uses.call(f.Signature())
	return f
}

func (s *scope) customCall(call *ast.Call, args []operand) *expr.Expr {
	if s.clause == inDefault || s.clause == inCheck || s.clause == inGenerated {
		fail(call.At(), sqlerr.Unsupported("custom function %s in a table's definition", call.Name).
			WithDetail("No program without the function could write to the table.").WithHint("Call it in the INSERT, or in a view."))
	}
	f := s.resolveCustom(call, args).Scalar()
	return expr.NewCall(f, f.Result, s.pass(args, f.Args)...)
}

func (b *binder) resolveAggregate(call *ast.Call, args []operand) (*aggregate.Func, error) {
	if b.customs(call.Name) != nil {
		return b.resolveCustom(call, args).Aggregate(), nil
	}
	return aggregate.Resolve(call.Name.Name, typesOf(args))
}

func (b *binder) resolveWindow(call *ast.Call, args []operand) (*window.Func, error) {
	if b.customs(call.Name) != nil {
		return window.Over(b.resolveCustom(call, args).Aggregate()), nil
	}
	return window.Resolve(call.Name.Name, typesOf(args))
}
