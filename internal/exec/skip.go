package exec

import (
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/vector"
)

// Blocks are skipped by turning the filters into a condition on blocks' bounds, which the usual evaluator
// then runs with a row for each block. So it works for every type, and an unknown bound skips nothing.

// An IN list longer than this is not worth testing against bounds item by item.
const maxSkipTerms = 64

// portionsOf returns the blocks of each part whose bounds let some row pass the filters.
func portionsOf(parts []plan.Part, columns []plan.ScanColumn, filters []*expr.Expr) (portions []*portion, err error) {
	s := &skipper{columns: columns}
	if condition := s.anyFails(filters); condition != nil {
		if s.program, err = expr.Compile(condition, s.layout, nil); err != nil {
			return nil, err
		}
	}
	for _, part := range parts {
		p := &portion{part: part, blocks: vector.Bitmap(nil).Filled(blocksIn(part))}
		skipped, err := s.skipped(part, blocksIn(part))
		if err != nil {
			return nil, err
		}
		if p.blocks.AndNot(skipped); p.blocks.Any() {
			portions = append(portions, p)
		}
	}
	return portions, nil
}

type skipper struct {
	columns []plan.ScanColumn
	bounded []plan.ScanColumn // those that the condition reads
	layout  []expr.Column     // the lowest and the highest value of each
	program *expr.Program
}

func (s *skipper) skipped(part plan.Part, blocks int) (vector.Bitmap, error) {
	if s.program == nil || blocks == 0 {
		return nil, nil
	}
	bounds := &vector.Batch{Len: blocks}
	for _, c := range s.bounded {
		lowest, highest, err := part.Bounds(c.Stored)
		if err != nil {
			return nil, err
		}
		if lowest == nil {
			lowest = vector.Constant(blocks, vector.Null(c.Column.Type))
			highest = lowest
		}
		bounds.Cols = append(bounds.Cols, lowest, highest)
	}
	skipped := vector.Bitmap(nil).Filled(blocks)
	return skipped, s.program.Filter(bounds, skipped)
}

// fails returns a condition on bounds under which e is true for no row, or nil if it knows none.
func (s *skipper) fails(e *expr.Expr) *expr.Expr {
	switch {
	case e.Op == expr.And:
		return s.anyFails(e.Args)
	case e.Op == expr.Or:
		return s.allFail(e.Args)
	case e.Op == expr.In && len(e.Args) <= maxSkipTerms:
		var terms []*expr.Expr
		for _, item := range e.Args[1:] {
			terms = append(terms, expr.NewPredicate(expr.Eq, e.Args[0], item))
		}
		return s.allFail(terms)
	case !e.Op.IsComparison():
		return nil
	case e.Args[0].Op == expr.Const:
		return s.comparisonFails(e.Op.Mirrored(), e.Args[1], e.Args[0])
	}
	return s.comparisonFails(e.Op, e.Args[0], e.Args[1])
}

func (s *skipper) anyFails(terms []*expr.Expr) *expr.Expr {
	var conditions []*expr.Expr
	for _, term := range terms {
		if condition := s.fails(term); condition != nil {
			conditions = append(conditions, condition)
		}
	}
	if len(conditions) < 2 {
		return expr.AllOf(conditions)
	}
	return expr.NewPredicate(expr.Or, conditions...)
}

func (s *skipper) allFail(terms []*expr.Expr) *expr.Expr {
	conditions := make([]*expr.Expr, len(terms))
	for i, term := range terms {
		if conditions[i] = s.fails(term); conditions[i] == nil {
			return nil
		}
	}
	return expr.AllOf(conditions)
}

func (s *skipper) comparisonFails(op expr.Op, column, constant *expr.Expr) *expr.Expr {
	column = column.Bare()
	if column.Op != expr.Ref || constant.Op != expr.Const || op == expr.Ne {
		return nil
	}
	lowest, highest := s.bounds(column.Column)
	switch op {
	case expr.Lt, expr.Le:
		return expr.NewPredicate(op.Negated(), lowest, constant)
	case expr.Gt, expr.Ge:
		return expr.NewPredicate(op.Negated(), highest, constant)
	}
	return expr.NewPredicate(expr.Or,
		expr.NewPredicate(expr.Gt, lowest, constant), expr.NewPredicate(expr.Lt, highest, constant))
}

func (s *skipper) bounds(column expr.Column) (lowest, highest *expr.Expr) {
	i := plan.ScanPosition(s.bounded, column.ID)
	if i < 0 {
		i = len(s.bounded)
		s.bounded = append(s.bounded, s.columns[plan.ScanPosition(s.columns, column.ID)])
		for range 2 {
			s.layout = append(s.layout, expr.Column{ID: expr.ColumnID(len(s.layout)), Type: column.Type})
		}
	}
	return s.layout[2*i].Ref(), s.layout[2*i+1].Ref()
}
