package simtest

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// A model is all that the database should show at one moment.
type model struct {
	round int // counts the changes
	now   time.Time

	// The main table.
	histories map[int]keyHistory // replaced, never changed
	retention time.Duration      // or 0
	held      time.Time          // its horizon when that last changed
	rollups   map[string]madeRollup
	follower  follower
	consumed  accounts

	definitions map[string]bool // as a sight has them, less those that follow from other fields
	otherRows   map[string]bool // of the other tables, each as "table|a|b"
	snapshots   map[string]*snapshot
}

// A snapshot is a named one.
type snapshot struct {
	model
	expires time.Time
	scan    *pausedScan // once one has begun
}

func newModel() model {
	return model{rollups: map[string]madeRollup{}, definitions: map[string]bool{}, otherRows: map[string]bool{}, snapshots: map[string]*snapshot{}}
}

func (m model) clone() model {
	m.rollups, m.definitions = maps.Clone(m.rollups), maps.Clone(m.definitions)
	m.otherRows, m.snapshots = maps.Clone(m.otherRows), maps.Clone(m.snapshots)
	return m
}

func laterOf(a, b time.Time) time.Time { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }

func (m model) horizon() time.Time {
	if m.retention == 0 {
		return m.held
	}
	return laterOf(m.held, m.now.Add(-m.retention))
}

// sales returns the live rows, and those that have expired since some round.
func (m model) sales(round int) (sales []sale) {
	for _, h := range m.histories {
		if h.live != nil {
			sales = append(sales, *h.live)
		}
		for _, e := range h.expired {
			if e.round >= round {
				sales = append(sales, e.sale)
			}
		}
	}
	return sales
}

func (m model) liveSales() []sale { return m.sales(m.round + 1) }

func (m model) hasDueRows() bool {
	return slices.ContainsFunc(m.liveSales(), func(s sale) bool { return s.isPast(m.horizon()) })
}

func (m model) snapshotNames() []string {
	names := slices.Sorted(maps.Keys(m.snapshots))
	return slices.DeleteFunc(names, func(name string) bool { return !m.snapshots[name].expires.After(m.now) })
}

// define adds or removes a definition.
func (m *model) define(definition string, exists bool) {
	if delete(m.definitions, definition); exists {
		m.definitions[definition] = true
	}
}

// allDefinitions is what a sight should have.
func (m model) allDefinitions() []string {
	all := slices.Collect(maps.Keys(m.definitions))
	if m.retention > 0 {
		all = append(all, fmt.Sprint("retention ", m.retention.Hours(), ":00:00"))
	}
	for name, made := range m.rollups {
		all = append(all, "rollup "+name+map[int]string{1: " 1 day", 3: " 3 days", 6: " 6 days"}[made.days])
	}
	for _, name := range m.snapshotNames() {
		all = append(all, "snapshot "+name+" "+showTime(m.snapshots[name].expires))
	}
	slices.Sort(all)
	return all
}

// A future is a model that has taken in some changes, but for their writes to the main table.
type future struct {
	model
	writes []saleWrite
}

func (f future) with(c *change) future {
	f.model, f.writes = f.clone(), slices.Concat(f.writes, c.writes)
	if c.effect != nil {
		c.effect(&f.model)
	}
	if c.truncates() { // which frees a horizon that was held
		f.held = time.Time{}
	}
	return f
}

// outcomes returns all that a key may have come to. The manual leaves open when a row that is due expires.
func (f future) outcomes(id int) []keyHistory {
	possible, at := []keyHistory{f.histories[id]}, commitTime{f.now, f.horizon()}
	mayExpire := func() {
		for _, h := range possible {
			if h.isDue(at.horizon) {
				possible = append(possible, h.expire(f.round))
			}
		}
	}
	mayExpire()
	for _, w := range f.writes {
		for i, h := range possible {
			possible[i] = w.apply(id, h, at)
		}
		mayExpire()
	}
	return possible
}
