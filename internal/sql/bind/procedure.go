package bind

import (
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

// A Procedure is something in the system's schema that CALL can run.
type Procedure struct {
	Name     string
	Params   []types.Type
	Required int // the others may be left out
}

func (b *binder) callProcedure(s *ast.CallProcedure) *plan.CallProcedure {
	name := s.Name
	i := slices.IndexFunc(b.Procedures, func(p Procedure) bool { return p.Name == name.Name })
	if i < 0 || !b.reachesSystem(name) {
		fail(name.At(), sqlerr.New(sqlerr.UndefinedFunction, "procedure %s does not exist", name).
			WithHint("The procedures are: %s.", strings.Join(mapped(b.Procedures, Procedure.signature), ", ")))
	}
	procedure, args := b.Procedures[i], (&scope{binder: b, clause: "CALL arguments"}).operands(s.Args)
	fits := procedure.Required <= len(args) && len(args) <= len(procedure.Params)
	call := &plan.CallProcedure{Procedure: i}
	for j, arg := range args {
		if fits = fits && function.CanCast(arg.Type, procedure.Params[j], function.Implicit); fits {
			call.Args = append(call.Args, b.convert(arg, procedure.Params[j], function.Implicit))
		}
	}
	if !fits {
		given := mapped(args, func(arg operand) string { return arg.Type.Kind.String() })
		fail(name.At(), sqlerr.New(sqlerr.UndefinedFunction, "procedure %s(%s) does not exist", name, strings.Join(given, ", ")).
			WithHint("Call %s.", procedure.signature()))
	}
	return call
}

func (p Procedure) signature() string {
	params := mapped(p.Params, types.Type.String)
	for i := p.Required; i < len(params); i++ {
		params[i] = "[" + params[i] + "]"
	}
	return catalog.SystemSchema + "." + p.Name + "(" + strings.Join(params, ", ") + ")"
}
