package bind

import (
	"cmp"
	"maps"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

func (b *binder) insert(s *ast.Insert) *plan.Insert {
	table := b.table(s.Table.Name)
	targets := columnList(table, s.Columns)
	source := b.insertSource(s, targets)
	given := source.Columns()
	checkInsertWidth(s, len(given), len(targets), 0)

	row := mapped(table.Columns, func(column catalog.Column) plan.Output {
		if i := catalog.Position(targets[:len(given)], column.ID); i >= 0 {
			return b.newOutput(column.Name, b.assign(operand{Expr: given[i].Ref()}, column, "expression"))
		}
		return b.newOutput(column.Name, b.defaultOf(column))
	})
	insert := &plan.Insert{Table: table, Node: &plan.Project{Input: source, Outputs: row}}
	if s.OnConflict != nil {
		insert.OnConflict = b.onConflict(table, s.Table.Alias, s.OnConflict)
	}
	return insert
}

func (b *binder) insertSource(s *ast.Insert, targets []catalog.Column) plan.Node {
	q := s.Source
	if q == nil {
		return oneRow()
	}
	list, ok := q.Body.(*ast.Values)
	if !ok || q.OrderBy != nil || q.Limit != nil || q.Offset != nil {
		return b.query(q, nil, catalog.Types(targets))
	}

	// Each value of a plain list goes straight to its column's type, whatever the other rows hold.
	checkRowLengths(list)
	first := list.Rows[0]
	checkInsertWidth(s, len(first), len(targets), ast.Start(first[min(len(targets), len(first)-1)]))
	in := &scope{binder: b, clause: "VALUES"}
	return &plan.Values{
		Cols: mapped(targets[:len(first)], func(c catalog.Column) expr.Column { return b.newColumn(c.Name, c.Type) }),
		Rows: mapped(list.Rows, func(values []ast.Expr) []*expr.Expr {
			row := make([]*expr.Expr, len(values))
			for i, value := range values {
				row[i] = in.stored(value, targets[i])
			}
			return row
		}),
	}
}

func checkInsertWidth(s *ast.Insert, values, targets, surplusAt int) {
	if values > targets {
		failf(surplusAt, sqlerr.SyntaxError, "INSERT has more expressions than target columns")
	}
	if values < len(s.Columns) {
		failf(s.Columns[values].At(), sqlerr.SyntaxError, "INSERT has more target columns than expressions")
	}
}

func (b *binder) onConflict(table *catalog.Table, alias ast.Alias, clause *ast.OnConflict) *plan.OnConflict {
	checkConflictTarget(table, clause)
	if len(table.Key) == 0 {
		return nil
	}
	row := func() []expr.Column {
		return mapped(table.Columns, func(c catalog.Column) expr.Column { return b.newColumn(c.Name, c.Type) })
	}
	bound := &plan.OnConflict{Existing: row(), Excluded: row()}
	if clause.Set == nil {
		return bound
	}
	existing, excluded := newRelation(table.Name, alias, bound.Existing), newRelation("excluded", ast.Alias{}, bound.Excluded)
	if existing.table = table; existing.name == excluded.name {
		fail(clause.At(), sqlerr.New(sqlerr.DuplicateAlias, `table name "excluded" specified more than once`).WithHint("Give the table an alias."))
	}
	s := &scope{binder: b, relations: []*relation{existing, excluded}, clause: "UPDATE"}
	bound.Set = s.set(table, clause.Set)
	for i, column := range table.Columns {
		old := bound.Existing[i].Ref()
		bound.Set[i] = cmp.Or(bound.Set[i], old)
		same := expr.Equal(bound.Set[i], old) || expr.Equal(bound.Set[i], bound.Excluded[i].Ref())
		bound.ChangesKey = bound.ChangesKey || !same && slices.Contains(table.Key, column.ID)
	}
	if clause.Where != nil {
		bound.Where = s.in("WHERE").condition(clause.Where, "WHERE")
	}
	return bound
}

// checkConflictTarget makes sure that the clause means the primary key, the only thing that can conflict.
func checkConflictTarget(table *catalog.Table, clause *ast.OnConflict) {
	switch {
	case clause.Constraint != "":
		if clause.Constraint != table.Name+"_pkey" || len(table.Key) == 0 {
			failf(clause.At(), sqlerr.UndefinedObject, "constraint %q for table %q does not exist", clause.Constraint, table.Name)
		}
	case clause.Columns != nil:
		named := map[catalog.ColumnID]bool{}
		for _, name := range clause.Columns {
			named[writable(table, name).ID] = true
		}
		if !slices.Equal(slices.Sorted(maps.Keys(named)), slices.Sorted(slices.Values(table.Key))) {
			fail(clause.At(), sqlerr.New(sqlerr.InvalidColumnReference,
				"there is no unique or exclusion constraint matching the ON CONFLICT specification").
				WithHint("Name the columns of the table's primary key."))
		}
	case clause.Set != nil:
		fail(clause.At(), sqlerr.New(sqlerr.SyntaxError, "ON CONFLICT DO UPDATE requires inference specification or constraint name").
			WithHint("For example, ON CONFLICT (column_name)."))
	}
}
