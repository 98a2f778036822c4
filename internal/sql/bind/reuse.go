package bind

import "github.com/millrace-db/millrace/internal/expr"

// An operand of up to this many nodes is written out at each use, where the optimizer can see it.
const maxCopied = 4

// reuse builds an expression that needs the value of o several times.
func reuse(o operand, build func(operand) *expr.Expr) *expr.Expr {
	if isSmall(o.Expr) && !o.IsVolatile() {
		return build(o)
	}
	return expr.NewLet(o.Expr, func(subject *expr.Expr) *expr.Expr { return build(o.with(subject)) })
}

func isSmall(e *expr.Expr) bool {
	nodes := 0
	return !e.Contains(func(*expr.Expr) bool { nodes++; return nodes > maxCopied })
}

// again returns o for a further use that computes it anew, as PostgreSQL does in such places too.
func (b *binder) again(o operand) operand {
	if !isSmall(o.Expr) {
		b.repeat(o.Size(), o.at())
	}
	return b.retyped(o)
}

// retyped is o for a further use: a parameter keeps the type that its first use gave it.
func (b *binder) retyped(o operand) operand {
	if o.Op == expr.Param && !isUnknown(b.Params[o.Index]) {
		return o.with(b.settle(o))
	}
	return o
}
