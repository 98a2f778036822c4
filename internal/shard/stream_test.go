package shard

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

// A streamer drives a shard and a streamModel alike. Its steps return the disk's errors, and fail the test on any other.
type streamer struct {
	*rand.Rand
	t               *testing.T
	def             *catalog.Table
	node            *node
	clock           atomic.Int64 // in hours
	model, inFlight streamModel
}

func newStreamer(t *testing.T, seed int) *streamer {
	s := &streamer{Rand: rand.New(rand.NewPCG(uint64(seed), 1)), t: t, def: versioned(seed%2 == 1)}
	s.model = streamModel{map[int64][4]int64{}, map[int64]marker{}, map[string]time.Time{}, Position{}, seed%4 >= 2}
	if s.model.expires {
		expiring(s.def)
	}
	s.inFlight = s.model
	return s
}

func (s *streamer) now() time.Time { return time.Unix(1e9+3600*s.clock.Load(), 0) }

func (s *streamer) config() Config {
	config := tiny
	config.Clock, config.retainCheckpoints = s.now, 100
	if s.model.expires { // a checkpoint removes expired rows, so the model must know of each
		config.FlushBytes = 1 << 40
	}
	return config
}

func (s *streamer) start(disk *faultfs.FS) {
	s.node = open(s.t, disk, s.config())
	s.node.commit(Define(catalog.Edit{Tables: []*catalog.Table{s.def}, Subscriptions: []*catalog.Subscription{{ID: 1, Target: 1}}}))
}

// events are plain upserts unless mixed. Versions drift upwards with the clock, so that some are always stale.
func (s *streamer) events(mixed bool) []event {
	events := make([]event, []int{1, 3, 10, 60, 300}[s.IntN(5)])
	for i := range events {
		e := &events[i]
		e.values = [4]int64{1 + s.Int64N(streamKeys), s.clock.Load() + s.Int64N(30), s.Int64N(4), s.Int64N(4)}
		if s.IntN(10) == 0 {
			e.values[1] = 0
		}
		if s.model.expires && e.values[3] != 0 {
			e.values[3] = s.now().Add(-time.Duration(s.IntN(26)) * time.Hour).UnixMicro()
		}
		e.deletes = mixed && s.IntN(4) == 0
		for c := 1; c < 4 && mixed; c++ {
			e.absent[c] = s.IntN(3) == 0
		}
	}
	return events
}

func (s *streamer) stream() error {
	events, at := s.events(s.IntN(4) > 0), s.model.position
	run := Run{Subscription: 1, From: at.Next, To: at.Next + int64(len(events)) + 3, Rejected: 1, Markers: 2}
	id := fmt.Sprint(s.IntN(30))
	var refusal error
	if claimed, known := s.model.claims[id]; known && s.now().Sub(claimed) < catalog.RequestLifetime {
		refusal = ErrClaimed
	}
	if at.Next > 0 && s.IntN(10) == 0 {
		run.From, refusal = run.From-1, ErrMoved
	}
	var want Count
	if s.inFlight = s.model.clone(); refusal == nil {
		want = s.inFlight.play(events, false, s.now())
		s.inFlight.claims[id] = s.now()
		s.inFlight.position = Position{
			Next: run.To, Applied: at.Applied + int64(len(events)) - want.Stale - want.Expired,
			Stale: at.Stale + want.Stale, Expired: at.Expired + want.Expired, Rejected: at.Rejected + 1, Markers: at.Markers + 2,
		}
	}
	request := Request{id, "print", "answer"}
	_, err := s.node.Commit(ctx, Mutate(s.def, mutationsOf(s.def, events)), Advance(1, run), Claim(request))
	if refusal != nil && err == nil {
		s.t.Fatalf("a commit succeeded, want %v", refusal)
	} else if refusal != nil && errors.Is(err, refusal) {
		return nil
	} else if err != nil {
		return err
	}
	s.model = s.inFlight
	snapshot := s.node.Snapshot()
	defer snapshot.Release()
	receipt, err := snapshot.Receipt(id)
	if err == nil && (receipt == nil || receipt.Request != request || receipt.Written != int64(len(events)) ||
		receipt.Stale != want.Stale || receipt.Expired != want.Expired) {
		s.t.Fatalf("got receipt %+v, want %d written and %+v", receipt, len(events), want)
	}
	return err
}

