package optimize

import "github.com/millrace-db/millrace/internal/plan"

// Costs are for one row, and relative to a look-up in a hash table that fits in the cache.
const (
	readCost   = 0.25 // of one column in a scan
	pairCost   = 1    // of finding and passing on a match
	buildCost  = 4    // of entering a hash table
	holdCost   = 1    // of one column kept there
	sortCost   = 10
	missCost   = 3 // of a look-up in a table beyond the cache
	cachedRows = 100_000
)

func lookUpCost(entries float64) float64 { return 1 + (missCost-1)*entries/(entries+cachedRows) }

// A joinTree is one way to join some of a graph's relations.
type joinTree struct {
	left, right          *joinTree // nil for a single relation
	relations, neighbors relationSet
	pending              *relation // a single relation that waits for a join of its own

	rows, columns float64
	// The driver is the leftmost relation, whose rows stream through all the joins. A join filter on it
	// saves a part of the streamed cost, and none of the fixed one.
	driver          relationSet
	streamed, fixed float64
}

func (t *joinTree) cost() float64 { return t.streamed + t.fixed }

func (g *joinGraph) leaf(i int) *joinTree {
	r := g.relations[i]
	t := &joinTree{
		relations: 1 << i, neighbors: r.neighbors, driver: 1 << i,
		rows: max(r.rows, 1), columns: float64(len(r.node.Columns())), streamed: r.work,
	}
	if r.join != nil {
		t.pending = r
	}
	return t
}

// join weighs streaming left past a hash table of right, which gives the stated number of rows.
func (g *joinGraph) join(left, right *joinTree, rows float64) joinTree {
	keyed, kind := false, plan.Inner
	probed, driven := 1.0, 1.0 // what join filters leave of the left side's rows, and of its driver's
	weigh := func(probe, build member) {
		if keyed = true; probe.filterable && kind.DropsLoneLeft() {
			passed := min(right.rows, build.distinct) / probe.distinct
			if probed = min(probed, passed); probe.relations == left.driver {
				driven = min(driven, passed)
			}
		}
	}
	switch {
	case left.pending != nil:
		kind = mirrored[left.pending.join.Kind]
		for _, key := range left.pending.keys {
			weigh(key[1], key[0])
		}
	case right.pending != nil:
		kind = right.pending.join.Kind
		for _, key := range right.pending.keys {
			weigh(key[0], key[1])
		}
	default:
		for _, c := range g.classes {
			if c.links(left, right) {
				key := c.key(left, right)
				weigh(key[0], key[1])
			}
		}
		for _, p := range g.predicates {
			if !keyed && p.appliesAt(left, right) {
				_, keyed = asEquality(p.term)
			}
		}
	}
	pairs := rows
	if !keyed {
		pairs = left.rows * right.rows
	}
	return joinTree{
		left: left, right: right, relations: left.relations | right.relations, neighbors: left.neighbors | right.neighbors,
		rows: rows, columns: left.columns + right.columns, driver: left.driver,
		streamed: left.streamed*driven + left.rows*probed*lookUpCost(right.rows) + pairs*pairCost,
		fixed:    left.fixed + right.cost() + right.rows*(buildCost+right.columns*holdCost),
	}
}
