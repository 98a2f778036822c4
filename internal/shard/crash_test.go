package shard

import (
	"fmt"
	"testing"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

// A history is what a shard must hold after a failure: what was acknowledged, or what would be there if the last
// commit took effect all the same.
type history struct {
	acked, inFlight model
	definitions     uint64 // the acknowledged version of the catalog
}

// runUntilFailure writes, alters, flushes and compacts until something fails.
func runUntilFailure(t *testing.T, disk *faultfs.FS, seed int) history {
	h := history{acked: model{}, inFlight: model{}}
	n, err := tryOpen(t, disk, "/data", tiny)
	if err != nil {
		return h
	}
	defer n.crash()
	g := newGenerator(seed)
	g.defs = append(g.defs, define(1, intKey), define(2, sortedCompositeKey), define(3, noKey))
	h.inFlight, g.lastEdit = model{1: {}, 2: {}, 3: {}}, map[catalog.TableID]uint64{1: 1, 2: 1, 3: 1}
	if _, err := n.Commit(ctx, n.put(g.defs...)); err != nil {
		return h
	}
	h.acked, h.definitions = h.inFlight, 1
	for step := range 14 {
		if step%3 != 2 {
			if g.alter(n) != nil {
				return h
			}
			h.definitions++
		}
		h.inFlight = h.acked.clone()
		sequence := n.newest().sequence
		writes := []write{g.write(h.acked, sequence), g.write(h.acked, sequence)}
		accepted := g.accepts(h.acked, writes)
		for _, w := range writes {
			if accepted {
				h.inFlight.apply(w, sequence+1)
				g.lastEdit[w.def.ID] = sequence + 1
			}
		}
		if _, err := n.try(writes...); err != nil && (accepted || !sqlerr.Is(err, sqlerr.SerializationFailure)) {
			return h
		}
		if h.acked = h.inFlight; step%5 == 2 && n.Checkpoint(ctx) != nil || step == 9 && n.Vacuum(ctx) != nil {
			return h
		}
	}
	_ = n.Close()
	return h
}

func expectRecovery(t *testing.T, disk *faultfs.FS, h history) {
	t.Helper()
	n, err := tryOpen(t, disk, "/data", tiny)
	if err != nil {
		t.Fatal(err)
	}
	snapshot := n.Snapshot()
	defer snapshot.Release()
	if err := h.acked.differs(snapshot); err != nil && h.inFlight.differs(snapshot) != nil {
		t.Fatal(err)
	}
	if got := snapshot.Catalog().Version; got != h.definitions && got != h.definitions+1 {
		t.Fatalf("the catalog has version %d, and %d was acknowledged", got, h.definitions)
	}
	n.close()
}

func TestAckedWritesSurviveFailureAtEveryDiskOperation(t *testing.T) {
	for seed := range (*seeds + 7) / 8 {
		sound := faultfs.New(0)
		runUntilFailure(t, sound, seed)
		for op := range sound.Ops() {
			try := func(fault string, disk *faultfs.FS) {
				recovered := t.Run(fmt.Sprintf("seed %d, %s at operation %d", seed, fault, op), func(t *testing.T) {
					h := runUntilFailure(t, disk, seed)
					expectRecovery(t, disk.Reboot(), h)
				})
				if !recovered {
					t.FailNow()
				}
			}
			try("power lost", faultfs.New(uint64(op)).LosePowerAt(op))
			if op%2 == 0 {
				try("sync failed", faultfs.New(uint64(op)).FailSyncAt(op))
			}
		}
	}
}

// A failed sync of the store or the head, unlike one of the log, is survived without a restart.
func TestCheckpointSucceedsAfterOneFails(t *testing.T) {
	recovered := 0
	for op := range 20 {
		disk := faultfs.New(uint64(op))
		n := open(t, disk, tiny)
		def := n.create(intKey)
		n.do(write{def: def, rows: span(0, 10, 1)})
		disk.FailSyncAt(disk.Ops() + op)
		if n.Checkpoint(ctx) != nil && n.Checkpoint(ctx) == nil {
			recovered++
		}
		n.expect(def, span(0, 10, 1))
		n.crash()
		open(t, disk.Reboot(), tiny).expect(def, span(0, 10, 1))
	}
	if recovered < 5 {
		t.Errorf("only %d failed checkpoints were made good", recovered)
	}
}

func TestCloseLeavesNoLogAndReadersLeaveNoTrace(t *testing.T) {
	disk := faultfs.New(1)
	n := open(t, disk, tiny)
	def := n.create(intKey)
	n.do(write{def: def, rows: span(0, 5, 1)})
	n.close()

	n = open(t, disk, tiny)
	first, _ := n.config.Log.First(ctx)
	if last, _ := n.config.Log.Last(ctx); first != last+1 {
		t.Errorf("the log still holds records %d to %d", first, last)
	}
	before := disk.Ops()
	n.expect(def, span(0, 5, 1))
	if n.close(); disk.Ops() != before {
		t.Errorf("reading and closing took %d disk operations", disk.Ops()-before)
	}
}

func TestShortLivedProcessesDoNotPileUpSegments(t *testing.T) {
	disk := faultfs.New(1)
	config := Config{}
	n := open(t, disk, config)
	def := n.create(intKey)
	for k := range int64(60) {
		n.do(write{def: def, rows: span(k, k+1, 1)})
		n.close()
		n = open(t, disk, config)
	}
	n.expect(def, span(0, 60, 1))
	if got := len(n.objectNames(segmentSuffix)); got > 12 {
		t.Errorf("%d segments", got)
	}
}

func TestUncommittedSegmentsAreRemoved(t *testing.T) {
	disk := faultfs.New(1)
	n := open(t, disk, tiny)
	load := write{def: n.create(intKey), rows: span(0, 100, 1)}
	given, _, err := load.prepare(n.Shard)
	must(t, err)
	if got := n.objectNames(segmentSuffix); len(got) != 5 {
		t.Fatalf("a load of five segments stored %v", got)
	}
	if given.Close(); len(n.objectNames(segmentSuffix)) > 0 {
		t.Errorf("a closed Writer left %v", n.objectNames(segmentSuffix))
	}

	interrupted, _, err := load.prepare(n.Shard)
	must(t, err)
	n.crash()
	if interrupted.Close(); len(n.objectNames(segmentSuffix)) != 5 {
		t.Error("a Writer touched the store of a shard that had stopped")
	}
	if n = open(t, disk, tiny); len(n.objectNames(segmentSuffix)) > 0 {
		t.Errorf("Open left %v", n.objectNames(segmentSuffix))
	}
}
