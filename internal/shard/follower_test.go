package shard

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/log"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

type readOnlyStore struct {
	store.Store
	tb testing.TB
}

func (s readOnlyStore) Create(_ context.Context, name string) (store.Writer, error) {
	s.tb.Errorf("a follower created %s", name)
	return nil, errors.ErrUnsupported
}

func (s readOnlyStore) Delete(_ context.Context, name string) error {
	s.tb.Errorf("a follower deleted %s", name)
	return errors.ErrUnsupported
}

// repeat runs work over and over until the function that it returns is called.
func repeat(t *testing.T, work func() error) (stop func()) {
	running, cancel := context.WithCancel(ctx)
	var done sync.WaitGroup
	done.Go(func() {
		for running.Err() == nil {
			if err := work(); err != nil {
				t.Error(err)
				return
			}
			time.Sleep(50 * time.Microsecond)
		}
	})
	return func() {
		cancel()
		done.Wait()
	}
}

func TestFollowerAdoptsManifestsUnderWrites(t *testing.T) {
	for seed := range (*seeds + 1) / 2 {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			config := tiny
			config.retainCheckpoints, config.FlushBytes = seed%2*2, 8<<10
			s := &simulation{generator: newGenerator(seed), t: t, model: model{}}
			s.node = open(t, faultfs.New(1), config)
			for range styles {
				s.createAndLoad()
			}
			follower := s.node.follower()
			defer repeat(t, func() error { return follower.Adopt(ctx) })()
			for step := range 120 {
				if step%8 == 4 {
					must(t, s.alter(s.node))
				}
				if s.commit(); step%25 == 0 {
					must(t, s.node.Vacuum(ctx))
				}
				if step%3 == 0 {
					must(t, follower.Await(ctx, s.node.newest().sequence))
					snapshot := follower.Snapshot()
					s.verify(snapshot, s.model)
					snapshot.Release()
				}
			}
			s.node.flush()
			must(t, follower.Adopt(ctx))
			for _, def := range s.defs {
				if !follower.isFlushed(def) {
					t.Errorf("the follower still has a memtable of %s", def.Name)
				}
			}
		})
	}
}

func TestAdoptingMasksRowsChangedSinceTheManifest(t *testing.T) {
	owner := open(t, faultfs.New(1), tiny)
	def := owner.create(intKey)
	follower := owner.follower()
	follower.do(write{def: def, rows: span(0, 10, 1)})

	follower.checkpointing <- struct{}{} // keeps it from adopting early
	owner.flush()
	owner.do(write{def: def, rows: span(0, 3, 2)}, write{def: def, delete: true, rows: span(8, 10, 0)})
	follower.checkpointing.give()
	must(t, follower.Adopt(ctx))

	follower.expect(def, span(0, 3, 2), span(3, 8, 1))
	if p := follower.parts(def)[0]; p.File() == nil || p.LiveRows() != 5 {
		t.Errorf("the first part has file %v and %d live rows, want the owner's segment with 5", p.File(), p.LiveRows())
	}
	_, err := follower.try(write{def: def, rows: span(0, 100, 1)})
	wantCode(t, err, sqlerr.ReadOnlyTransaction, "follower")
	wantCode(t, follower.Checkpoint(ctx), sqlerr.ReadOnlyTransaction, "follower")
}

// A hookedLog calls a function before it starts each reader.
type hookedLog struct {
	log.Log
	before func()
}

func (l hookedLog) Read(from uint64) log.Reader {
	l.before()
	return l.Log.Read(from)
}

func TestAdoptionStartsOverIfTheOwnerDropsTheLogUnderIt(t *testing.T) {
	owner := open(t, faultfs.New(1), Config{retainCheckpoints: 1, FlushInterval: time.Hour})
	def := owner.create(intKey)
	var hook atomic.Pointer[func()]
	template := *owner
	template.config.Log = hookedLog{owner.config.Log, func() { (*hook.Load())() }}
	hook.Store(new(func() {}))
	follower := template.follower()
	put := func(k int64) {
		must(t, follower.Await(ctx, owner.do(write{def: def, rows: span(k, k+1, 1)}).Sequence))
	}

	follower.checkpointing <- struct{}{} // keeps it from adopting by itself
	defer follower.checkpointing.give()
	put(0)
	owner.flush()
	put(1)
	whileItCatchesUp := func() { put(2) }
	asItSwitches := func() {
		owner.flush()
		owner.do(write{def: def, rows: span(3, 4, 1)})
		owner.flush()
	}
	steps := []func(){whileItCatchesUp, asItSwitches}
	hook.Store(new(func() {
		if len(steps) > 0 {
			steps[0]()
			steps = steps[1:]
		}
	}))
	must(t, follower.adopt(ctx))
	if follower.expect(def, span(0, 4, 1)); len(steps) > 0 || !follower.isFlushed(def) {
		t.Error("the newest manifest was not adopted")
	}
}

func TestFollowerSkipsToACheckpointWhenTheLogIsGone(t *testing.T) {
	owner := open(t, faultfs.New(1), tiny)
	resumed := make(chan struct{})
	template := *owner
	template.config.Log = hookedLog{owner.config.Log, func() { <-resumed }}
	follower := template.follower()

	def := owner.create(intKey)
	owner.do(write{def: def, rows: span(0, 50, 1)})
	must(t, owner.Vacuum(ctx))
	last := owner.do(write{def: def, rows: span(0, 5, 2)})
	close(resumed)
	must(t, follower.Await(ctx, last.Sequence))
	follower.expect(def, span(0, 50, 1), span(0, 5, 2))
}
