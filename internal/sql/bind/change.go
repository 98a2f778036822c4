package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// written returns the table that INSERT, UPDATE or DELETE names, which find may refuse.
func (b *binder) written(name ast.Name, find func(ast.Name) *catalog.Table) *catalog.Table {
	if view := b.lookUp(name).View; view != nil && view.Rollup == nil {
		fail(name.At(), sqlerr.Unsupported("writing to a view").WithHint("Write to the table behind %q.", view.Name))
	}
	return find(name)
}

// matching returns the rows that an UPDATE or DELETE changes. Their table becomes the scope's first relation.
func (s *scope) matching(table *catalog.Table, alias ast.Alias, from []ast.From, where ast.Expr) plan.Node {
	r := s.scanTable(table, alias)
	s.relations = []*relation{r}
	return s.where(s.from(r.scan, from), where)
}

func (b *binder) update(statement *ast.Update) *plan.Update {
	s := b.newScope(nil)
	within := s.with(statement.With)
	rows := s.matching(b.written(statement.Table.Name, b.table), statement.Table.Alias, statement.From, statement.Where)
	old := s.relations[0]
	table := old.table
	update := &plan.Update{Target: b.target(table), Repeats: statement.From != nil}

	row := s.in("UPDATE").set(table, old.columns, statement.Set)
	b.needToChange(table, catalog.Update, old.scan.Read != nil || statement.Returning != nil)
	isSet := func(c expr.Column) bool { return row[expr.Position(update.Row, c.ID)] != nil }
	for _, id := range table.Key {
		i := catalog.Position(table.Columns, id)
		generated := update.Generated[i]
		update.ChangesKey = update.ChangesKey || generated == nil && row[i] != nil ||
			generated != nil && slices.ContainsFunc(generated.Columns(), isSet)
	}
	for i := range row {
		row[i] = cmp.Or(row[i], b.read(old.columns[i]))
	}

	for _, column := range old.key {
		b.read(column)
	}
	node, stored, projections := s.storedRows(rows, &update.Target, row)
	s.relations[0] = newRelation(table.Name, statement.Table.Alias, stored)
	s.alsoCalled("old", old)
	s.alsoCalled("new", s.relations[0])
	returned := s.in("RETURNING").returned(statement.Returning)
	// Only now are all the columns known that must be read, and carried past the new row.
	for _, project := range projections {
		project.Outputs = append(project.Outputs, plan.Passing(rows.Columns())...)
	}
	update.Node = within(s.yielding(node, &update.Target, slices.Concat(old.key, stored), returned))
	return update
}

func (b *binder) delete(statement *ast.Delete) *plan.Delete {
	s := b.newScope(nil)
	within := s.with(statement.With)
	rows := s.matching(b.written(statement.Table.Name, b.clearable), statement.Table.Alias, statement.Using, statement.Where)
	old := s.relations[0]
	b.needToChange(old.table, catalog.Delete, old.scan.Read != nil || statement.Returning != nil)
	bound := &plan.Delete{Target: plan.Target{Table: old.table}, Repeats: statement.Using != nil}
	s.alsoCalled("old", old)
	bound.Node = within(s.returning(rows, &bound.Target, statement.Returning, old.key))
	return bound
}

// storedRows computes the rows to store from a value for each column, and then the generated columns from those.
// It also returns their columns, and the projections that it has made.
func (s *scope) storedRows(input plan.Node, target *plan.Target, values []*expr.Expr) (plan.Node, []expr.Column, []*plan.Project) {
	given, complete := make([]plan.Output, len(values)), make([]plan.Output, len(values))
	for i, column := range target.Row {
		given[i] = plan.Output{Column: column, Expr: values[i]}
		complete[i] = s.newOutput(column.Name, cmp.Or(target.Generated[i], column.Ref()))
	}
	first := s.project(input, given)
	if !slices.ContainsFunc(target.Generated, func(e *expr.Expr) bool { return e != nil }) {
		return first, first.Columns(), []*plan.Project{first}
	}
	second := &plan.Project{Input: first, Outputs: complete}
	return second, second.Columns(), []*plan.Project{first, second}
}

// alsoCalled lets RETURNING reach a relation as old or new, unless another has that name.
func (s *scope) alsoCalled(name string, r *relation) {
	if !slices.ContainsFunc(s.relations, func(other *relation) bool { return other.name == name }) {
		alias := *r
		alias.name, alias.covered, alias.table = name, true, nil
		s.relations = append(s.relations, &alias)
	}
}

// returned binds RETURNING, which may be absent.
func (s *scope) returned(list []ast.Target) []plan.Output {
	if list == nil {
		return nil
	}
	var outputs []plan.Output
	if err := try(func() { outputs = s.targets(list) }); err != nil {
		for _, name := range []string{"old", "new"} {
			if err.Message == s.noSuchRelation(name).Error() {
				fail(err.Offset, sqlerr.Unsupported("%s in the RETURNING of this statement", strings.ToUpper(name)))
			}
		}
		fail(0, err)
	}
	if len(outputs) == 0 {
		failf(list[0].Expr.At(), sqlerr.SyntaxError, "RETURNING must have at least one column")
	}
	return outputs
}

// returning is yielding for a list that is still to be bound.
func (s *scope) returning(input plan.Node, target *plan.Target, list []ast.Target, written []expr.Column) plan.Node {
	return s.yielding(input, target, written, s.in("RETURNING").returned(list))
}

// yielding returns a write's node: the columns that it writes, and then those that it returns.
func (s *scope) yielding(input plan.Node, target *plan.Target, written []expr.Column, returned []plan.Output) plan.Node {
	for _, output := range returned {
		target.Returning = append(target.Returning, output.Column)
	}
	outputs := mapped(written, func(c expr.Column) plan.Output { return s.newOutput(c.Name, s.read(c)) })
	return s.project(input, append(outputs, returned...))
}
