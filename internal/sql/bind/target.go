package bind

import (
	"slices"
	"strconv"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

func (s *selection) selectList(targets []ast.Target, wanted []types.Type) {
	var untyped []operand
	var places []int
	for _, target := range targets {
		if star, ok := target.Expr.(*ast.Star); ok {
			s.expand(star)
			continue
		}
		name := target.Alias
		if name == "" {
			name, _ = outputName(target.Expr)
		}
		value := s.operand(target.Expr)
		if isUnknown(value.Type) {
			untyped, places = append(untyped, value), append(places, len(s.outputs))
		}
		s.addOutput(name, value.Expr)
	}
	s.shown = len(s.outputs)

	for i, value := range untyped {
		output := &s.outputs[places[i]]
		if places[i] < len(wanted) {
			output.Expr = s.convert(value, wanted[places[i]], function.Assignment)
		} else {
			output.Expr = s.settle(value)
		}
		output.Column.Type = output.Expr.Type
	}
}

func (s *selection) addOutput(name string, e *expr.Expr) {
	s.outputs = append(s.outputs, s.newOutput(name, e))
	checkListLength(len(s.outputs), "target lists")
}

func (s *selection) expand(star *ast.Star) {
	relations := s.relations
	if star.Table.Name != "" {
		relations = []*relation{s.relation(star.Table)}
	} else if relations == nil {
		failf(star.At(), sqlerr.SyntaxError, "SELECT * with no tables specified is not valid")
	}
	for _, r := range relations {
		for _, column := range r.columns[:r.visible] {
			e := r.read(column)
			s.positions[e] = star.At()
			s.addOutput(column.Name, e)
		}
	}
}

// outputName returns the name of a column that has no alias. A firm name outlasts a cast around it.
func outputName(e ast.Expr) (name string, firm bool) {
	switch e := e.(type) {
	case *ast.ColumnRef:
		return e.Name, true
	case *ast.Call:
		return e.Name.Name, true
	case *ast.Conditional:
		return e.Name, true
	case *ast.Keyword:
		return e.Name, true
	case *ast.Collate:
		return outputName(e.Arg)
	case *ast.Interval:
		return "interval", false
	case *ast.Cast:
		if name, firm = outputName(e.Arg); firm {
			return name, true
		}
		return e.Type.Name.Name, false
	case *ast.Case:
		if name, firm = outputName(e.Else); firm {
			return name, true
		}
		return "case", false
	}
	return "?column?", false
}

// listed returns the entry of the select list that a term of ORDER BY or GROUP BY names by its alias or its
// position, or -1 if the term is an ordinary expression.
func (s *selection) listed(term ast.Expr, clause string) int {
	found := -1
	switch term := term.(type) {
	case *ast.Literal:
		position, err := strconv.ParseInt(term.Text, 10, 32)
		if term.Kind != ast.Number || err != nil {
			failf(term.At(), sqlerr.SyntaxError, "non-integer constant in %s", clause)
		}
		if position < 1 || int(position) > s.shown {
			failf(term.At(), sqlerr.InvalidColumnReference, "%s position %d is not in select list", clause, position)
		}
		found = int(position) - 1
	case *ast.ColumnRef:
		for i, output := range s.outputs[:s.shown] {
			switch {
			case term.Table.Name != "" || output.Column.Name != term.Name:
			case found < 0:
				found = i
			case !expr.Equal(output.Expr, s.outputs[found].Expr):
				failf(term.At(), sqlerr.AmbiguousColumn, "%s %q is ambiguous", clause, term.Name)
			}
		}
	}
	return found
}

// indexOf returns the output that computes e, or -1.
func indexOf(outputs []plan.Output, e *expr.Expr) int {
	return slices.IndexFunc(outputs, func(output plan.Output) bool { return expr.Equal(output.Expr, e) })
}
