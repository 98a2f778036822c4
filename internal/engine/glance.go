package engine

import (
	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/plan"
)

// A glance shows the optimizer the latest rows and a transaction's own, or those of the session's named snapshot. Unlike a
// read it does not count as the transaction's first query, and it takes no snapshot unless the optimizer asks for a table.
type glance struct{ tableSource }

// Share implements optimize.PartialSource.
func (g *glance) Share() float64 {
	if g.session.db.cluster == nil {
		return 1
	}
	return float64(len(g.look().shards)) / float64(len(g.session.db.ports))
}

// Parts implements plan.Source.
func (g *glance) Parts(table catalog.TableID) ([]plan.Part, error) {
	g.look()
	return g.tableSource.Parts(table)
}

func (g *glance) look() *view {
	s := g.session
	switch {
	case g.view != nil:
		return g.view
	case s.db.cluster != nil:
		g.view = s.db.glimpse()
		return g.view
	case s.current.snapshot != nil:
		if g.view, _ = s.readChosen(); g.view != nil { // if that fails, so will the statement
			return g.view
		}
	}
	if g.view = s.db.snapshot(); s.txn != nil {
		defer g.view.release()
		g.view = g.with(s.txn.overlays)
	}
	return g.view
}

// release is not left to the view, since a defer would then take that before it is there.
func (g *glance) release() { g.view.release() }
