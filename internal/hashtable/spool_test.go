package hashtable

import (
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
	"github.com/millrace-db/millrace/internal/vector/vectortest"
)

func TestSpoolReplaysEachRowInItsKeysPartition(t *testing.T) {
	replayed := 0
	for seed := range uint64(20) {
		rng := rand.New(rand.NewPCG(seed, 3))
		var ts []types.Type
		for range 3 {
			ts = append(ts, vectortest.Types[rng.IntN(len(vectortest.Types))])
		}
		keys := []int{0, 1, 2}[:1+rng.IntN(3)]
		s, want, got := NewSpool(ts, len(keys)), map[string]int{}, map[string]int{}
		for range 6 {
			b := vectortest.RandomBatch(rng, ts, 1+rng.IntN(1500))
			for row := range b.Len {
				want[vectortest.RowKey(b, row)]++
			}
			for _, row := range s.Add(b) {
				got[vectortest.RowKey(b, int(row))]++
			}
		}
		var r Replay
		for partition := range Partitions {
			_ = r.Each(s, partition, func(b *vector.Batch, tags []uint32) error {
				for row, hash := range Hash(nil, b.Pick(keys)) {
					if got[vectortest.RowKey(b, row)]++; tags[row] != tagOf(hash) || int(partitionOf(tags[row])) != partition {
						t.Fatalf("seed %d: a row of partition %d has another hash than before", seed, partition)
					}
				}
				replayed += b.Len
				return nil
			})
		}
		if s.Reset(); !maps.Equal(got, want) {
			t.Fatalf("seed %d: the rows have changed", seed)
		}
	}
	if replayed < 10_000 {
		t.Errorf("only %d rows were not declined", replayed)
	}
}

func BenchmarkSpool(b *testing.B) {
	const blocks, keys = 1024, 1 << 20
	for _, kind := range []types.Kind{types.Int8, types.UUID} {
		ts, rng := []types.Type{kind.Type()}, rand.New(rand.NewPCG(1, 2))
		batches := make([]*vector.Batch, blocks)
		for i := range batches {
			batches[i] = vector.NewBatch(ts)
			batches[i].Reset(vector.BlockRows)
			for row := range vector.BlockRows {
				if key := rng.Uint64N(keys); kind == types.UUID {
					batches[i].Cols[0].Pairs[row] = types.Pair{Hi: key, Lo: -key}
				} else {
					batches[i].Cols[0].Ints[row] = int64(key)
				}
			}
		}
		s, g := NewSpool(ts, 1), NewGrouper(ts)
		run := func(name string, work func()) {
			b.Run(ts[0].String()+"/"+name, func(b *testing.B) {
				work()
				for b.Loop() {
					work()
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*blocks*vector.BlockRows), "ns/row")
			})
		}
		run("add", func() {
			s.Reset()
			for _, batch := range batches {
				s.Add(batch)
			}
		})
		var r Replay
		run("group", func() {
			for partition := range Partitions {
				g.Reset()
				_ = r.Each(s, partition, func(rows *vector.Batch, tags []uint32) error {
					g.Insert(rows, tags)
					return nil
				})
			}
		})
	}
}