// transact collects SQL's kinds of write in an overlay, inline and in bulk, while a stream may go on beneath it.
func (s *streamer) transact() error {
	var overlay Overlay
	var replay []func(streamModel) Count
	outcome := func() (m streamModel, skipped Count) {
		m = s.model.clone()
		for _, play := range replay {
			skipped.Add(play(m))
		}
		return m, skipped
	}
	for range 1 + s.IntN(4) {
		events, kind := s.events(false), s.IntN(5)
		w := s.node.NewWriter(s.def, Expectation{})
		switch kind {
		case 0:
			events = []event{{values: [4]int64{events[0].values[0]}, deletes: true}}
			w = s.node.NewDeleter(s.def, Expectation{})
		case 1:
			events = events[:1]
			w.IgnoreVersions()
		}
		defer w.Close()
		rows := mutationsOf(s.def, events).Rows
		if kind == 0 {
			rows = rows.Pick([]int{0})
		}
		if err := w.Append(ctx, rows); err != nil {
			return err
		}
		c, err := w.Finish(ctx)
		if err == nil && s.IntN(3) == 0 {
			err = s.stream()
		}
		if err != nil {
			return err
		}
		overlay.Add(c)
		replay = append(replay, func(m streamModel) Count { return m.play(events, kind == 1, s.now()) })
		base := s.node.Snapshot()
		snapshot := base.With(&overlay)
		want, _ := outcome()
		must(s.t, want.differs(snapshot))
		snapshot.Release()
		base.Release()
	}
	var left Count
	s.inFlight, left = outcome()
	if _, err := s.node.Commit(ctx, overlay.Changes()...); err != nil {
		return err
	}
	for _, c := range overlay.Changes() {
		left.Stale, left.Expired = left.Stale-c.Count().Stale, left.Expired-c.Count().Expired
	}
	// A sorted segment drops the rows that later ones replace before the table can find them stale.
	if s.model = s.inFlight; left.Expired != 0 || left.Stale < 0 || left.Stale > 0 && len(s.def.OrderBy) == 0 {
		s.t.Fatalf("skipped rows were not counted: %+v", left)
	}
	return nil
}

func (s *streamer) expire(checkpoint func() error) error {
	s.inFlight = s.model.clone()
	maps.DeleteFunc(s.inFlight.rows, func(_ int64, values [4]int64) bool { return s.model.isPast(values, s.now()) })
	err := checkpoint()
	if err == nil {
		s.model = s.inFlight
	}
	return err
}

func (s *streamer) step() error {
	s.clock.Add(s.Int64N(3))
	switch n := s.IntN(100); {
	case n < 50:
		return s.stream()
	case n < 75:
		return s.transact()
	case n < 90:
		return s.expire(func() error { return s.node.Checkpoint(ctx) })
	case n < 98:
		return s.expire(func() error { return s.node.Vacuum(ctx, 1) })
	}
	s.inFlight = s.model.clone()
	clear(s.inFlight.rows)
	clear(s.inFlight.markers)
	_, err := s.node.Commit(ctx, Truncate(1))
	if err == nil {
		s.model = s.inFlight
	}
	return err
}

func (s *streamer) verify(n *node) {
	s.t.Helper()
	must(s.t, n.Await(ctx, s.node.newest().sequence))
	snapshot := n.Snapshot()
	defer snapshot.Release()
	must(s.t, s.model.differs(snapshot))
}

func TestStreamsAgreeWithModel(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			s, disk := newStreamer(t, seed), faultfs.New(uint64(seed))
			s.start(disk)
			for range 8 {
				follower := s.node.follower()
				for range 20 {
					must(t, s.step())
					s.verify(s.node)
					s.verify(follower)
				}
				follower.Stop()
				s.node.crash()
				disk = disk.Reboot()
				s.node = open(t, disk, s.config())
				s.verify(s.node)
			}
		})
	}
}

func TestRowsAndPositionsSurviveAPowerCutTogether(t *testing.T) {
	for op := range 120 {
		s, disk := newStreamer(t, op%4), faultfs.New(uint64(op))
		s.start(disk)
		disk.LosePowerAt(disk.Ops() + op)
		for s.step() == nil {
			s.inFlight = s.model
		}
		s.node.crash()
		s.node = open(t, disk.Reboot(), s.config())
		snapshot := s.node.Snapshot()
		if s.model.differs(snapshot) != nil {
			s.model = s.inFlight
		}
		snapshot.Release()
		for range 4 { // markers and claims show in what later writes do
			s.verify(s.node)
			must(t, s.stream())
		}
		s.node.close()
	}
}

