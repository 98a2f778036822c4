package shard

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

func (n *node) openPin(id uint64) *Snapshot {
	n.tb.Helper()
	snapshot, err := n.OpenPin(ctx, id)
	must(n.tb, err)
	return snapshot
}

func (n *node) pinIDs() (ids []uint64) {
	pins, _ := n.Pins()
	for _, p := range pins {
		ids = append(ids, p.ID)
	}
	return ids
}

func (n *node) readPin(id uint64, def *catalog.Table) (contents, error) {
	snapshot, err := n.OpenPin(ctx, id)
	if err != nil {
		return nil, err
	}
	defer snapshot.Release()
	return scan(snapshot, def)
}

func (n *node) expectPinned(id uint64, def *catalog.Table, rows ...[]pair) {
	n.tb.Helper()
	want := map[int64]int64{}
	for _, r := range slices.Concat(rows...) {
		want[r.k] = r.v
	}
	got, err := n.readPin(id, def)
	if must(n.tb, err); !maps.Equal(got.values(), want) {
		n.tb.Fatalf("pin %d holds %v, want %v", id, got.values(), want)
	}
}

// expectOnlyNeededObjects checks the store against the head's manifest and those that it names.
func (n *node) expectOnlyNeededObjects() {
	n.tb.Helper()
	eventually(n.tb, "the store holds what the manifests name and no more", func() bool {
		n.flush()
		head, err := n.config.Head.Load(ctx)
		must(n.tb, err)
		var want []string
		for names := []string{head}; len(names) > 0 && isManifest(names[0]); names = names[1:] {
			m, err := readManifest(ctx, n.config.Store, names[0])
			if err != nil { // a later checkpoint has replaced it
				return false
			}
			want = append(want, names[0])
			for _, p := range m.Pins {
				names = append(names, p.Manifest)
			}
			for _, rows := range m.Rows {
				for _, segment := range rows.Segments {
					want = append(want, segment.Name)
				}
			}
		}
		slices.Sort(want)
		return slices.Equal(n.objectNames(""), slices.Compact(want))
	})
}

// A pinner is a simulation that also adds and drops pins.
type pinner struct {
	*simulation
	pins   map[uint64]model
	lastID uint64
}

func newPinner(t *testing.T, seed int, config Config) *pinner {
	s := &simulation{generator: newGenerator(seed), t: t, disk: faultfs.New(uint64(seed)), model: model{}}
	s.node = open(t, s.disk, config)
	for range styles {
		s.createAndLoad()
	}
	return &pinner{simulation: s, pins: map[uint64]model{}}
}

func (p *pinner) changePins() {
	if ids := p.node.pinIDs(); len(ids) > p.IntN(8) {
		id := ids[p.IntN(len(ids))]
		p.held = append(p.held, heldSnapshot{p.node.openPin(id), p.pins[id]}) // a reader outlives its pin
		p.node.commit(DropPin(id))
		delete(p.pins, id)
		return
	}
	p.lastID++
	p.node.commit(AddPin(Pin{ID: p.lastID}))
	p.pins[p.lastID] = p.model.clone()
}

// verifyPins reads only some of them, so that others are saved, adopted and dropped unread.
func (p *pinner) verifyPins(n *node, oneIn int) {
	p.t.Helper()
	want := slices.Sorted(maps.Keys(p.pins))
	if got := n.pinIDs(); !slices.Equal(got, want) {
		p.t.Fatalf("got pins %v, want %v", got, want)
	}
	for _, id := range want {
		if p.IntN(oneIn) == 0 {
			snapshot := n.openPin(id)
			p.verify(snapshot, p.pins[id])
			snapshot.Release()
		}
	}
}

func TestPinsAgreeWithModelAndLeaveNoGarbage(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			p := newPinner(t, seed, tiny)
			for range 100 {
				if p.step(); p.IntN(3) == 0 {
					p.changePins()
				}
				p.verifyPins(p.node, 8)
			}
			p.release(len(p.held))
			must(t, p.node.Vacuum(ctx))
			p.node.expectOnlyNeededObjects()
			p.verifyPins(p.node, 1)
			for id := range p.pins {
				p.node.commit(DropPin(id))
			}
			p.expectNoGarbage()
			p.node.commit(AddPin(Pin{ID: p.lastID + 1}))
			p.node.openPin(p.lastID + 1).Release()
			if p.node.close(); p.disk.Handles() != 0 {
				t.Errorf("%d files or mappings are left open", p.disk.Handles())
			}
		})
	}
}

