package hashtable

import (
	"math/rand/v2"
	"testing"

	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
	"github.com/millrace-db/millrace/internal/vector/vectortest"
)

func TestGrouperGivesEachKeyOneNumber(t *testing.T) {
	for seed := range uint64(150) {
		rng := rand.New(rand.NewPCG(seed, 2))
		var ts []types.Type
		for range 1 + rng.IntN(3) {
			ts = append(ts, vectortest.Types[max(0, rng.IntN(len(vectortest.Types)+3)-3)])
		}
		g, numbers, owners := NewGrouper(ts), map[string]uint32{}, map[uint32]string{}
		var b *vector.Batch
		for range 8 {
			if b == nil || rng.IntN(3) > 0 { // else the same domains come again
				b = vectortest.RandomBatch(rng, ts, 1+rng.IntN(400))
			}
			for row, id := range g.Assign(b) {
				key := vectortest.RowKey(b, row)
				if known, ok := numbers[key]; ok && known != id || owners[id] != "" && owners[id] != key {
					t.Fatalf("seed %d: key %s got number %d, which is %s", seed, key, id, owners[id])
				}
				numbers[key], owners[id] = id, key
			}
		}
		for id := range g.Keys().Len {
			if key := vectortest.RowKey(g.Keys(), id); key != owners[uint32(id)] {
				t.Fatalf("seed %d: key %d is stored as %s, want %s", seed, id, key, owners[uint32(id)])
			}
		}
	}
}

// Among this many keys, some share their 32-bit tag.
func TestKeysWithOneTagStayApart(t *testing.T) {
	const keys = 64 * vector.BlockRows
	ts := []types.Type{types.Int8.Type()}
	table, b, ids := New(ts), vector.NewBatch(ts), make([]uint32, vector.BlockRows)
	rng := rand.New(rand.NewPCG(1, 2))
	for range keys / vector.BlockRows {
		b.Reset(vector.BlockRows)
		for i := range b.Len {
			b.Cols[0].Ints[i] = rng.Int64()
		}
		if table.Find(new(Finder), b, ids); ids[0] != Absent {
			t.Fatal("found a key before it was inserted")
		}
		table.Insert(b, ids)
		table.Find(new(Finder), b, ids)
		for i, id := range ids {
			if table.Keys().Cols[0].Ints[id] != b.Cols[0].Ints[i] {
				t.Fatalf("number %d belongs to another key", id)
			}
		}
	}
	if table.Len() != keys {
		t.Fatalf("%d keys, want %d", table.Len(), keys)
	}
}
