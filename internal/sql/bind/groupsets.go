package bind

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

// A keySet is a grouping set: the numbers of its keys, in order. A plain GROUP BY has one.
type keySet []int

func (k keySet) has(key int) bool {
	_, found := slices.BinarySearch(k, key)
	return found
}

func unite(sets ...keySet) keySet {
	all := slices.Concat(sets...)
	slices.Sort(all)
	return slices.Compact(all)
}

// keySets returns every way of taking one set from each term of GROUP BY.
func (g *grouping) keySets(terms []ast.Expr, distinct bool) []keySet {
	checkListLength(len(terms), "GROUP BY lists")
	var common keySet
	sets := []keySet{nil}
	for _, term := range terms {
		if choices := g.choices(term); len(choices) == 1 {
			common = append(common, choices[0]...)
		} else {
			sets = g.product(sets, choices, term.At())
		}
	}
	sets = g.product(sets, []keySet{common}, 0)
	if !distinct {
		return sets
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(sets, func(set keySet) bool {
		written := fmt.Sprint(set)
		repeats := seen[written]
		seen[written] = true
		return repeats
	})
}

func (g *grouping) product(left, right []keySet, at int) (sets []keySet) {
	checkSetCount(len(left)*len(right), at)
	for _, a := range left {
		for _, b := range right {
			if sets != nil {
				g.repeat(len(a)+len(b), at)
			}
			sets = append(sets, unite(a, b))
		}
	}
	return sets
}

func checkSetCount(sets, at int) {
	if sets > maxGroupingSets {
		fail(at, tooComplex("too many grouping sets present (maximum %d)", maxGroupingSets))
	}
}

// choices returns the sets that one term stands for.
func (g *grouping) choices(term ast.Expr) []keySet {
	listed, ok := term.(*ast.GroupingSets)
	if !ok {
		return []keySet{g.keys(term)}
	}
	if listed.Kind == ast.Cube && len(listed.Items) > maxCubeItems {
		failf(term.At(), sqlerr.TooManyColumns, "CUBE is limited to %d elements", maxCubeItems)
	}
	var sets []keySet
	if listed.Kind != ast.Listed {
		sets = []keySet{nil}
	}
	for _, item := range listed.Items {
		switch listed.Kind {
		case ast.Listed:
			sets = append(sets, g.choices(item)...)
		case ast.Rollup:
			g.repeat(len(sets[0]), term.At())
			sets = slices.Insert(sets, 0, unite(sets[0], g.keys(item)))
		case ast.Cube:
			sets = g.product(sets, []keySet{g.keys(item), nil}, term.At())
		}
		checkSetCount(len(sets), term.At())
	}
	return sets
}

func (g *grouping) keys(term ast.Expr) keySet {
	if row, ok := term.(*ast.Row); ok {
		checkListLength(len(row.Args), "GROUP BY lists")
		return unite(mapped(row.Args, g.keys)...)
	}
	return keySet{g.key(g.term(term))}
}

// A groupingCall is GROUPING(args).
type groupingCall struct {
	result expr.Column
	args   []operand
}

func (s *scope) groupingCall(e *ast.Grouping) *expr.Expr {
	if len(e.Args) > maxGroupingArgs {
		failf(e.At(), sqlerr.TooManyArguments, "GROUPING must have fewer than %d arguments", maxGroupingArgs+1)
	}
	var args []operand
	owner := s.ownerOf(func() { args = s.in(inAggregate).operands(e.Args) })
	if owner.clause == inAggregate {
		failf(e.At(), sqlerr.GroupingError, "aggregate function calls cannot be nested")
	} else if owner.allows&aggregateCalls == 0 {
		failf(e.At(), sqlerr.GroupingError, "grouping operations are not allowed in %s", owner.clause)
	}
	l := owner.level
	i := slices.IndexFunc(l.groupings, func(other groupingCall) bool {
		return slices.EqualFunc(args, other.args, func(a, b operand) bool { return expr.Equal(a.Expr, b.Expr) })
	})
	if i < 0 {
		name := "GROUPING(" + strings.Join(mapped(args, operand.String), ", ") + ")"
		i, l.groupings = len(l.groupings), append(l.groupings, groupingCall{s.newColumn(name, types.Int4.Type()), args})
		checkListLength(i+1, "lists of aggregates")
	}
	return s.standIn(l.groupings[i].result, e)
}

func (g *grouping) keyOf(arg operand) int {
	key := g.groupedBy.Index(arg.Expr)
	if key < 0 {
		failf(arg.at(), sqlerr.GroupingError, "arguments to GROUPING must be grouping expressions of the associated query level")
	}
	return key
}

// build returns the groups of all sets, with the columns of node and then those of the GROUPING calls.
// The input is computed once, and each set has an Aggregate of its own over it.
func (g *grouping) build() plan.Node {
	if len(g.sets) == 1 && g.level.groupings == nil {
		return g.node
	}
	union := &plan.Union{Cols: g.node.Columns()}
	var asked [][]int
	for _, call := range g.level.groupings {
		union.Cols, asked = append(union.Cols, call.result), append(asked, mapped(call.args, g.keyOf))
	}

	with := &plan.With{ID: g.newShared(), Name: "grouping sets", Body: union}
	shared, size := g.sharedInput()
	with.Definition = shared
	for _, set := range g.sets {
		g.repeat(size+len(asked), 0)
		branch := g.branch(set, &plan.Shared{ID: with.ID, Name: with.Name, Cols: g.fresh(shared.Columns())}, shared.Columns())
		for _, keys := range asked {
			var absent int64
			for _, key := range keys {
				if absent <<= 1; !set.has(key) {
					absent++
				}
			}
			branch.Outputs = append(branch.Outputs, g.newOutput("grouping", expr.NewInt(types.Int4, absent)))
		}
		union.Branches = append(union.Branches, branch)
	}
	return with
}

// sharedInput computes the keys and passes on what the calls read. It also returns the size of one branch.
func (g *grouping) sharedInput() (shared *plan.Project, size int) {
	shared = &plan.Project{Input: g.node.Input}
	for _, key := range g.node.Groups {
		shared.Outputs = append(shared.Outputs, g.newOutput(key.Column.Name, key.Expr))
	}
	isRead := map[expr.ColumnID]bool{}
	for _, e := range (&plan.Aggregate{Calls: g.node.Calls}).Exprs() {
		size += (*e).Size()
		for _, column := range (*e).Columns() {
			isRead[column.ID] = true
		}
	}
	for _, column := range g.node.Input.Columns() {
		if isRead[column.ID] {
			shared.Outputs = append(shared.Outputs, plan.Output{Column: column, Expr: column.Ref()})
		}
	}
	return shared, size + len(g.node.Groups) + len(g.node.Calls)
}

// branch aggregates by one set. Its input has the original columns under other ids, and the keys come first.
func (g *grouping) branch(set keySet, input *plan.Shared, original []expr.Column) *plan.Project {
	node := &plan.Aggregate{Input: input}
	var outputs []plan.Output
	for i, key := range g.node.Groups {
		value := expr.NewNull(key.Column.Type)
		if set.has(i) {
			group := g.newOutput(key.Column.Name, input.Cols[i].Ref())
			node.Groups, value = append(node.Groups, group), group.Column.Ref()
		}
		outputs = append(outputs, g.newOutput(key.Column.Name, value))
	}
	for _, call := range g.node.Calls {
		call.Column, call.Args, call.Order = g.newColumn(call.Column.Name, call.Column.Type), slices.Clone(call.Args), slices.Clone(call.Order)
		node.Calls, outputs = append(node.Calls, call), append(outputs, g.newOutput(call.Column.Name, call.Column.Ref()))
	}
	renamed := map[expr.ColumnID]*expr.Expr{}
	for i, column := range original {
		renamed[column.ID] = input.Cols[i].Ref()
	}
	for _, e := range node.Exprs() {
		*e = (*e).Rewrite(func(part *expr.Expr) *expr.Expr { return cmp.Or(renamed[part.Column.ID], part) })
	}
	return &plan.Project{Input: node, Outputs: outputs}
}
