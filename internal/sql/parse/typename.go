package parse

import (
	pg "github.com/sqlc-dev/oliphant"

	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

func typeName(t *pg.TypeName) *ast.TypeName {
	refuseIf(t.ArrayBounds != nil, t.Location, "an array type")
	refuseIf(t.Setof, t.Location, "SETOF")
	refuseIf(t.PctType, t.Location, "%TYPE")
	return &ast.TypeName{Name: qualifiedName(t.Names, t.Location), Modifiers: each(t.Typmods, func(node *pg.Node) int {
		modifier := node.GetAConst().GetIval()
		if modifier == nil {
			fail(sqlerr.New(sqlerr.SyntaxError, "type modifiers must be integers").At(pos(t.Location).At()))
		}
		return int(modifier.Ival)
	})}
}

// intervalFields maps the grammar's mask for a single field to its unit.
var intervalFields = map[int]string{
	1 << 2: "year", 1 << 1: "month", 1 << 3: "day", 1 << 10: "hour", 1 << 11: "minute", 1 << 12: "second",
}

func (c *converter) cast(e *pg.TypeCast) ast.Expr {
	arg, to := c.expr(e.Arg), typeName(e.TypeName)
	if text, ok := arg.(*ast.Literal); ok && text.Kind == ast.String && to.Name.Name == "interval" && len(to.Modifiers) == 1 {
		if unit, single := intervalFields[to.Modifiers[0]]; single && to.Schema != "" {
			return &ast.Interval{Pos: text.Pos, Text: text.Text, Unit: unit}
		}
	}
	if e.Location == nowhere {
		return &ast.Cast{Pos: to.Pos, Arg: arg, Type: to}
	}
	return &ast.Cast{Pos: pos(e.Location), Arg: arg, Type: to}
}
