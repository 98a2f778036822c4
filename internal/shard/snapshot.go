package shard

import (
	"sync/atomic"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/table"
	"github.com/millrace-db/millrace/internal/vector"
)

// A Snapshot is a shard after one record, whatever happens later. It is safe for concurrent use. Nothing that
// it handed out may be touched after Release, except its Catalog and the rows from Lookup.
type Snapshot struct {
	shard    *Shard
	state    *state
	drafts   map[catalog.TableID]draft // of an overlay
	files    []*table.File             // likewise, held
	released atomic.Bool
}

// Snapshot returns the newest state. It sees every Commit that has returned on this replica.
func (s *Shard) Snapshot() *Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current.files.hold()
	return &Snapshot{shard: s, state: s.current}
}

// Release lets go of the snapshot's files. Further calls do nothing.
func (s *Snapshot) Release() {
	if !s.released.Swap(true) {
		s.state.files.release()
		s.shard.objects.release(s.files)
	}
}

// Sequence returns the number of the last record that the snapshot sees.
func (s *Snapshot) Sequence() uint64 { return s.state.sequence }

// Catalog returns the definitions. Parts and Lookup give rows in their shape.
func (s *Snapshot) Catalog() *catalog.Catalog { return s.state.catalog }

// Parts returns a table's rows, oldest first. The caller must not change the slice.
func (s *Snapshot) Parts(id catalog.TableID) ([]*table.Part, error) {
	v, err := s.Version(id)
	if err != nil {
		return nil, err
	}
	return v.Parts(), nil
}

// LiveRows returns the number of rows in a table.
func (s *Snapshot) LiveRows(id catalog.TableID) (int64, error) {
	v, err := s.Version(id)
	if err != nil {
		return 0, err
	}
	return v.LiveRows(), nil
}

// Expired returns the stamp of the newest row that has outlived the Lifetime of a table, which must exist.
func (s *Snapshot) Expired(id catalog.TableID) table.Stamp { return s.state.version(id).Expired() }

// Drafted reports whether the snapshot's overlay has changed a table, and whether it has truncated it.
func (s *Snapshot) Drafted(id catalog.TableID) (changed, emptied bool) {
	d, changed := s.drafts[id]
	return changed, d.emptied
}

// committed returns the table as it lies under the overlay, which is nil if that has truncated it.
func (s *Snapshot) committed(id catalog.TableID) (*table.Version, error) {
	v := s.state.version(id)
	switch {
	case v == nil:
		return nil, errDropped
	case s.drafts[id].emptied:
		return nil, nil
	}
	return v, v.Err()
}

// Version returns a table's rows, as the snapshot's overlay leaves them.
func (s *Snapshot) Version(id catalog.TableID) (*table.Version, error) {
	v, err := s.committed(id)
	if _, changed := s.drafts[id]; !changed || err != nil {
		return v, err
	}
	err = sqlerr.Guard(func() (err error) {
		v, err = s.draft(id).Over(s.Catalog().Table(id), s.base(id, v))
		return err
	})
	return v, err
}

// base returns what lies under the overlay, given the table's committed rows.
func (s *Snapshot) base(id catalog.TableID, rows *table.Version) table.Base {
	if rows == nil {
		return table.Base{}
	}
	return table.Base{Rows: rows, Markers: s.state.markers(id)}
}

// draft returns the overlay's edits to a table that it has changed.
func (s *Snapshot) draft(id catalog.TableID) table.Draft {
	if d := s.drafts[id]; d.edits != nil {
		return *d.edits
	}
	return table.NewDraft()
}

// Lookup finds the rows of a batch of keys, which hold no NULLs. It returns the positions of the keys that
// have rows, ascending, and a copy of those rows' stored columns.
func (s *Snapshot) Lookup(id catalog.TableID, keys *vector.Batch) (found []uint32, rows *vector.Batch, err error) {
	v, err := s.committed(id)
	if err != nil {
		return nil, nil, err
	}
	def := s.Catalog().Table(id)
	var lookup func(*vector.Batch) (table.Found, error)
	if v != nil {
		lookup = func(keys *vector.Batch) (table.Found, error) {
			if found, ok := s.shard.lookupLive(def, keys, s.state.sequence); ok {
				return found, nil
			}
			return v.Lookup(keys)
		}
	}
	var result table.Found
	err = sqlerr.Guard(func() (err error) {
		if _, changed := s.drafts[id]; changed {
			result, err = s.draft(id).Lookup(def, s.base(id, v), keys, lookup)
		} else {
			result, err = lookup(keys)
		}
		return err
	})
	return result.Keys, result.Rows, err
}

// lookupLive asks the live table, which has the key index, for keys as they were at a sequence number.
func (s *Shard) lookupLive(def *catalog.Table, keys *vector.Batch, asOf uint64) (table.Found, bool) {
	s.applying.Lock()
	defer s.applying.Unlock()
	t := s.machine.table(def.ID)
	if t == nil {
		return table.Found{}, false
	}
	// An error may lie in a file that the snapshot does not have. If not, it will be met again.
	found, ok, _ := t.Lookup(keys, def, asOf)
	return found, ok
}
