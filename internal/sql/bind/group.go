package bind

import (
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A grouping rewrites expressions over a query's rows into expressions over its groups.
type grouping struct {
	*selection
	node      *plan.Aggregate
	groupedBy expr.Set // numbered as the groups of node
	sets      []keySet
	lastInput expr.ColumnID // of the relations' columns
}

// group puts the aggregates, and a Filter for having, between the selection's input and its outputs.
func (s *selection) group(body *ast.Select, having *expr.Expr) {
	g := &grouping{selection: s, node: &plan.Aggregate{Calls: s.level.aggregates}, lastInput: s.lastOuter}
	for _, r := range s.relations {
		for _, c := range r.columns {
			g.lastInput = max(g.lastInput, c.ID)
		}
	}
	g.sets = g.keySets(body.GroupBy, body.DistinctSets)
	g.node.Input = s.expandSets(s.input, g.node.Groups)
	supplied(s.scope, g.node)

	for i := range s.outputs {
		s.outputs[i].Expr = g.lift(s.outputs[i].Expr)
	}
	if having != nil {
		having = g.lift(having)
	}
	for _, w := range s.level.windows {
		for _, e := range w.exprs() {
			*e = g.lift(*e)
		}
	}
	for _, arg := range s.level.direct {
		g.lift(arg)
	}
	s.input = s.filter(g.build(), having)
}

// term binds one term of GROUP BY, where a column of the input hides an alias of the same name.
func (g *grouping) term(term ast.Expr) *expr.Expr {
	if ref, ok := term.(*ast.ColumnRef); ok && ref.Table.Name == "" {
		if r, _ := g.find(ref); r != nil {
			return g.column(ref)
		}
	}
	listed := g.listed(term, "GROUP BY")
	if listed < 0 {
		return g.settle(g.in("GROUP BY", setCalls).operand(term))
	}
	e := g.outputs[listed].Expr
	if g.groupedBy.Index(e) < 0 {
		g.eachRef(e, g.checkKeyPart)
	}
	return e
}

func (g *grouping) checkKeyPart(ref *expr.Expr) {
	l, id, at := g.level, ref.Column.ID, g.positions[ref]
	switch {
	case id <= g.lastInput:
	case slices.ContainsFunc(l.aggregates, func(c plan.Call) bool { return c.Column.ID == id }):
		failf(at, sqlerr.GroupingError, "aggregate functions are not allowed in GROUP BY")
	case slices.ContainsFunc(l.groupings, func(c groupingCall) bool { return c.result.ID == id }):
		failf(at, sqlerr.GroupingError, "grouping operations are not allowed in GROUP BY")
	case slices.ContainsFunc(l.windows, func(w *boundWindow) bool { return w.gives(id) }):
		failf(at, sqlerr.WindowingError, "window functions are not allowed in GROUP BY")
	case l.setOf(ref) != nil:
		for _, arg := range l.setOf(ref).Args {
			g.eachRef(arg, g.checkKeyPart)
		}
	case g.waiting(ref) != nil:
		plan.VisitExprs(g.waiting(ref).join.Right, func(e **expr.Expr) { g.eachRef(*e, g.checkKeyPart) })
	}
}

// key makes e a group key, unless it is one, and returns its number.
func (g *grouping) key(e *expr.Expr) int {
	g.heed()
	i, added := g.groupedBy.Add(e)
	if added {
		g.node.Groups = append(g.node.Groups, g.newOutput(e.String(), e))
		checkListLength(i+1, "GROUP BY lists")
	}
	return i
}

func (g *grouping) lift(e *expr.Expr) *expr.Expr {
	if len(g.sets) == 1 && (e.Op == expr.Const || e.Op == expr.Param) {
		return e
	}
	g.heed()
	if i := g.groupedBy.Index(e); i >= 0 {
		return g.node.Groups[i].Column.Ref()
	}
	if e.Op != expr.Ref {
		return e.WithArgs(mapped(e.Args, g.lift))
	}
	if sub := g.waiting(e); sub != nil {
		g.liftSubquery(sub)
	} else if set := g.level.setOf(e); set != nil {
		return g.addSet(plan.SetCall{Func: set.Func, Args: mapped(set.Args, g.lift), Cols: g.fresh(set.Cols)}).Cols[e.Column.ID-set.Cols[0].ID].Ref()
	} else if g.isInput(e) {
		return g.dependent(e, `column "%s" must appear in the GROUP BY clause or be used in an aggregate function`)
	}
	return e
}

func (g *grouping) isInput(e *expr.Expr) bool {
	return e.Op == expr.Ref && g.lastOuter < e.Column.ID && e.Column.ID <= g.lastInput
}

func (g *grouping) liftSubquery(sub *subquery) {
	if sub.lifted {
		return
	}
	sub.lifted = true
	if test := sub.join.MarkTest; test != nil {
		sub.join.MarkTest = g.lift(test)
	}
	if firstAfter(sub.reads, g.lastOuter) != nil {
		plan.VisitExprs(sub.join.Right, func(e **expr.Expr) { *e = (*e).Rewrite(g.liftColumn) })
	}
}

// liftColumn is lift inside a subquery, where only columns match keys.
func (g *grouping) liftColumn(e *expr.Expr) *expr.Expr {
	if !g.isInput(e) {
		return e
	}
	if i := g.groupedBy.Index(e); i >= 0 {
		return g.node.Groups[i].Column.Ref()
	}
	return g.dependent(e, `subquery uses ungrouped column "%s" from outer query`)
}

// dependent lifts a column that is no key. That takes its table's key in every set: it then has one value in
// each group, so grouping by it changes nothing.
func (g *grouping) dependent(e *expr.Expr, complaint string) *expr.Expr {
	name := e.Column.Name
	if i := slices.IndexFunc(g.relations, func(r *relation) bool { return expr.Position(r.columns, e.Column.ID) >= 0 }); i >= 0 {
		r := g.relations[i]
		if r.key != nil && !slices.ContainsFunc(r.key, func(c expr.Column) bool { return !g.isInEverySet(c) }) {
			key := g.key(e)
			for i := range g.sets {
				g.sets[i] = append(slices.Clip(g.sets[i]), key)
			}
			g.repeat(len(g.sets)-1, g.positions[e])
			return g.node.Groups[key].Column.Ref()
		}
		name = strings.TrimPrefix(r.name+"."+r.columns[expr.Position(r.columns, e.Column.ID)].Name, ".")
	}
	failf(g.positions[e], sqlerr.GroupingError, complaint, name)
	return nil
}

func (g *grouping) isInEverySet(c expr.Column) bool {
	key := g.groupedBy.Index(c.Ref())
	return !slices.ContainsFunc(g.sets, func(set keySet) bool { return !set.has(key) })
}
