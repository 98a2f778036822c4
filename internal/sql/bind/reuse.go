package bind

import (
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// maxRepeated bounds what repeating operands adds to a statement, since nesting doubles it at each level.
const maxRepeated = 200_000

// reuse builds an expression that needs the value of o several times.
func (b *binder) reuse(o operand, times int, build func(operand) *expr.Expr) *expr.Expr {
	if times > 1 && o.IsVolatile() {
		fail(o.at(), sqlerr.Unsupported("a volatile operand of BETWEEN, NULLIF or a simple CASE").
			WithHint("Compute it in a subquery in FROM."))
	}
	b.repeat(o, times)
	return build(o)
}

// repeat accounts for writing o several times.
func (b *binder) repeat(o operand, times int) {
	if b.repeated += (o.Size() - 1) * (times - 1); b.repeated > maxRepeated {
		fail(o.at(), sqlerr.New(sqlerr.StatementTooComplex, "statement is too complex").
			WithHint("Nest fewer uses of BETWEEN, NULLIF and simple CASE in each other's operands."))
	}
}
