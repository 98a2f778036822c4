package exec

import "github.com/millrace-db/millrace/internal/plan"

// A nodeReport is one site's figures for a node of a fragment.
type nodeReport struct {
	Ran                   bool
	Rows, Spent, Examined int64
	CountsBlocks          bool
	Blocks, AllBlocks     int64
	Notes                 []reportedNote
}

type reportedNote struct{ Format, Text string }

// report returns the figures of a tree, in the order of plan.Visit.
func (p *Profile) report(root plan.Node) (all []nodeReport) {
	if p == nil {
		return nil
	}
	plan.Visit(root, func(node plan.Node) {
		var own nodeReport
		if found, ok := p.nodes.Load(node); ok {
			f := found.(*figures)
			own = nodeReport{true, f.rows.Load(), f.spent.Load(), f.examined.Load(), f.countsBlocks.Load(), f.blocks.Load(), f.allBlocks.Load(), nil}
			for format, text := range f.notes.Range {
				own.Notes = append(own.Notes, reportedNote{format.(string), text.(string)})
			}
		}
		all = append(all, own)
	})
	return all
}

// add counts in what a site has reported of a tree.
func (p *Profile) add(root plan.Node, report []nodeReport) {
	if p == nil {
		return
	}
	plan.Visit(root, func(node plan.Node) {
		if len(report) == 0 {
			return
		}
		own := report[0]
		if report = report[1:]; !own.Ran {
			return
		}
		f := p.of(node)
		f.rows.Add(own.Rows)
		f.spent.Add(own.Spent)
		f.examined.Add(own.Examined)
		f.countsBlocks.CompareAndSwap(false, own.CountsBlocks)
		f.blocks.Add(own.Blocks)
		f.allBlocks.Add(own.AllBlocks)
		for _, note := range own.Notes {
			f.notes.Store(note.Format, note.Text)
		}
	})
}

// noteSites says how many sites a Gather asks.
func (p *Profile) noteSites(node *plan.Gather, sites int) {
	if p != nil {
		p.of(node).sites.Store(int64(sites))
	}
}

// countBytes counts what a Gather has received from another node.
func (p *Profile) countBytes(node *plan.Gather, bytes int) {
	if p != nil {
		p.of(node).bytes.Add(int64(bytes))
	}
}
