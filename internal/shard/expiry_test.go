package shard

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/table"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

// ageing starts a streamer whose table expires, and has no versions.
func ageing(t *testing.T) (*streamer, *faultfs.FS) {
	s, disk := newStreamer(t, 2), faultfs.New(1)
	s.def.VersionColumn, s.def.TombstoneTTL = 0, 0
	s.start(disk)
	return s, disk
}

// writeAged writes a key whose time is so many hours ago, and returns whether it was skipped.
func (s *streamer) writeAged(k, hours int64) bool {
	s.t.Helper()
	c := Mutate(s.def, mutationsOf(s.def, []event{{values: [4]int64{k, 0, 0, s.now().Add(-time.Duration(hours) * time.Hour).UnixMicro()}}}))
	s.node.commit(c)
	return c.Count().Expired > 0
}

func (s *streamer) retain(hours int64) {
	s.def = s.def.Clone()
	s.def.Retention.Micros = hours * time.Hour.Microseconds()
	s.node.commit(s.node.put(s.def))
}

func TestAgesStayApartAndGoAsWholeSegments(t *testing.T) {
	s, _ := ageing(t)
	config := s.config()
	config.retainCheckpoints = 0
	s.node = open(t, faultfs.New(2), config)
	s.node.commit(s.node.put(s.def))
	for k := range int64(12) { // three segments every five hours
		s.writeAged(k+1, 15-k/3*5)
		s.node.flush()
	}
	must(t, s.node.Vacuum(ctx))
	names := func() (names []string) {
		for _, p := range s.node.parts(s.def) {
			names = append(names, p.File().Name)
		}
		return names
	}
	before := names()
	if len(before) != 4 {
		t.Fatalf("four ages lie in %d segments", len(before))
	}
	s.clock.Add(11)
	s.node.flush()
	eventually(t, "the two oldest segments are gone, and no other is rewritten", func() bool {
		s.node.flush()
		return slices.Equal(names(), before[2:]) && len(s.node.objectNames(segmentSuffix)) == 2
	})
}

func TestAnIdleShardExpiresRowsAndOtherwiseWritesNothing(t *testing.T) {
	s, disk := ageing(t)
	s.writeAged(1, 5)
	s.writeAged(2, 0)
	s.node.close()
	config := s.config()
	config.FlushInterval = time.Millisecond
	s.node = open(t, disk, config)
	sequence := s.node.newest().sequence
	s.clock.Add(15)
	if s.node.flush(); s.node.newest().sequence != sequence {
		t.Error("a record was written though no row was due")
	}
	s.clock.Add(1)
	eventually(t, "the older row has expired", func() bool { return s.node.newest().version(1).LiveRows() == 1 })
}

func TestAShortLivedProcessFreesExpiredSegments(t *testing.T) {
	s, _ := ageing(t)
	config, disk := s.config(), faultfs.New(2)
	config.retainCheckpoints = 0
	s.node = open(t, disk, config)
	s.node.commit(s.node.put(s.def))
	s.writeAged(1, 0)
	s.node.close()
	s.clock.Add(21)
	open(t, disk, config).close()
	if left := s.node.objectNames(segmentSuffix); len(left) > 0 {
		t.Errorf("%v are left", left)
	}
}

// A tally counts the rows that it sees removed.
type tally struct{ deleted, expired atomic.Int64 }

func (t *tally) Observe(o *Observation) error {
	count := &t.deleted
	if o.Expired {
		count = &t.expired
	}
	for _, rows := range o.Removed() {
		count.Add(int64(len(rows)))
	}
	return nil
}

func TestRollupsHoldTheHorizon(t *testing.T) {
	s, disk := ageing(t)
	var seen tally
	reopen := func() {
		s.node.close()
		config := s.config()
		config.Observers = map[catalog.Role]Observer{catalog.LedgerRole: &seen}
		s.node = open(t, disk, config)
	}
	reopen()
	ledger := catalog.Ledger{ID: 3, Columns: []catalog.Column{{ID: catalog.EntryKindColumn, Type: types.Int2.Type()}}}
	view := &catalog.View{ID: 2, Schema: catalog.DefaultSchema, Name: "r", Rollup: &catalog.Rollup{Table: 1, Ledgers: []catalog.Ledger{ledger}}}
	s.node.commit(Define(catalog.Edit{Base: 1, Views: []*catalog.View{view}}))
	s.writeAged(1, 19)
	s.writeAged(2, 19)
	s.writeAged(2, 0)
	s.clock.Add(2)
	if s.node.flush(); seen.deleted.Load() != 1 || seen.expired.Load() != 1 {
		t.Errorf("an observer saw %d rows deleted and %d expired, want one of each", seen.deleted.Load(), seen.expired.Load())
	}
	for _, hours := range []int64{100, 0} {
		s.retain(hours)
		if reopen(); !s.writeAged(1, 21) || s.writeAged(3, 20) {
			t.Errorf("with a retention of %d hours, the horizon has moved", hours)
		}
	}
	s.node.commit(Define(catalog.Edit{Base: s.node.newest().catalog.Version, Drop: []catalog.TableID{view.ID}}))
	if s.writeAged(1, 21) {
		t.Error("the horizon outlives both the retention and the roll-up")
	}
}

func TestExpiryOfManyBlocksFreesTheirKeys(t *testing.T) {
	s, _ := ageing(t)
	s.node = open(t, faultfs.New(2), Config{Clock: s.now, FlushInterval: time.Hour, BulkRows: 100})
	s.node.commit(s.node.put(s.def))
	const rows = 30_000 // the first third is too old, and the second soon will be
	load := func() Count {
		events := make([]event, rows)
		for i := range events {
			events[i].values = [4]int64{int64(i + 1), 0, 0, s.now().Add(time.Duration(i*3/rows*10-25) * time.Hour).UnixMicro()}
		}
		w := s.node.NewWriter(s.def, table.Expectation{})
		defer w.Close()
		must(t, w.Append(ctx, mutationsOf(s.def, events).Rows))
		c, err := w.Finish(ctx)
		must(t, err)
		s.node.commit(c)
		return c.Count()
	}
	load()
	s.clock.Add(6)
	s.node.flush()
	if got, want := load(), (Count{Written: rows, Removed: rows / 3, Expired: rows / 3}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
