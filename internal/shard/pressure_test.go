package shard

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

// A breaker fails the calls that it guards while it is tripped.
type breaker struct{ atomic.Bool }

func (b *breaker) err() error {
	if b.Load() {
		return fmt.Errorf("tripped: %w", syscall.ENOSPC)
	}
	return nil
}

type breakableStore struct {
	store.Store
	*breaker
}

func (s breakableStore) Create(ctx context.Context, name string) (store.Writer, error) {
	if err := s.err(); err != nil {
		return nil, err
	}
	return s.Store.Create(ctx, name)
}

type breakableHead struct {
	store.Head
	*breaker
}

func (h breakableHead) Swap(ctx context.Context, old, next string) error {
	if err := h.err(); err != nil {
		return err
	}
	return h.Head.Swap(ctx, old, next)
}

// withBreakers reopens the shard with a breaker on its store and another on its head.
func (n *node) withBreakers() (onStore, onHead *breaker) {
	onStore, onHead = new(breaker), new(breaker)
	must(n.tb, n.Close())
	n.config.Store, n.config.Head = breakableStore{n.config.Store, onStore}, breakableHead{n.config.Head, onHead}
	var err error
	n.Shard, err = Open(ctx, n.config)
	must(n.tb, err)
	return onStore, onHead
}

// stallCompaction returns the function that lets it go on.
func (n *node) stallCompaction() (resume func()) {
	n.compacting <- struct{}{}
	var resumed atomic.Bool
	resume = func() {
		if !resumed.Swap(true) {
			n.compacting.give()
		}
	}
	n.tb.Cleanup(resume)
	return resume
}

func (n *node) isCrowded() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.pressure.crowded
}

// wantWait checks that a change is held back until its writer gives up.
func (n *node) wantWait(c Change) {
	n.tb.Helper()
	if wait, err := n.Backlog(); wait <= 0 || err != nil {
		n.tb.Fatalf("the backlog is %v, %v", wait, err)
	}
	brief, cancel := context.WithTimeout(ctx, 10*time.Millisecond)
	defer cancel()
	if _, err := n.Commit(brief, c); !errors.Is(err, context.DeadlineExceeded) {
		n.tb.Fatalf("a write that should wait gave %v", err)
	}
}

func TestWritersWaitForCompactionAndHearOfItsFailure(t *testing.T) {
	for name, firstKey := range map[string]func(load int64) int64{
		"new keys": func(load int64) int64 { return 3 * load },
		"hot keys": func(int64) int64 { return 0 },
	} {
		t.Run(name, func(t *testing.T) {
			n := open(t, faultfs.New(1), Config{BulkRows: 2, FlushInterval: time.Hour})
			def := n.create(intKey)
			onStore, _ := n.withBreakers()
			resume := n.stallCompaction()
			limit := int64(surplusLimit + surplusPerTable*len(n.newest().versions))
			for load := int64(0); !n.isCrowded(); load++ {
				if load > 2*limit {
					t.Fatalf("%d segments, and no writer waits", len(n.parts(def)))
				}
				n.do(write{def: def, rows: span(firstKey(load), firstKey(load)+3, 1)})
			}
			n.flush()
			next := n.prepare(write{def: def, rows: span(0, 1, 2)})
			n.wantWait(next)

			onStore.Store(true)
			resume()
			_, err := n.Commit(ctx, next)
			wantCode(t, err, sqlerr.DiskFull, "tripped")
			_, err = n.Backlog()
			wantCode(t, err, sqlerr.DiskFull, "tripped")

			onStore.Store(false)
			must(t, n.compactNow(ctx, nil, n.compactions))
			n.commit(next)
		})
	}
}

func TestLargeLoadsAndDeletesHoldNobodyUp(t *testing.T) {
	n := open(t, faultfs.New(1), tiny)
	def := n.create(intKey)
	n.stallCompaction()
	const rows = 4000
	n.do(write{def: def, rows: span(0, rows, 1)})
	n.flush()
	n.do(write{def: def, delete: true, rows: span(0, rows-10, 0)})
	n.flush()
	if wait, err := n.Backlog(); wait != 0 || err != nil || n.surplus(n.newest()) < 2*surplusLimit {
		t.Fatalf("the backlog is %v, %v with %d surplus segments", wait, err, n.surplus(n.newest()))
	}
}

// Each round stands for a flush interval.
func TestATrickleOfRowsLeavesFewFiles(t *testing.T) {
	const rounds, tables = 300, 3
	disk := faultfs.New(1)
	n := open(t, disk, Config{FlushInterval: time.Hour})
	var defs []*catalog.Table
	for range tables {
		defs = append(defs, n.create(intKey))
	}
	n.stallCompaction() // for the test to take its turns
	for round := range int64(rounds) {
		for i, k := range [tables]int64{round, 0, round * round % 37} {
			n.do(write{def: defs[i], rows: span(k, k+1, round+1)})
		}
		n.flush()
		for n.surplus(n.newest()) > 0 {
			must(t, n.compact(ctx, nil, n.compactions))
		}
		logs, err := disk.List("/data/log")
		must(t, err)
		segments, manifests := len(n.objectNames(segmentSuffix)), len(n.objectNames(manifestSuffix))
		if segments > 30 || manifests > 1 || len(logs) > 3 || disk.Handles() > 32 {
			t.Fatalf("round %d: %d segments, %d manifests, %d files of the log and %d handles",
				round, segments, manifests, len(logs), disk.Handles())
		}
	}
	n.expect(defs[1], span(0, 1, rounds))
}

func TestAHeadThatCannotMoveStopsWritersAndPilesNothingUp(t *testing.T) {
	const flushBytes = 16 << 10
	n := open(t, faultfs.New(1), Config{FlushBytes: flushBytes, FlushInterval: time.Millisecond})
	def := n.create(intKey)
	_, onHead := n.withBreakers()
	onHead.Store(true)
	var written int64
	for ; ; written++ {
		if _, err := n.try(write{def: def, rows: span(written, written+1, 1)}); err != nil {
			wantCode(t, err, sqlerr.DiskFull, "tripped")
			break
		}
		if weight := n.newest().weight; weight > (backlogLimit+1)*flushBytes {
			t.Fatalf("the log has grown to a weight of %d", weight)
		}
	}
	if manifests := n.objectNames(manifestSuffix); len(manifests) > 2 {
		t.Errorf("the store holds %d manifests", len(manifests))
	}
	onHead.Store(false)
	eventually(t, "there is room again", func() bool { return n.AwaitRoom(ctx) == nil })
	n.expect(def, span(0, written, 1))
}

func TestFailingCheckpointsStopEvenATrickle(t *testing.T) {
	n := open(t, faultfs.New(1), tiny)
	def := n.create(intKey)
	onStore, _ := n.withBreakers()
	onStore.Store(true)
	for k := range int64(failureLimit) {
		n.do(write{def: def, rows: span(k, k+1, 1)})
		wantCode(t, n.Checkpoint(ctx), sqlerr.DiskFull, "tripped")
	}
	_, err := n.try(write{def: def, rows: span(0, 1, 2)})
	wantCode(t, err, sqlerr.DiskFull, "tripped")
	onStore.Store(false)
	n.flush()
	n.do(write{def: def, rows: span(0, 1, 2)})
	n.expect(def, span(0, failureLimit, 1), span(0, 1, 2))
}
