package optimize

import (
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
)

// A planner chooses the order, the sides and the keys of joins.
type planner struct {
	estimator
	ids *idSource
}

func newPlanner(ids *idSource, stats *statistics) *planner {
	return &planner{estimator{stats, map[expr.ColumnID]spread{}, map[plan.SharedID]sharedEstimate{}}, ids}
}

func orderJoins(ids *idSource, stats *statistics) rule {
	return func(root plan.Node) plan.Node {
		root, _ = newPlanner(ids, stats).plan(root)
		return root
	}
}

func (p *planner) plan(node plan.Node) (plan.Node, estimate) {
	join, isJoin := node.(*plan.Join)
	if isJoin && canMove(join) {
		g := p.newJoinGraph(join)
		best := g.search()
		return g.assemble(best), estimate{rows: best.rows, unfiltered: best.rows, work: best.streamed, streamed: best.left.rows, held: best.right.rows}
	}
	inputs := make([]estimate, len(node.Inputs()))
	for i, input := range node.Inputs() {
		*input, inputs[i] = p.plan(*input)
		if with, ok := node.(*plan.With); ok && i == 0 {
			p.shared[with.ID] = sharedEstimate{inputs[0].rows, with.Definition.Columns()}
		}
	}
	if !isJoin {
		estimate := p.estimate(node, inputs)
		if n, ok := node.(*plan.Aggregate); ok {
			p.aggregateBelowJoin(n, inputs[0])
		}
		return node, estimate
	}
	left, right := inputs[0], inputs[1]
	rows := min(left.rows*p.growth(join, right), maxRows)
	if join.Kind == plan.Full {
		if rows = max(rows, right.rows); right.rows > left.rows {
			flip(join)
		}
	}
	return p.finishJoin(join, left.rows, right.rows), estimate{rows: rows, unfiltered: rows, work: left.work + left.rows}
}

// maxExhaustive is the most relations for which every order is weighed. That takes 3^n steps.
const maxExhaustive = 10

func (g *joinGraph) search() *joinTree {
	if len(g.relations) > maxExhaustive {
		return g.searchGreedily()
	}
	if best := g.searchAll(false); best != nil {
		return best
	}
	return g.searchAll(true)
}

// searchAll finds the cheapest tree for every set of relations from those of its subsets. It returns nil if
// all of them cannot be joined without a cross product, unless that is allowed.
func (g *joinGraph) searchAll(cross bool) *joinTree {
	best := make([]*joinTree, 1<<len(g.relations))
	for s := relationSet(1); int(s) < len(best); s++ {
		if s.isOne() {
			best[s] = g.leaf(s.first())
			continue
		}
		rows := 0.0
		for left := (s - 1) & s; left != 0; left = (left - 1) & s {
			a, b := best[s&^left], best[left]
			if a == nil || b == nil || !g.canJoin(a, b, cross) {
				continue
			}
			if rows == 0 {
				rows = g.rows(s)
			}
			if tree := g.join(a, b, rows); best[s] == nil {
				best[s] = new(tree)
			} else if tree.cost() < best[s].cost() {
				*best[s] = tree
			}
		}
	}
	return best[len(best)-1]
}

// searchGreedily keeps joining the two trees that give the fewest rows.
func (g *joinGraph) searchGreedily() *joinTree {
	trees := make([]*joinTree, len(g.relations))
	for i := range trees {
		trees[i] = g.leaf(i)
	}
	for len(trees) > 1 {
		best := g.smallestJoin(trees, false)
		if best == nil {
			best = g.smallestJoin(trees, true)
		}
		trees = append(slices.DeleteFunc(trees, func(t *joinTree) bool { return t == best.left || t == best.right }), best)
	}
	return trees[0]
}

