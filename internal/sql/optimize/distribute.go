package optimize

import (
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/types"
)

// Distribute returns a copy of a plan, optimized or not, that reads stored tables only under a Gather, and leaves to
// the sites all that they can do alone.
func Distribute(root plan.Node) plan.Node {
	if !plan.Any(root, isStoredScan) {
		return root
	}
	root = everywhere(raiseWith)(plan.Copy(root))
	d := &distributor{ids: idsAfter(root), sides: map[*plan.Broadcast]plan.Node{}}
	return d.whole(root)
}

func isStoredScan(node plan.Node) bool {
	scan, ok := node.(*plan.Scan)
	return ok && !scan.Table.IsVirtual()
}

// raiseWith moves a With out from under a node that the sites could otherwise run.
func raiseWith(node plan.Node) plan.Node {
	switch node.(type) {
	case *plan.Filter, *plan.Project, *plan.Aggregate, *plan.Sort, *plan.Limit:
		input := node.Inputs()[0]
		if with, ok := (*input).(*plan.With); ok {
			*input = with.Body
			with.Body = raiseWith(node)
			return with
		}
	}
	return node
}

type distributor struct {
	ids   *idSource
	sides map[*plan.Broadcast]plan.Node // until a Gather takes them
}

// whole returns a tree that gives all of a node's rows on the asking node.
func (d *distributor) whole(node plan.Node) plan.Node { return d.collect(d.place(node)) }

func (d *distributor) collect(node plan.Node, atSites bool) plan.Node {
	if atSites {
		return d.gather(node)
	}
	return node
}

// place rewrites a tree from its scans up. If it reports atSites, the tree still lacks its Gather: each site can run it,
// and their rows together are those of the node.
func (d *distributor) place(node plan.Node) (_ plan.Node, atSites bool) {
	switch n := node.(type) {
	case *plan.Gather:
		return n, false
	case *plan.Scan:
		return d.placeScan(n)
	case *plan.Filter, *plan.Project, *plan.Expand:
		input := n.Inputs()[0]
		if *input, atSites = d.place(*input); atSites && !canTravel(n) {
			*input, atSites = d.gather(*input), false
		}
		return n, atSites
	case *plan.Aggregate:
		return d.placeAggregate(n)
	case *plan.Window:
		return d.placeWindow(n)
	case *plan.Limit:
		return d.placeLimit(n), false
	case *plan.Join:
		return d.placeJoin(n)
	case *plan.Union:
		return d.placeUnion(n)
	}
	for _, input := range node.Inputs() {
		*input = d.whole(*input)
	}
	return node, false
}

// gather puts a Gather over a tree that runs at the sites. A union on top gets one for each branch, which keeps their order.
func (d *distributor) gather(node plan.Node) plan.Node {
	if endsInUnion(node) {
		for _, input := range node.Inputs() {
			*input = d.gather(*input)
		}
		return node
	}
	gather := &plan.Gather{Input: node}
	plan.Visit(node, func(below plan.Node) {
		if b, ok := below.(*plan.Broadcast); ok {
			b.Number, gather.Broadcasts = len(gather.Broadcasts), append(gather.Broadcasts, d.sides[b])
		}
		for _, e := range below.Exprs() {
			*e = d.ids.give(*e, &gather.Given)
		}
	})
	return gather
}

func endsInUnion(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Filter, *plan.Project, *plan.Expand:
		return endsInUnion(*n.Inputs()[0])
	case *plan.Union:
		return !n.PerShard
	}
	return false
}

// placeScan leaves the filters that cannot travel to the asking node.
func (d *distributor) placeScan(n *plan.Scan) (_ plan.Node, atSites bool) {
	if !isStoredScan(n) {
		return n, false
	}
	sent, kept := split(n.Filters, travels)
	if kept == nil {
		return n, true
	}
	outputs, condition := plan.Passing(n.Columns()), expr.AllOf(kept)
	read := setOf(condition.Columns())
	added, filterOnly := split(n.FilterOnly, func(c plan.ScanColumn) bool { return read.has(c.Column) })
	n.Filters, n.Read, n.FilterOnly = sent, append(n.Read, added...), filterOnly
	return &plan.Project{Input: &plan.Filter{Input: d.gather(n), Condition: condition}, Outputs: outputs}, false
}

// placeLimit has each site give only the rows that could be among the first.
func (d *distributor) placeLimit(n *plan.Limit) plan.Node {
	input := &n.Input
	sort, sorted := n.Input.(*plan.Sort)
	if sorted {
		input = &sort.Input
	}
	rows, atSites := d.place(*input)
	if atSites && n.Count != nil && canTravel(n) && !anyExpr(n, (*expr.Expr).IsVolatile) {
		if sorted {
			rows = &plan.Sort{Input: rows, Keys: sort.Keys}
		}
		rows = &plan.Limit{Input: rows, Count: n.Count, Offset: n.Offset, KeepsOffset: true}
	}
	*input = d.collect(rows, atSites)
	return n
}

