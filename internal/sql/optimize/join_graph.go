package optimize

import (
	"iter"
	"math"
	"math/bits"
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/types"
)

// A relationSet has a bit for each relation of a joinGraph.
type relationSet uint64

const maxRelations = 64

func (s relationSet) within(other relationSet) bool { return s&^other == 0 }

func (s relationSet) isOne() bool { return bits.OnesCount64(uint64(s)) == 1 }

func (s relationSet) first() int { return bits.TrailingZeros64(uint64(s)) }

func (s relationSet) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := s; rest != 0 && yield(rest.first()); rest &= rest - 1 {
		}
	}
}

// A joinGraph is a tree of joins taken apart, to be put together in another order.
type joinGraph struct {
	*planner
	relations  []*relation
	predicates []predicate
	classes    []class
	overlaps   []predicate // no terms: they correct the selectivity of compound keys
	owners     map[expr.ColumnID]relationSet

	// While the classes are found.
	members expr.Set
	homes   []int // the position of each member's class
}

// A relation is an input of the joins.
type relation struct {
	node plan.Node
	estimate
	neighbors relationSet // those that share a predicate or a class with it

	// The right side of a join that is not inner stays with that join, which can go anywhere above what it needs.
	join   *plan.Join
	needs  relationSet
	growth float64
	keys   [][2]member // the join's equalities, left side first
}

// A predicate is a term that applies as soon as the relations that it needs have met.
type predicate struct {
	term        *expr.Expr
	needs       relationSet
	selectivity float64
}

// A class is expressions of different relations that must all be equal. Any two of them can be a key.
type class struct {
	members   []member
	relations relationSet
}

type member struct {
	expr       *expr.Expr
	relations  relationSet
	distinct   float64
	filterable bool // a join filter on it reaches a scan
}

// canMove reports whether a join may change places with others. A Single join with a condition stays, for it
// would fail on rows that other joins were to remove.
func canMove(n *plan.Join) bool {
	return !n.Lateral && !n.Fixed && n.Kind != plan.Full && (n.Kind != plan.Single || n.Condition == nil) && !anyExpr(n, (*expr.Expr).IsVolatile)
}

// movableJoin returns the join that node is, but for filters and choices of columns; or nil.
func movableJoin(node plan.Node) (join *plan.Join, terms []*expr.Expr) {
	switch n := node.(type) {
	case *plan.Join:
		if canMove(n) {
			return n, nil
		}
	case *plan.Filter:
		if !n.Condition.IsVolatile() {
			join, terms = movableJoin(n.Input)
			return join, append(terms, expr.Conjuncts(n.Condition)...)
		}
	case *plan.Project:
		if !slices.ContainsFunc(n.Outputs, func(o plan.Output) bool { return o.Expr.Op != expr.Ref || o.Expr.Column.ID != o.Column.ID }) {
			return movableJoin(n.Input)
		}
	}
	return nil, nil
}

func (p *planner) newJoinGraph(root *plan.Join) *joinGraph {
	g := &joinGraph{planner: p, owners: map[expr.ColumnID]relationSet{}}
	room := maxRelations - 1
	for _, term := range g.collect(root, &room) {
		g.addTerm(term)
	}
	g.classes = slices.DeleteFunc(g.classes, func(c class) bool { return c.members == nil })
	for i := range g.classes {
		g.finishClass(&g.classes[i])
	}
	g.findOverlaps()
	return g
}

// collect adds the relations below node, while there is room for more joins, and returns the terms among them.
func (g *joinGraph) collect(node plan.Node, room *int) []*expr.Expr {
	n, above := movableJoin(node)
	if n == nil || *room == 0 {
		g.addRelation(node)
		return nil
	}
	*room--
	terms := g.collect(n.Left, room)
	if n.Kind == plan.Inner {
		return slices.Concat(terms, g.collect(n.Right, room), expr.Conjuncts(n.Condition), above)
	}
	g.addDependent(n)
	return append(terms, above...)
}

func (g *joinGraph) addRelation(node plan.Node) (*relation, relationSet) {
	r, self := &relation{}, relationSet(1)<<len(g.relations)
	r.node, r.estimate = g.plan(node)
	for _, c := range r.node.Columns() {
		g.owners[c.ID] = self
	}
	g.relations = append(g.relations, r)
	return r, self
}

func (g *joinGraph) addDependent(n *plan.Join) {
	r, self := g.addRelation(n.Right)
	if n.Right = r.node; n.Kind == plan.Mark {
		g.owners[n.Mark.ID] = self
	}
	r.join, r.growth = n, g.growth(n, r.estimate)
	for _, e := range n.Exprs() {
		r.needs |= g.readBy(*e) &^ self
	}
	left, right := columnsOf(n.Left), columnsOf(n.Right)
	for _, term := range append(expr.Conjuncts(n.Condition), expr.Conjuncts(n.MarkTest)...) {
		if key, ok := asKey(term, left, right); ok {
			r.keys = append(r.keys, [2]member{g.member(key.Left), g.member(key.Right)})
		}
	}
}