func TestFollowersKeepTheSamePins(t *testing.T) {
	for seed := range (*seeds + 1) / 2 {
		config := tiny
		config.retainCheckpoints, config.FlushBytes = seed%2*2, 2<<10 // so that pins come and go during checkpoints
		p := newPinner(t, seed, config)
		follower := p.node.follower()
		stop := repeat(t, func() error { return follower.Adopt(ctx) })
		for step := range 60 {
			if p.commit(); step%2 == 0 {
				p.changePins()
			}
			if step%7 == 0 {
				must(t, p.node.Vacuum(ctx))
			}
			must(t, follower.Await(ctx, p.node.newest().sequence))
			p.verifyPins(follower, 4)
		}
		stop()
		p.release(len(p.held))
		late := p.node.follower()
		p.verifyPins(late, 1)
		p.verifyPins(p.node, 1)
		late.Stop()
		follower.Stop()
		if p.node.close(); p.disk.Handles() != 0 {
			t.Errorf("seed %d: %d files or mappings are left open", seed, p.disk.Handles())
		}
	}
}

func TestPinsSurviveFailureAtEveryDiskOperation(t *testing.T) {
	def := define(1, sortedCompositeKey)
	rowsAt := map[uint64][][]pair{1: {span(0, 10, 1)}, 2: {span(0, 10, 1), span(5, 30, 2)}, 3: {span(0, 5, 1), span(5, 30, 2), span(0, 3, 3)}}
	commit := func(c Change) func(*node) error {
		return func(n *node) error { _, err := n.Commit(ctx, c); return err }
	}
	upsert := func(rows []pair) func(*node) error {
		return func(n *node) error { _, err := n.try(write{def: def, rows: rows}); return err }
	}
	vacuum := func(n *node) error { return n.Vacuum(ctx) }
	steps := []struct {
		do   func(*node) error
		pins []uint64 // afterwards
	}{
		{func(n *node) error { return commit(n.put(def))(n) }, nil},
		{upsert(span(0, 10, 1)), nil},
		{commit(AddPin(Pin{ID: 1})), []uint64{1}},
		{upsert(span(5, 30, 2)), []uint64{1}},
		{commit(AddPin(Pin{ID: 2})), []uint64{1, 2}},
		{upsert(span(0, 3, 3)), []uint64{1, 2}},
		{vacuum, []uint64{1, 2}},
		{commit(AddPin(Pin{ID: 3})), []uint64{1, 2, 3}},
		{commit(DropPin(1)), []uint64{2, 3}},
		{commit(Truncate(def.ID)), []uint64{2, 3}},
		{vacuum, []uint64{2, 3}},
		{commit(DropPin(2)), []uint64{3}},
		{func(n *node) error { return n.Close() }, []uint64{3}},
	}
	run := func(disk *faultfs.FS) (acked int) {
		n, err := tryOpen(t, disk, "/data", tiny)
		if err != nil {
			return 0
		}
		defer n.crash()
		for acked < len(steps) && steps[acked].do(n) == nil {
			acked++
		}
		return acked
	}
	sound := faultfs.New(0)
	if acked := run(sound); acked < len(steps) {
		t.Fatalf("step %d fails on a sound disk", acked)
	}
	for op := range sound.Ops() {
		for _, disk := range []*faultfs.FS{faultfs.New(uint64(op)).LosePowerAt(op), faultfs.New(uint64(op)).FailSyncAt(op)} {
			acked := run(disk)
			n := open(t, disk.Reboot(), tiny)
			ids := n.pinIDs()
			if !slices.Equal(ids, steps[max(acked-1, 0)].pins) && !slices.Equal(ids, steps[min(acked, len(steps)-1)].pins) {
				t.Fatalf("failure at operation %d, after %d steps: got pins %v", op, acked, ids)
			}
			n.expectOnlyNeededObjects()
			for _, id := range ids {
				n.expectPinned(id, def, rowsAt[id]...)
			}
			n.crash()
		}
	}
}

func TestPinningCopiesNothing(t *testing.T) {
	n := open(t, faultfs.New(1), tiny)
	def := n.create(sortedCompositeKey)
	n.do(write{def: def, rows: span(0, 10, 1)})
	for id := range int64(5) {
		n.commit(AddPin(Pin{ID: uint64(id + 1)}))
		n.do(write{def: def, delete: true, rows: span(id, id+1, 0)})
	}
	if names := n.objectNames(""); len(names) > 0 {
		t.Errorf("pins alone stored %v", names)
	}
	n.compacting <- struct{}{} // the segment has enough deleted rows to be rewritten
	defer n.compacting.give()
	if n.flush(); len(n.objectNames(segmentSuffix)) != 1 {
		t.Errorf("one memtable became %v", n.objectNames(segmentSuffix))
	}
	for id := range int64(5) {
		n.expectPinned(uint64(id+1), def, span(id, 10, 1))
	}
	first, second := n.openPin(1), n.openPin(1)
	if first.state != second.state {
		t.Error("two readers of one pin do not share its state")
	}
	first.Release()
	second.Release()
}

