package bind

import (
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A commonTable is a query of WITH. In WITH RECURSIVE it is bound at its first use, which may be its own.
type commonTable struct {
	ast.CommonTable
	clause  *withClause
	state   commonState
	id      plan.SharedID // of the last round's rows while it is inStep, and then of all
	columns []expr.Column
}

type commonState uint8

const (
	unbound     commonState = iota
	inPlainBody             // whose form allows no recursion
	inBase                  // the left side of its UNION
	inStep
	defined
)

type withClause struct {
	*scope
	recursive bool
	current   *commonTable
	nodes     []*plan.With // each after those that it reads
}

// A selfRead is a common table's use of itself, for as long as that is being bound.
type selfRead struct {
	table *commonTable
	level *level
	at    int
}

// with adds the queries of a clause, which may be nil, to the scope. It returns what puts them around their reader.
func (s *scope) with(clause *ast.With) func(plan.Node) plan.Node {
	if clause == nil {
		return func(body plan.Node) plan.Node { return body }
	}
	s.named = map[string]*commonTable{}
	w := &withClause{scope: s.seeing(nil, s.lastOuter), recursive: clause.Recursive}
	tables := mapped(clause.Tables, func(syntax ast.CommonTable) *commonTable {
		s.countRelation(syntax.At())
		if s.named[syntax.Alias.Name] != nil {
			failf(syntax.At(), sqlerr.DuplicateAlias, "WITH query name %q specified more than once", syntax.Alias.Name)
		}
		s.named[syntax.Alias.Name] = &commonTable{CommonTable: syntax, clause: w}
		return s.named[syntax.Alias.Name]
	})
	for _, table := range tables {
		if table.state == unbound {
			w.define(table)
		}
	}
	return func(body plan.Node) plan.Node {
		for _, node := range slices.Backward(w.nodes) {
			node.Body, body = body, node
		}
		return body
	}
}

func (w *withClause) define(table *commonTable) {
	user := w.current
	w.current, table.state = table, inPlainBody
	var p purpose
	if w.recursive {
		p.defines = table
	}
	definition := w.selection(table.Query, w.scope, p).input
	table.setColumns(definition.Columns())
	table.state, table.id = defined, w.newShared()
	w.nodes = append(w.nodes, &plan.With{ID: table.id, Name: table.Alias.Name, Definition: definition, Materialized: table.Materialized})
	w.current = user
}

func (b *binder) newShared() plan.SharedID {
	b.lastShared++
	return b.lastShared
}

func (t *commonTable) setColumns(columns []expr.Column) {
	if names := t.Alias.Columns; len(names) > len(columns) {
		failf(t.At(), sqlerr.InvalidColumnReference, "WITH query %q has %d columns available but %d columns specified",
			t.Alias.Name, len(columns), len(names))
	}
	t.columns = newRelation("", t.Alias, columns).columns
}

// commonTable returns the nearest query of WITH that the name can mean, or nil.
func (s *scope) commonTable(name ast.Name) *commonTable {
	for ; s != nil && name.Schema == ""; s = s.parent {
		if table := s.named[name.Name]; table != nil && (table.state == defined || table.clause.recursive) {
			return table
		}
	}
	return nil
}

func (s *scope) readCommon(table *commonTable, at int) plan.Node {
	name := table.Alias.Name
	switch {
	case table.state == unbound:
		table.clause.define(table)
	case table.state == defined:
	case table.clause.current != table:
		failf(table.At(), sqlerr.FeatureNotSupported, "mutual recursion between WITH items is not implemented")
	case table.state == inPlainBody:
		failf(table.At(), sqlerr.InvalidRecursion, "recursive query %q does not have the form non-recursive-term UNION [ALL] recursive-term", name)
	case table.state == inBase:
		failf(at, sqlerr.InvalidRecursion, "recursive reference to query %q must not appear within its non-recursive term", name)
	case slices.ContainsFunc(s.selfReads, table.isReadBy):
		failf(at, sqlerr.InvalidRecursion, "recursive reference to query %q must not appear more than once", name)
	default:
		s.selfReads = append(s.selfReads, selfRead{table, s.level, at})
	}
	return &plan.Shared{ID: table.id, Name: name, Cols: s.fresh(table.columns)}
}

func (t *commonTable) isReadBy(read selfRead) bool { return read.table == t }

// forbidRecursion fails, when the function that it returns is called, if what was bound in between reads a
// common table that encloses it.
func (b *binder) forbidRecursion(within string) (end func()) {
	start := len(b.selfReads)
	return func() {
		if len(b.selfReads) > start {
			read := b.selfReads[start]
			failf(read.at, sqlerr.InvalidRecursion, "recursive reference to query %q must not appear within %s", read.table.Alias.Name, within)
		}
	}
}

// recursiveUnion binds the UNION that defines a table. It is an ordinary one unless its right side reads that table.
func (s *scope) recursiveUnion(q *ast.Query, op *ast.SetOp, table *commonTable) plan.Node {
	table.state = inBase
	base := s.setTerm(op.Left)
	columns := s.fresh(base.node.Columns())
	table.setColumns(columns)
	table.state, table.id = inStep, s.newShared()
	step := s.setTerm(op.Right)
	table.state = inPlainBody
	if !slices.ContainsFunc(s.selfReads, table.isReadBy) {
		return s.combine(op, base, step).node
	}
	s.selfReads = slices.DeleteFunc(s.selfReads, table.isReadBy)

	switch {
	case q.OrderBy != nil:
		failf(ast.Start(q.OrderBy[0].Expr), sqlerr.FeatureNotSupported, "ORDER BY in a recursive query is not implemented")
	case q.Offset != nil:
		failf(ast.Start(q.Offset), sqlerr.FeatureNotSupported, "OFFSET in a recursive query is not implemented")
	case q.Limit != nil:
		failf(ast.Start(q.Limit), sqlerr.FeatureNotSupported, "LIMIT in a recursive query is not implemented")
	}
	for i, overall := range s.resultColumns(op, base, step) {
		if t := columns[i].Type; t != overall.Type {
			fail(base.values[i].at(), sqlerr.New(sqlerr.DatatypeMismatch,
				"recursive query %q column %d has type %s in non-recursive term but type %s overall", table.Alias.Name, i+1, t, overall.Type).
				WithHint("Cast the output of the non-recursive term to the correct type."))
		}
	}
	return &plan.Recursive{
		ID: table.id, Name: table.Alias.Name, Cols: columns, Distinct: !op.All,
		Base: s.conform(base, columns), Step: s.conform(step, columns),
	}
}
