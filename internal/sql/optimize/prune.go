package optimize

import (
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
)

// pruneColumns removes the columns, calls and subqueries that nothing above them reads.
func pruneColumns(root plan.Node) plan.Node { return (&pruner{}).pruneAll(root) }

// pruneColumnsAndJoins also tells each join which columns end there. No rule may move a node afterwards.
func pruneColumnsAndJoins(root plan.Node) plan.Node { return (&pruner{final: true}).pruneAll(root) }

// A pruner relies on ids being unique in a statement: one set, which only grows, serves every node.
type pruner struct {
	needed uses
	final  bool
}

func (p *pruner) pruneAll(root plan.Node) plan.Node {
	result := pin(&root).Columns()
	p.needed = make(uses, len(result))
	p.need(result...)
	return p.prune(root)
}

func (p *pruner) need(columns ...expr.Column) {
	for _, c := range columns {
		p.needed[c.ID]++
	}
}

func (p *pruner) needKeys(keys []plan.SortKey) {
	for _, key := range keys {
		p.need(key.Column)
	}
}

func (p *pruner) prune(node plan.Node) plan.Node {
	switch n := node.(type) {
	case *plan.Scan:
		p.pruneScan(n)
	case *plan.ReadFiles:
		n.Cols = pick(n.Cols, p.wanted(n.Cols))
	case *plan.Values:
		wanted := p.wanted(n.Cols)
		for i, row := range n.Rows {
			n.Rows[i] = pick(row, wanted)
		}
		n.Cols = pick(n.Cols, wanted)
	case *plan.Project:
		n.Outputs = slices.DeleteFunc(n.Outputs, func(o plan.Output) bool { return !p.needed.has(o.Column) })
	case *plan.Aggregate:
		n.Calls = slices.DeleteFunc(n.Calls, func(c plan.Call) bool { return !slices.ContainsFunc(c.Columns(), p.needed.has) })
	case *plan.Sort:
		p.needKeys(n.Keys)
	case *plan.Window:
		if n.Calls = slices.DeleteFunc(n.Calls, func(c plan.WindowCall) bool { return !p.needed.has(c.Column) }); len(n.Calls) == 0 {
			return p.prune(n.Input)
		}
		p.needKeys(n.SortKeys())
	case *plan.Join:
		return p.pruneJoin(n)
	case *plan.Union:
		wanted := p.wanted(n.Cols)
		n.Cols = pick(n.Cols, wanted)
		for _, branch := range n.Inputs() {
			p.keepOnly(branch, wanted)
		}
	case *plan.With:
		return p.pruneWith(n)
	case *plan.Recursive:
		p.need(pin(&n.Base).Columns()...)
		p.need(pin(&n.Step).Columns()...)
	}
	p.needed.add(node.Exprs())
	for _, input := range node.Inputs() {
		*input = p.prune(*input)
	}
	return node
}

// wanted says for each position whether its column is needed.
func (p *pruner) wanted(columns []expr.Column) []bool {
	wanted := make([]bool, len(columns))
	for i, c := range columns {
		wanted[i] = p.needed.has(c)
	}
	return wanted
}

func pick[T any](items []T, wanted []bool) (picked []T) {
	for i, item := range items {
		if wanted[i] {
			picked = append(picked, item)
		}
	}
	return picked
}

// keepOnly makes a node give just the columns at the wanted positions.
func (p *pruner) keepOnly(node *plan.Node, wanted []bool) {
	project := pin(node)
	project.Outputs = pick(project.Outputs, wanted)
	p.need(project.Columns()...)
}

func (p *pruner) pruneScan(scan *plan.Scan) {
	all, filtered := scan.Scanned(), uses{}.add(scan.Exprs())
	scan.Read, scan.FilterOnly = all[:0], nil
	for _, c := range all {
		if p.needed.has(c.Column) {
			scan.Read = append(scan.Read, c)
		} else if filtered.has(c.Column) {
			scan.FilterOnly = append(scan.FilterOnly, c)
		}
	}
}

func (p *pruner) pruneJoin(n *plan.Join) plan.Node {
	if n.Kind == plan.Mark && !p.needed.has(n.Mark) || n.Kind == plan.Single && !slices.ContainsFunc(n.Right.Columns(), p.needed.has) {
		return p.prune(n.Left)
	}
	var output []expr.Column
	if p.final {
		output, _ = split(n.Columns(), p.needed.has)
	}
	p.needed.add(n.Exprs())
	n.Right = p.prune(n.Right) // first, since it may read the left side's columns
	n.Left = p.prune(n.Left)
	if p.final {
		_, unused := split(n.Columns(), setOf(output).has)
		for _, c := range unused {
			n.Unused = append(n.Unused, c.ID)
		}
	}
	return n
}

func (p *pruner) pruneWith(n *plan.With) plan.Node {
	n.Body = p.prune(n.Body)
	readers, _ := plan.Readers(n.ID, &n.Body)
	if len(readers) == 0 {
		return n.Body
	}
	wanted := make([]bool, len(n.Definition.Columns()))
	for _, reader := range readers {
		for i, c := range (*reader).Columns() {
			wanted[i] = wanted[i] || p.needed.has(c)
		}
	}
	for _, reader := range readers {
		shared := (*reader).(*plan.Shared)
		shared.Cols = pick(shared.Cols, wanted)
	}
	p.keepOnly(&n.Definition, wanted)
	n.Definition = p.prune(n.Definition)
	return n
}
