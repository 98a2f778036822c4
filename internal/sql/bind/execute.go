package bind

import (
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// Types resolves the parameter types of PREPARE.
func Types(names []*ast.TypeName) (resolved []types.Type, _ error) {
	if err := try(func() {
		resolved = mapped(names, func(name *ast.TypeName) types.Type { return resolveType(name).Plain() })
	}); err != nil {
		return nil, err
	}
	return resolved, nil
}

// Arguments returns the values that EXECUTE gives to parameters of the given types.
func Arguments(statement *ast.Execute, params []types.Type, context Context, env *expr.Env) ([]*vector.Vector, error) {
	if len(statement.Args) != len(params) {
		return nil, sqlerr.New(sqlerr.SyntaxError, "wrong number of parameters for prepared statement %q", statement.Name).
			WithDetail("Expected %d parameters but got %d.", len(params), len(statement.Args))
	}
	s, values := &scope{binder: newBinder(context), clause: "EXECUTE parameters"}, make([]*vector.Vector, len(params))
	err := try(func() {
		for i, arg := range s.operands(statement.Args) {
			if len(s.Params) > 0 {
				failf(0, sqlerr.UndefinedParameter, "there is no parameter $%d", len(s.Params))
			}
			if !function.CanCast(arg.Type, params[i], function.Assignment) {
				fail(arg.at(), sqlerr.New(sqlerr.DatatypeMismatch, "parameter $%d of type %s cannot be coerced to the expected type %s",
					i+1, arg.Type.Kind, params[i].Kind).WithHint("You will need to rewrite or cast the expression."))
			}
			var err error
			values[i], err = expr.Evaluate(s.convert(arg, params[i], function.Assignment), env)
			check(0, err)
		}
	})
	if err != nil {
		return nil, err
	}
	return values, nil
}
