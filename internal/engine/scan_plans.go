package engine

import (
	"sync"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/scan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sql/bind"
	"github.com/millrace-db/millrace/internal/sql/optimize"
	"github.com/millrace-db/millrace/internal/types"
)

// scanPlans are what a scan's chunks run. A snapshot's catalog never changes, so they serve all sessions for good.
type scanPlans struct {
	snapshot uint64
	needs    []catalog.Need // judged for each chunk, since a token is no credential
	rows     int64
	result   []Column // of a chunk
	windows  map[windowKind]plan.Node
}

type windowKind struct{ sliced, ordered bool }

// planScan trusts nothing in the definition, which anyone could have written.
func (x *execution) planScan(d scan.Definition) (_ *scanPlans, err error) {
	names := x.names(x.view.catalog())
	if names.Zone, err = datetime.SettingZone(d.Zone); err != nil {
		return nil, err
	}
	p := &scanPlans{snapshot: d.Snapshot, rows: d.Rows, windows: map[windowKind]plan.Node{}}
	names.Require = noting(&p.needs)
	for _, kind := range []windowKind{{false, false}, {false, true}, {true, false}, {true, true}} {
		node, _, err := bind.ScanWindow{
			Table: ast.Name{Schema: d.Schema, Name: d.Table}, Columns: d.Columns, Filter: d.Filter, Sliced: kind.sliced, Ordered: kind.ordered,
		}.Bind(names)
		if err != nil {
			return nil, err
		}
		if p.result == nil {
			for _, c := range node.Columns() {
				p.result = append(p.result, Column{c.Name, c.Type})
			}
			p.result = append(p.result, Column{scan.TokenColumn, types.Text.Type()})
		}
		if !x.db.opts.NoOptimizer {
			node, _ = optimize.Optimize(node, x.view)
		}
		p.windows[kind] = x.db.distribute(node)
	}
	return p, nil
}

// A scanCache keeps the plans of some scans. They hold no snapshot, and are made again at need.
type scanCache struct {
	mu    sync.RWMutex
	plans map[scan.ID]*scanPlans
}

const cachedScans = 256

func (c *scanCache) find(id scan.ID) *scanPlans {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.plans[id]
}

func (c *scanCache) keep(id scan.ID, plans *scanPlans) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.plans == nil || len(c.plans) == cachedScans { // the scans that go on soon come back
		c.plans = map[scan.ID]*scanPlans{}
	}
	c.plans[id] = plans
}

func (c *scanCache) forget(id scan.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.plans, id)
}
