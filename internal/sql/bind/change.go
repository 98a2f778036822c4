package bind

import (
	"cmp"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// written returns the table that INSERT, UPDATE or DELETE names.
func (b *binder) written(name ast.Name) *catalog.Table {
	if view := b.lookUp(name).View; view != nil {
		fail(name.At(), sqlerr.Unsupported("writing to a view").WithHint("Write to the table behind %q.", view.Name))
	}
	return b.table(name)
}

// matching returns the rows that an UPDATE or DELETE changes. Their table becomes the scope's first relation.
func (s *scope) matching(table *ast.TableRef, from []ast.From, where ast.Expr) plan.Node {
	r := s.scanTable(s.written(table.Name), table.Alias)
	s.relations = []*relation{r}
	return s.where(s.from(r.scan, from), where)
}

func (b *binder) update(statement *ast.Update) *plan.Update {
	s := b.newScope(nil)
	within := s.with(statement.With)
	rows := s.matching(statement.Table, statement.From, statement.Where)
	old := s.relations[0]
	table := old.table
	update := &plan.Update{Target: b.target(table), Repeats: statement.From != nil}

	row := s.in("UPDATE").set(table, old.columns, statement.Set)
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

	// RETURNING sees the new row and the other relations, whose columns it may be the first to read. So the
	// projections in between are filled in afterwards.
	var carried []*plan.Project
	key := mapped(old.key, func(c expr.Column) expr.Column { return b.read(c).Column })
	node, stored := s.storedRows(rows, &update.Target, &carried, row)
	s.relations[0] = newRelation(table.Name, statement.Table.Alias, stored)
	outputs := s.in("RETURNING").returned(statement.Returning)
	passed := slices.DeleteFunc(slices.Clone(rows.Columns()), func(c expr.Column) bool {
		isOld := expr.Position(old.columns, c.ID) >= 0
		return expr.Position(key, c.ID) < 0 && (isOld || statement.Returning == nil)
	})
	for _, project := range carried {
		project.Outputs = append(project.Outputs, passing(passed)...)
	}
	update.Node = within(s.yielding(node, &update.Target, slices.Concat(key, stored), outputs))
	return update
}

func (b *binder) delete(statement *ast.Delete) *plan.Delete {
	s := b.newScope(nil)
	within := s.with(statement.With)
	rows := s.matching(statement.Table, statement.Using, statement.Where)
	old := s.relations[0]
	bound := &plan.Delete{Target: plan.Target{Table: old.table}, Repeats: statement.Using != nil}
	bound.Node = within(s.returning(rows, &bound.Target, statement.Returning, old.key))
	return bound
}

// storedRows computes the rows to store from a value for each column, and then the generated columns from those.
// It returns their columns too, and adds its projections to the list, if there is one.
func (s *scope) storedRows(input plan.Node, target *plan.Target, projections *[]*plan.Project, values []*expr.Expr) (plan.Node, []expr.Column) {
	project := func(input plan.Node, outputs []plan.Output) *plan.Project {
		node := s.project(input, outputs)
		if projections != nil {
			*projections = append(*projections, node)
		}
		return node
	}
	given, complete := make([]plan.Output, len(values)), make([]plan.Output, len(values))
	for i, column := range target.Row {
		given[i] = plan.Output{Column: column, Expr: values[i]}
		complete[i] = s.newOutput(column.Name, cmp.Or(target.Generated[i], column.Ref()))
	}
	node := project(input, given)
	if slices.ContainsFunc(target.Generated, func(e *expr.Expr) bool { return e != nil }) {
		node = project(node, complete)
	}
	return node, node.Columns()
}

// passing returns the outputs that hand columns on as they are.
func passing(columns []expr.Column) []plan.Output {
	return mapped(columns, func(c expr.Column) plan.Output { return plan.Output{Column: c, Expr: c.Ref()} })
}

// returned binds RETURNING, which may be absent.
func (s *scope) returned(list []ast.Target) []plan.Output {
	if list == nil {
		return nil
	}
	outputs := s.targets(list)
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
