package shard

import (
	"sync/atomic"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/table"
)

// A state is the machine as readers see it. It never changes.
type state struct {
	sequence    uint64
	time        int64
	operation   uint64
	weight      int64
	inline      int64
	compactions uint64
	catalog     *catalog.Catalog
	versions    []*table.Version // as in catalog.Tables
	progress    progress
	pins        pinSet // not held, and empty in the state that a pin keeps
	files       *fileSet
}

// version returns nil if there is no such table.
func (st *state) version(id catalog.TableID) *table.Version {
	if i := st.catalog.Index(id); i >= 0 {
		return st.versions[i]
	}
	return nil
}

// failure returns the error of a table that has failed, if one has.
func (st *state) failure() error {
	for _, v := range st.versions {
		if v.Err() != nil {
			return v.Err()
		}
	}
	return nil
}

// A fileSet keeps files mapped and stored for as long as it is held. States that have the same files share
// one, so neither a snapshot nor an inline write takes time for each file.
type fileSet struct {
	objects *objects
	files   []*table.File
	holders atomic.Int64
}

func (f *fileSet) hold() { f.holders.Add(1) }

func (f *fileSet) release() {
	if f.holders.Add(-1) == 0 {
		f.objects.release(f.files)
	}
}

// capture returns the machine's state with its files held once. The caller holds applying.
func (s *Shard) capture() *state {
	var files *fileSet
	if !s.machine.reshaped {
		files = s.current.files
	}
	st := s.machine.capture(files)
	st.pins = s.machine.pins
	return st
}

// capture returns the state of the tables with its files held once. Those are listed anew unless they are given.
func (m *machine) capture(files *fileSet) *state {
	st := &state{
		sequence: m.sequence, time: m.time, operation: m.operation, weight: m.weight, inline: m.inline, compactions: m.compactions,
		catalog: m.catalog, progress: m.progress, versions: make([]*table.Version, len(m.tables)), files: files,
	}
	for i, t := range m.tables {
		st.versions[i] = t.Version()
	}
	if files == nil {
		st.files = &fileSet{objects: m.objects}
		for _, v := range st.versions {
			for _, p := range v.Parts() {
				st.files.files = append(st.files.files, p.Files()...)
			}
		}
		m.objects.hold(st.files.files)
	}
	st.files.hold()
	return st
}

// publish makes the machine's state the one that new snapshots see. The caller holds applying.
func (s *Shard) publish() {
	previous, next := s.current, s.capture()
	s.announce(func() {
		s.current = next
		s.gauge()
	})
	if s.machine.reshaped {
		s.indexDue.raise()
	}
	s.machine.reshaped = false
	if previous != nil {
		previous.files.release()
	}
}

// newest returns the published state without holding its files.
func (s *Shard) newest() *state {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current
}
