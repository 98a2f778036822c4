package engine

import (
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A look-up reads plain columns of one table, where some columns equal values. It takes longer to plan than to run, and
// its plan does not depend on the values. So a session keeps the plans of those that are not prepared, with parameters
// in place of their literals.

const (
	maxLookUps     = 64
	maxLookUpBytes = 4 << 10
)

type lookUp struct {
	query    *ast.Query
	params   []types.Type
	literals []string // one for each parameter, unless the client brings those
	key      []byte   // the text without the literals, and the parameters' types
}

// prepareLookUp returns nil if the statement is no look-up, or has a mistake: the usual way will find and place that.
func (x *execution) prepareLookUp(statement Statement, params []types.Type) *Prepared {
	s, tables := x.session, x.session.catalog()
	l := lookUpOf(statement, params)
	if l == nil || s.admit(statement.tree) != nil {
		return nil
	}
	kept := s.lookUps[string(l.key)]
	if kept == nil || !x.fits(kept, tables) {
		var err error
		if kept, err = x.prepare("", Statement{script: statement.script, tree: l.query}, l.params); err != nil {
			return nil
		}
		if len(s.lookUps) == maxLookUps {
			clear(s.lookUps)
		}
		s.lookUps[string(l.key)] = kept
	}
	if !onlyScans(*kept.plan.Rows()) {
		return nil
	}
	p := *kept
	p.Script, p.tree, p.label = statement.script, statement.tree, statement.label // if it must be bound again, then as it was written
	for i, text := range l.literals {
		value, err := format.ParseValue(kept.Params[i], s.Zone(), text)
		if err != nil {
			return nil
		}
		p.Params, p.literals = nil, append(p.literals, value)
	}
	return &p
}

// arguments returns the values of the plan's parameters, given the client's.
func (p *Prepared) arguments(params []*vector.Vector) []*vector.Vector {
	if p.literals != nil {
		return p.literals
	}
	return params
}

// onlyScans is false for a view that does more, and where a column is cast: a literal may get a better plan there.
func onlyScans(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Project:
		return onlyScans(n.Input)
	case *plan.Limit:
		return onlyScans(n.Input)
	case *plan.Scan:
		return !slices.ContainsFunc(n.Filters, func(filter *expr.Expr) bool {
			return filter.Contains(func(e *expr.Expr) bool { return e.Op == expr.Call && len(e.Columns()) > 0 })
		})
	}
	return false
}

func lookUpOf(statement Statement, params []types.Type) *lookUp {
	query, _ := statement.tree.(*ast.Query)
	terms := equalities(query)
	if terms == nil || len(statement.script) > maxLookUpBytes {
		return nil
	}
	l := &lookUp{query: query, params: params, key: make([]byte, 0, len(statement.script)+16)}
	l.key = binary.AppendVarint(l.key, int64(terms[0].At())) // tells the statements of one script apart
	copied := 0
	if len(params) == 0 && !slices.ContainsFunc(terms, hasParam) {
		body, where := *query.Body.(*ast.Select), &ast.And{}
		for _, term := range terms {
			literal := term.Right.(*ast.Literal)
			t, source, ok := asParam(literal)
			start := literal.At() - 1
			if !ok || start < copied || !strings.HasPrefix(statement.script[start:], source) {
				return nil
			}
			l.key, copied = append(append(l.key, statement.script[copied:start]...), 0), start+len(source)
			l.params, l.literals = append(l.params, t), append(l.literals, literal.Text)
			where.Args = append(where.Args, &ast.Operator{Name: "=", Left: term.Left, Right: &ast.Param{Number: len(l.params)}})
		}
		body.Where, l.query = where, &ast.Query{Body: &body, Limit: query.Limit}
	}
	l.key = append(l.key, statement.script[copied:]...)
	for _, t := range l.params {
		l.key = binary.AppendVarint(append(l.key, 0, byte(t.Kind)), int64(t.Mod))
	}
	return l
}

func hasParam(term *ast.Operator) bool { return isA[*ast.Param](term.Right) }

// asParam returns the type that a literal has, and its plainest spelling.
func asParam(literal *ast.Literal) (t types.Type, source string, ok bool) {
	if literal.Kind == ast.String {
		return types.Unknown.Type(), "'" + literal.Text + "'", !strings.Contains(literal.Text, "'")
	}
	n, err := strconv.ParseInt(literal.Text, 10, 64)
	if t = types.Int8.Type(); n == int64(int32(n)) {
		t = types.Int4.Type()
	}
	return t, literal.Text, err == nil
}

// equalities returns the terms of a look-up's WHERE, and nil for any other query.
func equalities(query *ast.Query) (terms []*ast.Operator) {
	if query == nil || query.With != nil || query.OrderBy != nil || query.Offset != nil || query.WithTies ||
		query.Limit != nil && !isA[*ast.Literal](query.Limit) {
		return nil
	}
	body, ok := query.Body.(*ast.Select)
	computes := func(t ast.Target) bool { return !isA[*ast.ColumnRef](t.Expr) && !isA[*ast.Star](t.Expr) }
	if !ok || len(body.From) != 1 || slices.ContainsFunc(body.Targets, computes) ||
		body.Distinct || body.DistinctOn != nil || body.GroupBy != nil || body.Having != nil || body.Windows != nil {
		return nil
	}
	if table, ok := body.From[0].(*ast.TableRef); !ok || table.Sample != nil {
		return nil
	}
	conditions := []ast.Expr{body.Where}
	if all, ok := body.Where.(*ast.And); ok {
		conditions = all.Args
	}
	for _, condition := range conditions {
		term, ok := condition.(*ast.Operator)
		if !ok || term.Name != "=" || !isA[*ast.ColumnRef](term.Left) || !isA[*ast.Literal](term.Right) && !hasParam(term) {
			return nil
		}
		terms = append(terms, term)
	}
	return terms
}

func isA[T ast.Expr](e ast.Expr) bool {
	_, ok := e.(T)
	return ok
}