func (g *joinGraph) readBy(e *expr.Expr) (s relationSet) {
	for _, c := range e.Columns() {
		s |= g.owners[c.ID]
	}
	return s
}

// isFree reports whether s is one relation, which any inner join may take.
func (g *joinGraph) isFree(s relationSet) bool {
	return s.isOne() && g.relations[s.first()].join == nil
}

func (g *joinGraph) member(e *expr.Expr) member {
	return member{e, g.readBy(e), g.distinct(e), g.spreadOf(e, 0).scanned && e.Type.Class() == types.IntClass}
}

func (g *joinGraph) addTerm(term *expr.Expr) {
	needs := max(g.readBy(term), 1) // a constant may as well filter the first relation
	switch {
	case g.isFree(needs):
		r := g.relations[needs.first()]
		r.node, r.rows = filtered(r.node, []*expr.Expr{term}), r.rows*g.selectivity(term)
	case term.Op == expr.Eq && g.isFree(g.readBy(term.Args[0])) && g.isFree(g.readBy(term.Args[1])):
		if a, b := g.classOf(term.Args[0]), g.classOf(term.Args[1]); a != b {
			g.mergeClasses(min(a, b), max(a, b))
		}
	default:
		g.predicates = append(g.predicates, predicate{term, needs, g.selectivity(term)})
		g.connect(needs)
	}
}

// classOf returns the position of an expression's class, which it adds if need be.
func (g *joinGraph) classOf(e *expr.Expr) int {
	i, added := g.members.Add(e)
	if added {
		g.homes = append(g.homes, len(g.classes))
		g.classes = append(g.classes, class{members: []member{g.member(e)}})
	}
	return g.homes[i]
}

// mergeClasses leaves the second one empty.
func (g *joinGraph) mergeClasses(into, from int) {
	for _, m := range g.classes[from].members {
		g.homes[g.members.Index(m.expr)] = into
	}
	g.classes[into].members = append(g.classes[into].members, g.classes[from].members...)
	g.classes[from].members = nil
}

// finishClass leaves one member for each relation, and has the relation compare its others itself.
func (g *joinGraph) finishClass(c *class) {
	members := c.members
	c.members = nil
	for _, m := range members {
		if m.relations.within(c.relations) {
			g.addTerm(expr.NewPredicate(expr.Eq, c.in(m.relations).expr, m.expr))
		} else {
			c.members, c.relations = append(c.members, m), c.relations|m.relations
		}
	}
	g.connect(c.relations)
}

// in returns a member that belongs to one of the relations.
func (c *class) in(s relationSet) member {
	return c.members[slices.IndexFunc(c.members, func(m member) bool { return m.relations.within(s) })]
}

func (g *joinGraph) connect(s relationSet) {
	for i := range s.all() {
		g.relations[i].neighbors |= s
	}
}

// findOverlaps looks for relations that are joined on several columns. Those are likely to be the key of the
// smaller one, with no more combinations than it has rows.
func (g *joinGraph) findOverlaps() {
	for i, a := range g.relations {
		for j, b := range g.relations[:i] {
			pair, independent, strongest := relationSet(1)<<i|1<<j, 1.0, 1.0
			for _, c := range g.classes {
				if pair.within(c.relations) {
					distinct := max(c.in(1<<i).distinct, c.in(1<<j).distinct)
					independent, strongest = min(independent*distinct, maxRows), max(strongest, distinct)
				}
			}
			if likely := max(strongest, min(a.unfiltered, b.unfiltered)); independent > likely {
				g.overlaps = append(g.overlaps, predicate{needs: pair, selectivity: independent / likely})
				break
			}
		}
	}
}

// maxRows keeps estimates and their products finite.
const maxRows = 1e100

// rows estimates the join of some relations. It does not depend on their order.
func (g *joinGraph) rows(s relationSet) float64 {
	var sum float64 // of logarithms
	for i := range s.all() {
		if r := g.relations[i]; r.join == nil {
			sum += math.Log(max(r.rows, 1))
		} else {
			sum += math.Log(r.growth)
		}
	}
	for _, c := range g.classes {
		fewest := maxRows
		for _, m := range c.members {
			if m.relations.within(s) {
				sum, fewest = sum-math.Log(m.distinct), min(fewest, m.distinct)
			}
		}
		if c.relations&s != 0 {
			sum += math.Log(fewest)
		}
	}
	for _, list := range [][]predicate{g.predicates, g.overlaps} {
		for _, p := range list {
			if p.needs.within(s) {
				sum += math.Log(p.selectivity)
			}
		}
	}
	return min(max(math.Exp(sum), 1), maxRows)
}
