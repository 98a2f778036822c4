package shard

import (
	"context"
	"slices"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/table"
)

// restore brings a new Shard to the end of its log.
func (s *Shard) restore(ctx context.Context) error {
	if !s.config.Follower && !s.config.shared {
		if err := s.startHead(ctx); err != nil {
			return err
		}
	}
	m, c, err := s.loadNewest(ctx, func() (uint64, error) { return s.config.Log.Last(ctx) })
	if err != nil {
		return err
	}
	s.applying.Lock()
	defer s.applying.Unlock()
	s.machine, s.head, s.checkpoints = m, c.name, []checkpoint{c}
	s.publish()
	if last, err := s.config.Log.Last(ctx); err != nil || last >= m.sequence {
		return err
	}
	return sqlerr.New(sqlerr.DataCorrupted, "the log ends before record %d, which manifest %s holds", c.sequence, c.name).
		WithHint("The log was removed or replaced. %s", s.restoreHint())
}

func (s *Shard) restoreHint() string {
	if s.config.shared {
		return "Restore a backup into a new cluster."
	}
	return "Restore the whole data directory from one backup."
}

// loadNewest returns a machine made of the newest manifest and the log up to target. The owner may replace
// that manifest meanwhile and remove what it needs; a follower then starts again.
func (s *Shard) loadNewest(ctx context.Context, target func() (uint64, error)) (*machine, checkpoint, error) {
	name, err := s.config.Head.Load(ctx)
	if err != nil {
		return nil, checkpoint{}, err
	}
	for {
		c := checkpoint{name: name}
		m, err := s.load(ctx, &c)
		if err == nil {
			err = s.catchUp(ctx, m, target)
		}
		if s.config.Follower && (err != nil || m.lacksFiles()) {
			if newer, headErr := s.config.Head.Load(ctx); headErr == nil && newer != name {
				s.abandon(m, c)
				name = newer
				continue
			}
		}
		if err != nil {
			s.abandon(m, c)
		}
		return m, c, err
	}
}

// abandon lets go of what load has returned.
func (s *Shard) abandon(m *machine, c checkpoint) {
	if s.release(c); m != nil {
		releasePins(m.pins.list)
	}
}

// load makes a machine of the manifest that c names, and fills in c.
func (s *Shard) load(ctx context.Context, c *checkpoint) (*machine, error) {
	m, saved, err := s.loadTables(ctx, c)
	if err == nil {
		err = s.loadPins(ctx, saved.Pins, c)
	}
	if err != nil {
		return nil, err
	}
	holdPins(c.pins)
	m.pins = newPinSet(c.pins, saved.LastPinID)
	return m, nil
}

// loadTables is load without the pins.
func (s *Shard) loadTables(ctx context.Context, c *checkpoint) (*machine, *Manifest, error) {
	saved, err := readManifest(ctx, s.config.Store, c.name)
	if err != nil {
		return nil, nil, err
	}
	c.sequence, c.size = saved.Sequence, saved.size
	m := &machine{
		sequence: saved.Sequence, time: saved.Time, operation: saved.Operation, catalog: saved.Catalog, progress: saved.Progress,
		objects: s.objects, patience: s.patience, segmentRows: s.config.SegmentRows, observers: s.config.Observers, reshaped: true,
	}
	if other := s.replica.Load(); other != nil { // its users tell by a definition's address that it has not changed
		if current := other.newest().catalog; current.Version == m.catalog.Version {
			m.catalog = current
		}
	}
	for _, def := range m.catalog.Tables {
		t := m.newTable(def)
		m.tables = append(m.tables, t)
		err := t.Restore(saved.Rows[def.ID], func(name string, rows int) *table.File {
			c.files = append(c.files, s.objects.openFile(ctx, name, rows))
			return c.files[len(c.files)-1]
		})
		if err != nil {
			return nil, nil, sqlerr.Corrupt(c.name, "%v", err)
		}
		if slices.Contains(saved.Failed, def.ID) {
			t.Fail(sqlerr.New(sqlerr.DataCorrupted, "table %q was damaged when the snapshot was saved", def.Name))
		}
	}
	return m, saved, ctx.Err()
}

// checkLogReaches names the records that are lost, if the log starts later than right after the given one.
func (s *Shard) checkLogReaches(ctx context.Context, sequence uint64) error {
	first, err := s.config.Log.First(ctx)
	if err != nil {
		return err
	}
	if first > sequence+1 {
		return sqlerr.New(sqlerr.DataCorrupted, "records %d to %d are in neither the log nor the newest checkpoint", sequence+1, first-1).
			WithHint("The head was replaced, or part of the log removed. %s", s.restoreHint())
	}
	return nil
}

func (s *Shard) catchUp(ctx context.Context, m *machine, target func() (uint64, error)) error {
	if err := s.checkLogReaches(ctx, m.sequence); err != nil {
		return err
	}
	last, err := target()
	if err != nil {
		return err
	}
	return s.replay(ctx, m, last)
}

func (m *machine) lacksFiles() bool {
	return slices.ContainsFunc(m.pins.list, func(p pin) bool { return p.damaged }) || slices.ContainsFunc(m.tables, func(t *table.Table) bool {
		v := t.Version()
		return v.Err() != nil || slices.ContainsFunc(v.Parts(), func(p *table.Part) bool { return p.File() != nil && p.File().Err() != nil })
	})
}
