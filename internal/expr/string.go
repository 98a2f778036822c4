package expr

import (
	"fmt"
	"strings"

	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/types"
)

var opWords = map[Op]string{
	Eq: "=", Ne: "<>", Lt: "<", Le: "<=", Gt: ">", Ge: ">=", Distinct: "IS DISTINCT FROM", And: "AND", Or: "OR",
}

// String returns how SQL writes an operation that stands between its arguments, and the number of any other.
func (op Op) String() string {
	if word, ok := opWords[op]; ok {
		return word
	}
	return fmt.Sprintf("Op(%d)", uint8(op))
}

// String returns e as SQL, for EXPLAIN. Times are in UTC, and a conversion that changes no value is left out.
func (e *Expr) String() string {
	var p printer
	p.expr(e)
	return p.String()
}

type printer struct{ strings.Builder }

// print writes strings as they are, and expressions as operands.
func (p *printer) print(parts ...any) {
	for _, part := range parts {
		if e, ok := part.(*Expr); ok {
			p.operand(e)
		} else {
			fmt.Fprint(p, part)
		}
	}
}

func (p *printer) expr(e *Expr) {
	switch e.Op {
	case Ref:
		p.print(e.Column.Name)
	case Const:
		p.constant(e)
	case Param:
		p.print("$", e.Index+1)
	case Relabel:
		p.expr(e.Args[0])
	case Call:
		p.call(e)
	case Not:
		p.print("NOT ", e.Args[0])
	case IsNull:
		p.print(e.Args[0], " IS NULL")
	case In:
		p.print(e.Args[0], " IN ")
		p.list(e.Args[1:])
	case Coalesce:
		p.print("COALESCE")
		p.list(e.Args)
	case Let:
		p.print("LET ", subject(e.Type).Name, " = ", e.Args[0], " IN ", e.Args[1])
	case Case:
		p.print("CASE")
		for i := 0; i+1 < len(e.Args); i += 2 {
			p.print(" WHEN ", e.Args[i], " THEN ", e.Args[i+1])
		}
		p.print(" ELSE ", e.Args[len(e.Args)-1], " END")
	default:
		p.print(e.Args[0])
		for _, arg := range e.Args[1:] {
			p.print(" ", e.Op, " ", arg)
		}
	}
}

func (p *printer) operand(e *Expr) {
	e = e.Bare()
	namedByExpression := e.Op == Ref && strings.Contains(e.Column.Name, " ")
	if Eq <= e.Op && e.Op <= In || e.Op == Let || e.Op == Call && e.Func.IsOperator() || namedByExpression {
		p.print("(")
		defer p.print(")")
	}
	p.expr(e)
}

func (p *printer) list(items []*Expr) {
	p.print("(")
	for i, item := range items {
		if i > 0 {
			p.print(", ")
		}
		p.expr(item)
	}
	p.print(")")
}

func (p *printer) call(e *Expr) {
	switch {
	case e.Func.IsCast():
		p.print(e.Args[0], "::", e.Type)
	case !e.Func.IsOperator():
		p.print(e.Func.Name)
		p.list(e.Args)
	case len(e.Args) == 1:
		p.print(e.Func.Name, " ", e.Args[0])
	default:
		p.print(e.Args[0], " ", e.Func.Name, " ", e.Args[1])
	}
}

func (p *printer) constant(e *Expr) {
	if e.Value.IsNull(0) {
		p.print("NULL")
		return
	}
	k := e.Type.Kind
	text := string(format.TextPrinter(e.Type, nil)(nil, e.Value, 0))
	quoted := "'" + strings.ReplaceAll(text, "'", "''") + "'"
	switch {
	case k == types.Bool:
		p.print(e.Value.Ints[0] != 0)
	case k.IsInteger(), k == types.Numeric && e.Value.Decimals[0].IsFinite():
		p.print(text)
	case k.IsText(), k == types.Unknown:
		p.print(quoted)
	default:
		p.print(quoted, "::", e.Type.ShortName())
	}
}
