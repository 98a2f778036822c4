package shard

import (
	"context"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/log"
	"github.com/millrace-db/millrace/internal/vfs"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

// An instantLog hands records straight to one reader, so that benchmarks time the shard and not the disk.
type instantLog struct {
	log.Log
	last    uint64
	records chan []byte
}

func (l *instantLog) Append(_ context.Context, record []byte) (uint64, error) {
	l.last++
	l.records <- record
	return l.last, nil
}

func (l *instantLog) Read(uint64) log.Reader                 { return instantReader{l} }
func (l *instantLog) Last(context.Context) (uint64, error)   { return l.last, nil }
func (l *instantLog) Seen() uint64                           { return l.last }
func (l *instantLog) Truncate(context.Context, uint64) error { return nil }

type instantReader struct{ log *instantLog }

func (r instantReader) Close() error { return nil }

func (r instantReader) Next(ctx context.Context) (uint64, []byte, error) {
	select {
	case record := <-r.log.records:
		return r.log.last, record, nil
	case <-ctx.Done():
		return 0, nil, ctx.Err()
	}
}

// openInstant returns a shard for one writer, which never checkpoints by itself.
func openInstant(b *testing.B) *node {
	n, err := tryOpen(b, vfs.OS, b.TempDir(), Config{FlushBytes: 1 << 40, FlushInterval: time.Hour})
	must(b, err)
	n.Stop()
	config := n.config
	config.Log = &instantLog{Log: config.Log, records: make(chan []byte)}
	n.Shard, err = Open(ctx, config)
	must(b, err)
	return n
}

const benchmarkKeys = 6_000_000

func BenchmarkCommit(b *testing.B) {
	n := openInstant(b)
	def := n.create(intKey)
	load := n.prepare(write{def: def, rows: span(0, benchmarkKeys, 1)})
	b.Run("load of 6M rows", func(b *testing.B) {
		for b.Loop() {
			n.commit(Truncate(def.ID), load)
		}
	})
	n.commit(Truncate(def.ID), load)
	for name, rows := range map[string]int{"1 row": 1, "10K rows": 10_000} {
		changes := make([]Change, 1+500_000/(rows+100))
		for i := range changes {
			w := write{def: def}
			for range rows {
				w.rows = append(w.rows, pair{rand.Int64N(benchmarkKeys), 2})
			}
			changes[i] = n.prepare(w)
		}
		b.Run("upsert of "+name, func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				n.commit(changes[i%len(changes)])
			}
		})
	}
	tenth := write{def: def}
	for k := int64(3); k < benchmarkKeys; k += 10 {
		tenth.rows = append(tenth.rows, pair{k, 3})
	}
	update := n.prepare(tenth)
	for name, meanwhile := range map[string][]Change{"": nil, " after another write": {n.prepare(write{def: def, rows: span(0, 1, 2)})}} {
		b.Run("update of 600K rows"+name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				n.commit(Truncate(def.ID), load)
				update.Expect = UnchangedSince(n.newest().sequence)
				n.commit(meanwhile...)
				b.StartTimer()
				n.commit(update)
			}
		})
	}
}

func BenchmarkFirstWriteAfterOpen(b *testing.B) {
	root := b.TempDir()
	n, err := tryOpen(b, vfs.OS, root, Config{})
	must(b, err)
	def := n.create(intKey)
	n.do(write{def: def, rows: span(0, benchmarkKeys, 1)})
	for b.Loop() {
		b.StopTimer()
		n.close()
		b.StartTimer()
		n, err = tryOpen(b, vfs.OS, root, Config{})
		must(b, err)
		n.do(write{def: def, rows: []pair{{rand.Int64N(benchmarkKeys), 2}}})
	}
}

// BenchmarkTransaction times one more statement, which looks a key up and writes it, in an ever longer transaction.
func BenchmarkTransaction(b *testing.B) {
	n := open(b, faultfs.New(1), Config{})
	def := n.create(intKey)
	var overlay Overlay
	for k := int64(0); b.Loop(); k++ {
		base := n.Snapshot()
		snapshot := base.With(&overlay)
		_, _, err := snapshot.Lookup(def.ID, batchOf(def.KeyColumns(), []pair{{k: k}}))
		must(b, err)
		overlay.Add(n.prepare(write{def: def, rows: []pair{{k, 1}}, expect: Absent()}))
		snapshot.Release()
		base.Release()
	}
}
