package bind

import (
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A relation is an item of FROM, as names see it.
type relation struct {
	name    string        // "" for a join without an alias
	columns []expr.Column // the first visible are what * gives; the rest are hidden
	visible int
	index   map[string]int // into columns, or ambiguous

	covered  bool // by a join that has its columns, so that only qualified names reach them
	padded   bool // by an outer join, so that a row of NULLs may be no row
	isScalar bool // a function of one column, for which the relation's name stands too

	// For a table:
	table *catalog.Table
	scan  *plan.Scan
	key   []expr.Column // declared or hidden
}

const ambiguous = -1

// newRelation names the columns by the alias, where it has names, and the relation too.
func newRelation(name string, alias ast.Alias, columns []expr.Column, hidden ...expr.Column) *relation {
	if alias.Name != "" {
		name = alias.Name
	}
	if len(alias.Columns) > len(columns) {
		failf(0, sqlerr.InvalidColumnReference, "table %q has %d columns available but %d columns specified",
			name, len(columns), len(alias.Columns))
	}
	r := &relation{name: name, columns: slices.Concat(columns, hidden), visible: len(columns), index: make(map[string]int, len(columns)+len(hidden))}
	for i := range r.columns {
		if i < len(alias.Columns) {
			r.columns[i].Name = alias.Columns[i]
		}
		if _, taken := r.index[r.columns[i].Name]; !taken {
			r.index[r.columns[i].Name] = i
		} else if i < r.visible {
			r.index[r.columns[i].Name] = ambiguous
		}
	}
	return r
}

func (r *relation) isCalled(name ast.Name) bool {
	return r.name == name.Name && (name.Schema == "" || r.table != nil && r.table.Schema == name.Schema && r.table.Name == r.name)
}

// read returns the expression that reads a relation's column.
func (b *binder) read(column expr.Column) *expr.Expr {
	if merged := b.merged[column.ID]; merged != nil {
		b.used.exprs += len(merged.Args)
		return merged.WithArgs(merged.Args) // a copy, to have a position of its own
	}
	if source, first := b.unread[column.ID]; first {
		source.scan.Read = append(source.scan.Read, plan.ScanColumn{Column: column, Stored: source.stored})
		delete(b.unread, column.ID)
		b.uses.read(source.scan.Table, source.stored)
	}
	return column.Ref()
}

// A callKinds is a set of the calls that only some clauses allow.
type callKinds uint8

const (
	aggregateCalls callKinds = 1 << iota
	windowCalls
	setCalls
)

// A scope is what an expression can see, and what it may hold. Scopes are copied to narrow them.
type scope struct {
	*binder
	parent    *scope // the enclosing query's
	level     *level // nil where there can be no subquery
	named     map[string]*commonTable
	relations []*relation

	// Column ids only grow, so those of the enclosing queries end here and those of the relations follow.
	lastOuter expr.ColumnID

	clause string // as errors name it
	allows callKinds
}

// A level is what the clauses of one query have gathered. In expressions, each call stands as its column.
type level struct {
	seen     []*relation // even those that a clause cannot see, for hints
	joined   int         // relations and subqueries
	reads    int         // of its own columns
	lastRead int         // where

	aggregates []plan.Call
	direct     []*expr.Expr // arguments of ordered-set aggregates that need one value for each group
	groupings  []groupingCall
	windows    []*boundWindow
	windowsBy  map[string]*windowSpec
	lastSet    *ast.Call
	sets       []*setCall
}

func (l *level) noteRead(at int) { l.reads, l.lastRead = l.reads+1, at }

func (b *binder) newScope(parent *scope) *scope {
	return &scope{binder: b, parent: parent, level: &level{}, lastOuter: b.lastID}
}

// in returns the same scope for a clause that allows only the given calls.
func (s scope) in(clause string, allows ...callKinds) *scope {
	s.clause, s.allows = clause, 0
	for _, kinds := range allows {
		s.allows |= kinds
	}
	return &s
}

// seeing returns the same scope with other relations, whose columns come after lastOuter.
func (s scope) seeing(relations []*relation, lastOuter expr.ColumnID) *scope {
	s.relations, s.lastOuter = relations, lastOuter
	return &s
}

// An outerRead is a use of a column by a query inside the one that has it.
type outerRead struct {
	column   expr.ColumnID
	relation string
	at       int
}

// use reads a column of a relation in owner, which is s or encloses it.
func (s *scope) use(owner *scope, r *relation, column expr.Column, at int) *expr.Expr {
	e := s.read(column)
	s.positions[e] = at
	if owner != s {
		s.outerReads = append(s.outerReads, outerRead{column.ID, r.name, at})
	} else if s.level != nil {
		s.level.noteRead(at)
	}
	if joined := owner.level != nil && len(owner.relations) > 1; (owner != s || joined) && r.name != "" && e.Op == expr.Ref {
		e.Column.Name = r.name + "." + column.Name
	}
	return e
}

// readsSince returns the outer reads that follow the first start, and forgets those of columns after lastOuter.
func (b *binder) readsSince(start int, lastOuter expr.ColumnID) []outerRead {
	seen := map[expr.ColumnID]bool{}
	kept := slices.DeleteFunc(b.outerReads[start:], func(read outerRead) bool {
		drop := read.column > lastOuter || seen[read.column]
		seen[read.column] = true
		return drop
	})
	b.outerReads = b.outerReads[:start+len(kept)]
	return slices.Clone(kept)
}

// firstAfter returns the first read of a column that comes after id, or nil.
func firstAfter(reads []outerRead, id expr.ColumnID) *outerRead {
	if i := slices.IndexFunc(reads, func(read outerRead) bool { return read.column > id }); i >= 0 {
		return &reads[i]
	}
	return nil
}
