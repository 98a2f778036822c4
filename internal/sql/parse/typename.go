package parse

import (
	pg "github.com/sqlc-dev/oliphant"

	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// typeName accepts any number and size of array bounds, which PostgreSQL does not enforce either.
func typeName(t *pg.TypeName) *ast.TypeName {
	refuseIf(t.Setof, t.Location, "SETOF")
	refuseIf(t.PctType, t.Location, "%TYPE")
	modifiers := each(t.Typmods, func(node *pg.Node) int {
		modifier := node.GetAConst().GetIval()
		if modifier == nil {
			fail(sqlerr.New(sqlerr.SyntaxError, "type modifiers must be integers").At(pos(t.Location).At()))
		}
		return int(modifier.Ival)
	})
	return &ast.TypeName{Name: qualifiedName(t.Names, t.Location), Modifiers: modifiers, Array: t.ArrayBounds != nil}
}

// intervalFields are the bits of the grammar's mask, from the longest unit to the shortest.
var intervalFields = []struct {
	bit  int
	unit string
}{{1 << 2, "year"}, {1 << 1, "month"}, {1 << 3, "day"}, {1 << 10, "hour"}, {1 << 11, "minute"}, {1 << 12, "second"}}

func (c *converter) cast(e *pg.TypeCast) ast.Expr {
	arg, to := c.expr(e.Arg), typeName(e.TypeName)
	qualified := to.Schema != "" && to.Name.Name == "interval" && to.Modifiers != nil && !to.Array
	if text, ok := arg.(*ast.Literal); ok && text.Kind == ast.String && qualified {
		return intervalLiteral(text, to.Modifiers)
	}
	if e.Location == nowhere {
		return &ast.Cast{Pos: to.Pos, Arg: arg, Type: to}
	}
	return &ast.Cast{Pos: pos(e.Location), Arg: arg, Type: to}
}

func intervalLiteral(text *ast.Literal, modifiers []int) *ast.Interval {
	literal := &ast.Interval{Pos: text.Pos, Text: text.Text, Precision: -1}
	for _, field := range intervalFields {
		if modifiers[0]&field.bit != 0 {
			literal.Fields = append(literal.Fields, field.unit)
		}
	}
	if len(modifiers) > 1 {
		literal.Precision = modifiers[1]
	}
	return literal
}