func TestMarkersOutliveCompactionAndThenExpire(t *testing.T) {
	s, disk := newStreamer(t, 0), faultfs.New(1)
	s.start(disk)
	send := func(e event, wantStale int64) {
		t.Helper()
		c := Mutate(s.def, mutationsOf(s.def, []event{e}))
		if s.node.commit(c); c.Count().Stale != wantStale {
			t.Fatalf("%v: %d stale, want %d", e, c.Count().Stale, wantStale)
		}
	}
	send(event{values: [4]int64{40, 5}}, 0)
	s.node.flush()
	send(event{values: [4]int64{40, 9}, deletes: true}, 0)
	send(event{values: [4]int64{40}, deletes: true}, 0)
	must(t, s.node.Vacuum(ctx))
	s.node.crash()
	s.node = open(t, disk.Reboot(), s.config())
	s.clock.Add(9)
	send(event{values: [4]int64{40, 7}}, 1)
	s.node.flush()

	s.clock.Add(1)
	must(t, s.node.Vacuum(ctx, 1)) // nothing was written since the checkpoint
	if parts := s.node.newest().markers(1).Parts(); len(parts) > 0 {
		t.Errorf("expired markers are left in %d segments", len(parts))
	}
	send(event{values: [4]int64{41, 9}, deletes: true}, 0)
	s.clock.Add(10)
	longer := s.def.Clone()
	longer.TombstoneTTL *= 10
	s.node.commit(s.node.put(longer))
	send(event{values: [4]int64{41, 7}}, 0)

	s.node.commit(Advance(1, Run{Subscription: 1, From: 5, To: 6, Skipped: 1}))
	s.node.commit(Define(catalog.Edit{Base: 2, Drop: []catalog.TableID{1}, DropSubscriptions: []catalog.SubscriptionID{1}}))
	now := s.node.newest()
	if len(now.progress) > 0 || slices.ContainsFunc(now.catalog.Tables, func(t *catalog.Table) bool { return t.Owner != 0 }) {
		t.Errorf("positions or markers outlive their owners: %v", now.progress)
	}
}

func TestReadersSeeEachKeyOnceWhileVersionsRise(t *testing.T) {
	s := newStreamer(t, 0)
	s.start(faultfs.New(1))
	overwrite := func(version int64) {
		var events []event
		for k := range int64(streamKeys) {
			events = append(events, event{values: [4]int64{k + 1, version}, deletes: true}, event{values: [4]int64{k + 1, version, 2}})
		}
		s.node.commit(Mutate(s.def, mutationsOf(s.def, events)))
	}
	overwrite(1)
	var done atomic.Bool
	var reader sync.WaitGroup
	defer reader.Wait()
	defer done.Store(true)
	reader.Go(func() {
		for !done.Load() {
			snapshot := s.node.Snapshot()
			parts, err := snapshot.Parts(1)
			live := 0
			for _, p := range parts {
				live += p.LiveRows()
			}
			if snapshot.Release(); err != nil || live != streamKeys {
				t.Errorf("a reader saw %d rows (error: %v)", live, err)
				return
			}
			runtime.Gosched()
		}
	})
	for version := range int64(60) {
		if overwrite(version + 2); version%10 == 0 {
			s.node.flush()
		}
	}
}

// BenchmarkMutations commits batches of 20,000 random keys among a million.
func BenchmarkMutations(b *testing.B) {
	for _, kind := range []string{"plain", "versioned", "mixed"} {
		b.Run(kind, func(b *testing.B) {
			const rows, keys = 20_000, 1_000_000
			def, r := versioned(false), rand.New(rand.NewPCG(1, 1))
			if kind == "plain" {
				def.VersionColumn = 0
			}
			n := open(b, faultfs.New(1), Config{})
			n.commit(n.put(def))
			events := make([]event, rows)
			for version := int64(1); b.Loop(); version++ {
				b.StopTimer()
				for i := range events {
					events[i] = event{values: [4]int64{1 + r.Int64N(keys), version, 1, 2}}
					events[i].deletes, events[i].absent[2] = kind == "mixed" && i%10 == 0, kind == "mixed" && i%2 == 0
				}
				m := mutationsOf(def, events)
				b.StartTimer()
				n.commit(Mutate(def, m))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/row")
		})
	}
}
