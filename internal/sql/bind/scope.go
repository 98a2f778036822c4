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
	name    string
	columns []expr.Column // the first visible are what * gives; the rest are hidden
	visible int
	index   map[string]int // into columns, or ambiguous

	// For a table:
	table  *catalog.Table
	scan   *plan.Scan
	unread map[expr.ColumnID]catalog.ColumnID // joins the scan at its first use
	key    []expr.Column                      // declared or hidden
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
	r := &relation{name: name, columns: slices.Concat(columns, hidden), visible: len(columns), index: map[string]int{}}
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

// read returns the expression that reads one of the relation's columns.
func (r *relation) read(column expr.Column) *expr.Expr {
	if stored, first := r.unread[column.ID]; first {
		r.scan.Read = append(r.scan.Read, plan.ScanColumn{Column: column, Stored: stored})
		delete(r.unread, column.ID)
	}
	return column.Ref()
}

func (r *relation) isCalled(name ast.Name) bool {
	return r.name == name.Name && (name.Schema == "" || r.table != nil && r.table.Schema == name.Schema && r.table.Name == r.name)
}

// A scope is what an expression can see, and what it may hold.
type scope struct {
	*binder
	parent    *scope // the enclosing query's
	relations []*relation

	clause     string      // as errors name it
	aggregates *aggregates // nil where they are not allowed
}

// in returns the same scope for a clause that cannot hold aggregates.
func (s scope) in(clause string) *scope {
	s.clause, s.aggregates = clause, nil
	return &s
}

func (s *scope) column(ref *ast.ColumnRef) *expr.Expr {
	if s.clause == inDefault {
		failf(ref.At(), sqlerr.FeatureNotSupported, "cannot use column reference in DEFAULT expression")
	}
	if ref.Table.Name != "" {
		r := s.relation(ref.Table)
		if e := s.find([]*relation{r}, ref); e != nil {
			return e
		}
		err := sqlerr.New(sqlerr.UndefinedColumn, "column %s.%s does not exist", ref.Table.Name, ref.Name)
		fail(ref.At(), suggesting(err, ref.Name, columnNames(r)))
	}
	for level := s; level != nil; level = level.parent {
		if e := s.find(level.relations, ref); e != nil {
			return e
		}
	}
	if slices.ContainsFunc(s.relations, func(r *relation) bool { return r.name == ref.Name }) {
		fail(ref.At(), sqlerr.Unsupported("a whole row as a value"))
	}
	err := sqlerr.New(sqlerr.UndefinedColumn, "column %q does not exist", ref.Name)
	fail(ref.At(), suggesting(err, ref.Name, columnNames(s.relations...)))
	return nil
}

// find returns nil if none of the relations has the column.
func (s *scope) find(relations []*relation, ref *ast.ColumnRef) (found *expr.Expr) {
	for _, r := range relations {
		i, ok := r.index[ref.Name]
		if !ok {
			continue
		}
		if i == ambiguous || found != nil {
			failf(ref.At(), sqlerr.AmbiguousColumn, "column reference %q is ambiguous", ref.Name)
		}
		found = r.read(r.columns[i])
		s.positions[found] = ref.At()
	}
	return found
}

func (s *scope) relation(name ast.Name) *relation {
	var known []string
	for level := s; level != nil; level = level.parent {
		for _, r := range level.relations {
			if r.isCalled(name) {
				return r
			}
			known = append(known, r.name)
		}
	}
	for _, r := range s.relations {
		if r.table != nil && r.table.Name == name.Name && r.name != name.Name {
			fail(name.At(), sqlerr.New(sqlerr.UndefinedTable, "invalid reference to FROM-clause entry for table %q", name.Name).
				WithHint("Perhaps you meant to reference the table alias %q.", r.name))
		}
	}
	fail(name.At(), suggesting(sqlerr.New(sqlerr.UndefinedTable, "missing FROM-clause entry for table %q", name.Name), name.Name, known))
	return nil
}

func columnNames(relations ...*relation) []string {
	var names []string
	for _, r := range relations {
		for _, c := range r.columns {
			names = append(names, c.Name)
		}
	}
	return names
}