func TestUsageOfPinsIsWhatTheStoreHolds(t *testing.T) {
	disk := faultfs.New(1)
	n := open(t, disk, tiny)
	stored := func() (bytes int64) { // but for the head's manifest
		n.expectOnlyNeededObjects()
		for _, name := range slices.DeleteFunc(n.objectNames(""), func(name string) bool { return name == n.head }) {
			data, release, err := n.config.Store.Open(ctx, name)
			must(t, err)
			bytes += int64(len(data))
			release()
		}
		return bytes
	}
	for id := range uint64(3) {
		def := n.create(intKey)
		n.do(write{def: def, rows: span(0, 10, 1)})
		n.commit(AddPin(Pin{ID: id + 1}))
	}
	tables := n.newest().catalog.Tables
	n.commit(Truncate(tables[0].ID), Truncate(tables[2].ID))
	n.close()
	n = open(t, disk, tiny)
	live := int64(n.parts(tables[1])[0].File().Size)
	for id := uint64(3); id > 0; id-- {
		before, usage := stored(), n.PinUsage()[id]
		n.commit(DropPin(id))
		if freed := before - stored(); usage.Exclusive != freed || id > 1 && (usage.Bytes != usage.Retained+live || usage.Retained <= freed) {
			t.Errorf("pin %d had %+v beside %d live bytes, and freed %d", id, usage, live, freed)
		}
	}
}

func TestPinningWaitsForNoCheckpoint(t *testing.T) {
	n := open(t, faultfs.New(1), tiny)
	def := n.create(intKey)
	n.checkpointing <- struct{}{}
	for id := range int64(pinsPerCheckpoint) {
		n.do(write{def: def, rows: span(id, id+1, 1)})
		n.commit(AddPin(Pin{ID: uint64(id + 1)}))
	}
	n.expectPinned(3, def, span(0, 3, 1))
	n.checkpointing.give()
	eventually(t, "so many pins have started a checkpoint", func() bool { return n.isFlushed(def) })
}

func TestPinsExpireByRecordAndIDsAreNotReused(t *testing.T) {
	var now atomic.Int64
	disk, config := faultfs.New(1), tiny
	config.Clock = func() time.Time { return time.UnixMicro(now.Load()) }
	n := open(t, disk, config)
	def := n.create(intKey)
	expect := func(want ...uint64) {
		t.Helper()
		if got := n.pinIDs(); !slices.Equal(got, want) {
			t.Fatalf("got pins %v, want %v", got, want)
		}
	}
	for _, p := range []Pin{{ID: 1}, {ID: 2, Expires: 300}, {ID: 3, Expires: 100}, {ID: 4, Expires: 100}, {ID: 2}} {
		n.commit(AddPin(p))
	}
	n.commit(ExtendPin(4, 200))
	now.Store(100)
	n.crash()
	n = open(t, disk, config)
	expect(1, 2, 3, 4) // replaying reads no clock
	n.commit(ExtendPin(3, 0))
	expect(1, 2, 4)
	now.Store(200)
	n.do(write{def: def, rows: span(0, 1, 1)})
	expect(1, 2)
	n.flush()
	now.Store(300)
	n.flush() // though nothing has been written since the last
	expect(1)
	n.close()
	n = open(t, disk, config)
	n.commit(AddPin(Pin{ID: 4}))
	if _, err := n.OpenPin(ctx, 4); !errors.Is(err, ErrUnpinned) {
		t.Errorf("an old id gave %v", err)
	}
}

func TestDamagedManifestOfAPinFailsOnlyThatPin(t *testing.T) {
	for how, damage := range damages {
		t.Run(how, func(t *testing.T) {
			d := newDirectory(t)
			n := d.open()
			gone, rewritten := n.create(intKey), n.create(intKey)
			n.do(write{def: gone, rows: span(0, 10, 1)}, write{def: rewritten, rows: span(0, 10, 1)})
			n.commit(AddPin(Pin{ID: 1}))
			n.commit(n.drop(gone))
			n.flush()
			name := n.newest().pins.list[0].savedAs()
			n.close()
			restore := d.change(name, damage)

			n = d.open()
			_, err := n.readPin(1, gone)
			wantCode(t, err, sqlerr.DataCorrupted, name)
			n.do(write{def: rewritten, rows: span(0, 10, 2)})
			must(t, n.Vacuum(ctx))
			n.close()

			restore()
			n = d.open()
			n.expectPinned(1, gone, span(0, 10, 1))
			n.expectPinned(1, rewritten, span(0, 10, 1))
			n.expectOnlyNeededObjects()
		})
	}
}

func TestPinOfAFailedTableNeverShowsItEmpty(t *testing.T) {
	d := newDirectory(t)
	n := d.open()
	hurt, sound := n.create(intKey), n.create(intKey)
	n.do(write{def: hurt, rows: span(0, 2000, 1)}, write{def: sound, rows: span(0, 5, 1)})
	name := n.parts(hurt)[0].File().Name
	n.commit(AddPin(Pin{ID: 1}))
	n.commit(Truncate(hurt.ID))
	n.crash()
	d.change(name, damages["missing"])
	for range 2 {
		n = d.open()
		n.flush()
		if _, err := n.readPin(1, hurt); !sqlerr.Is(err, sqlerr.DataCorrupted) || !strings.Contains(err.Error(), "was damaged") {
			t.Fatalf("got error %v", err)
		}
		n.expectPinned(1, sound, span(0, 5, 1))
		n.close()
	}
}