func (g *joinGraph) smallestJoin(trees []*joinTree, cross bool) (best *joinTree) {
	for _, a := range trees {
		for _, b := range trees {
			if a == b || !g.canJoin(a, b, cross) {
				continue
			}
			rows := g.rows(a.relations | b.relations)
			if best != nil && rows > best.rows {
				continue
			}
			if tree := g.join(a, b, rows); best == nil || rows < best.rows || tree.cost() < best.cost() {
				best = new(tree)
			}
		}
	}
	return best
}

// canJoin reports whether a join may stream left past right.
func (g *joinGraph) canJoin(left, right *joinTree, cross bool) bool {
	switch {
	case left.pending != nil:
		_, flips := mirrored[left.pending.join.Kind]
		return flips && right.pending == nil && left.pending.needs.within(right.relations)
	case right.pending != nil:
		return right.pending.needs.within(left.relations)
	case cross:
		return true
	case left.neighbors&right.relations == 0:
		return false
	}
	return slices.ContainsFunc(g.classes, func(c class) bool { return c.links(left, right) }) ||
		slices.ContainsFunc(g.predicates, func(p predicate) bool { return p.appliesAt(left, right) })
}

func (c *class) links(left, right *joinTree) bool {
	return c.relations&left.relations != 0 && c.relations&right.relations != 0
}

// key returns the members to compare. The left one is the driver's if possible, where a join filter saves most.
func (c *class) key(left, right *joinTree) [2]member {
	if left.driver.within(c.relations) {
		return [2]member{c.in(left.driver), c.in(right.relations)}
	}
	return [2]member{c.in(left.relations), c.in(right.relations)}
}

// appliesAt reports whether the join of two trees is the first place where p can be tested.
func (p predicate) appliesAt(left, right *joinTree) bool {
	applied := func(t *joinTree) bool { return t.pending == nil && p.needs.within(t.relations) }
	return p.needs.within(left.relations|right.relations) && !applied(left) && !applied(right)
}

// assemble turns a tree into nodes.
func (g *joinGraph) assemble(t *joinTree) plan.Node {
	if t.left == nil {
		return g.relations[t.relations.first()].node
	}
	var terms []*expr.Expr
	for _, c := range g.classes {
		if c.links(t.left, t.right) {
			key := c.key(t.left, t.right)
			terms = append(terms, expr.NewPredicate(expr.Eq, key[0].expr, key[1].expr))
		}
	}
	for _, p := range g.predicates {
		if p.appliesAt(t.left, t.right) {
			terms = append(terms, p.term)
		}
	}
	var n *plan.Join
	switch {
	case t.left.pending != nil:
		n = t.left.pending.join
		n.Kind = mirrored[n.Kind]
	case t.right.pending != nil:
		n = t.right.pending.join
	default:
		n, terms = &plan.Join{Condition: expr.AllOf(terms)}, nil
	}
	n.Left, n.Right = g.assemble(t.left), g.assemble(t.right)
	return filtered(g.finishJoin(n, t.left.rows, t.right.rows), terms)
}

// A Single or Mark join cannot swap its sides. Its right one is restricted if it is at least this large,
// and this many times larger than the left.
const (
	restrictedRows  = 10_000
	restrictedRatio = 16
)

// finishJoin gives a join its keys. If it must hold a right side that is much larger than its left, that
// side is first cut down to the left's keys by a semi join, whose filter also reaches the scan.
func (p *planner) finishJoin(n *plan.Join, leftRows, rightRows float64) plan.Node {
	extractKeys(n)
	if _, flips := mirrored[n.Kind]; flips || n.Lateral || n.Keys == nil || rightRows < max(restrictedRows, restrictedRatio*leftRows) {
		return n
	}
	with, left := p.ids.share(n.Left, "outer rows")
	again, renamed := p.ids.readAgain(left)
	semi := &plan.Join{Kind: plan.Semi, Left: n.Right, Right: again}
	for _, key := range n.Keys {
		semi.Keys = append(semi.Keys, plan.JoinKey{Left: key.Right, Right: renamed.inline(key.Left), NullsMatch: key.NullsMatch})
	}
	n.Left, n.Right, with.Body = left, semi, n
	return with
}
