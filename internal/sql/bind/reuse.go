package bind

import (
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

const (
	// An operand of up to this many nodes is written out at each use, where the optimizer can see it.
	maxCopied = 4
	// maxRepeated bounds what larger copies add to a statement, since nesting doubles them at each level.
	maxRepeated = 200_000
)

// reuse builds an expression that needs the value of o several times.
func reuse(o operand, build func(operand) *expr.Expr) *expr.Expr {
	nodes := 0
	if large := o.Contains(func(*expr.Expr) bool { nodes++; return nodes > maxCopied }); !large && !o.IsVolatile() {
		return build(o)
	}
	return expr.NewLet(o.Expr, func(subject *expr.Expr) *expr.Expr { return build(o.with(subject)) })
}

// repeat accounts for a second copy of a bound of BETWEEN SYMMETRIC, which PostgreSQL computes twice too.
func (b *binder) repeat(o operand) {
	if b.repeated += o.Size(); b.repeated > maxRepeated {
		fail(o.at(), sqlerr.New(sqlerr.StatementTooComplex, "statement is too complex").
			WithHint("Nest fewer uses of BETWEEN SYMMETRIC in each other's bounds."))
	}
}