// placeWindow runs a window at the sites if each has whole partitions. Otherwise they drop the rows that their own
// already push out of the wanted places.
func (d *distributor) placeWindow(n *plan.Window) (_ plan.Node, atSites bool) {
	if n.Input, atSites = d.place(n.Input); !atSites {
		return n, false
	}
	if canTravel(n) && fixesShard(n.Input, expr.Refs(n.Partition)) {
		return n, true
	}
	if i := slices.IndexFunc(n.Calls, func(c plan.WindowCall) bool { return c.AtMost != nil }); i >= 0 && canTravel(n) {
		call := n.Calls[i]
		call.Column = d.ids.column(call.Column.Name, call.Column.Type)
		ranked := &plan.Window{Input: n.Input, Partition: n.Partition, Order: n.Order, Calls: []plan.WindowCall{call}}
		first := &plan.Filter{Input: ranked, Condition: expr.NewPredicate(expr.Le, call.Column.Ref(), call.AtMost)}
		n.Input = &plan.Project{Input: first, Outputs: plan.Passing(n.Input.Columns())}
	}
	n.Input = d.gather(n.Input)
	return n, false
}

// placeJoin runs a join at the sites of its left side, unless the fate of a right row depends on all of them.
func (d *distributor) placeJoin(n *plan.Join) (_ plan.Node, atSites bool) {
	n.Left, atSites = d.place(n.Left)
	if n.Lateral {
		if atSites && canTravel(n) && !plan.Any(n.Right, needsMoreThanOuterRow) {
			return n, true
		}
		n.Left, n.Right = d.collect(n.Left, atSites), d.whole(n.Right)
		return n, false
	}
	right, rightAtSites := d.place(n.Right)
	if rightAtSites && !n.Kind.OutputsRight() {
		right = withoutRepeats(right, n)
	}
	n.Right = d.collect(right, rightAtSites)
	if atSites && !n.Kind.KeepsRight() && canTravel(n) {
		b := &plan.Broadcast{Cols: n.Right.Columns()}
		d.sides[b], n.Right = n.Right, b
		return n, true
	}
	if atSites && !n.Kind.OutputsLeft() {
		n.Left = withoutRepeats(n.Left, n)
	}
	n.Left = d.collect(n.Left, atSites)
	return n, false
}

func needsMoreThanOuterRow(node plan.Node) bool {
	switch node.(type) {
	case *plan.Scan, *plan.Shared, *plan.ReadFiles, *plan.SystemCall:
		return true
	}
	return !canTravel(node)
}

// withoutRepeats has each site send a row once, for the side of a join that is only asked whether it has a match.
func withoutRepeats(side plan.Node, join *plan.Join) plan.Node {
	columns := plan.Passing(side.Columns())
	switch {
	case join.Condition != nil || anyExpr(join, (*expr.Expr).IsVolatile):
		return side
	case len(columns) == 0:
		return &plan.Limit{Input: side, Count: expr.NewInt(types.Int8, 1), KeepsOffset: true}
	case fixesShard(side, plan.ExprsOf(columns)), slices.ContainsFunc(columns, func(o plan.Output) bool { return !equalMeansSame(o.Column.Type) }):
		return side
	}
	return &plan.Aggregate{Input: side, Groups: columns}
}

// placeUnion runs a union at the sites if all of its branches can run there.
func (d *distributor) placeUnion(n *plan.Union) (_ plan.Node, atSites bool) {
	if n.PerShard = n.PerShard && !plan.Any(n, isForeignToLedger); n.PerShard {
		return n, true
	}
	placed := make([]bool, len(n.Branches))
	for i, branch := range n.Branches {
		n.Branches[i], placed[i] = d.place(branch)
	}
	if len(placed) > 0 && !slices.Contains(placed, false) {
		return n, true
	}
	for i, branch := range n.Branches {
		n.Branches[i] = d.collect(branch, placed[i])
	}
	return n, false
}

// isForeignToLedger reports whether a rewrite has put a node into the read of a roll-up that a site cannot run alone.
func isForeignToLedger(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Scan, *plan.Filter, *plan.Project, *plan.Expand, *plan.Aggregate, *plan.Union:
		return !canTravel(n)
	case *plan.Join:
		return !n.Fixed || n.Lateral || !canTravel(n)
	}
	return true
}

// fixesShard reports whether rows of a tree at the sites come from one shard if they agree on some values.
func fixesShard(node plan.Node, values []*expr.Expr) bool {
	var scan *plan.Scan
	known := map[catalog.ColumnID]bool{}
	for _, e := range values {
		if from, stored := storedBehind(node, e); from != nil {
			scan, known[stored] = from, true
		}
	}
	if scan == nil || scan.PlacedBy == nil {
		return false
	}
	return known[catalog.DigestColumn] || known[catalog.PartitionColumn] ||
		!slices.ContainsFunc(scan.PlacedBy, func(id catalog.ColumnID) bool { return !known[id] })
}

// storedBehind returns the column that e repeats of the one scan which feeds a tree at the sites. The scan is nil if there is none.
func storedBehind(node plan.Node, e *expr.Expr) (*plan.Scan, catalog.ColumnID) {
	if e == nil || e.Bare().Op != expr.Ref {
		return nil, 0
	}
	switch id := e.Bare().Column.ID; n := node.(type) {
	case *plan.Scan:
		if i := expr.Position(n.Columns(), id); i >= 0 {
			return n, n.Read[i].Stored
		}
	case *plan.Project:
		return storedBehind(n.Input, define(n.Outputs)[id])
	case *plan.Aggregate:
		return storedBehind(n.Input, define(n.Groups)[id])
	case *plan.Filter, *plan.Expand, *plan.Window, *plan.Join:
		return storedBehind(*n.Inputs()[0], e)
	}
	return nil, 0
}
