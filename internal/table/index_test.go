package table

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/segment"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func TestSegmentsEnterTheIndexOneAtATimeOnceItPays(t *testing.T) {
	const rows = 30_000
	table, model := restored(t, filesOf(t, ints(counting(0, rows), counting(0, rows)), rows/3)), map[int64]int64{}
	for k := range int64(rows) {
		model[k] = k
	}
	writes := 0
	for left := 3; left > 0; writes++ {
		k := int64(writes * 7919 % rows)
		for _, e := range []Edit{{Batch: ints([]int64{k, -k, k, 5}, []int64{1, 2, 3, k})}, {Delete: true, Batch: ints([]int64{k + 1, k + 1})}} {
			apply(t, table, e)
			was := left
			if left = len(slices.DeleteFunc(slices.Clone(table.parts), func(p *Part) bool { return p.indexed })); left < was-1 {
				t.Fatalf("one write entered %d segments", was-left)
			}
		}
		model[-k] = 2
		model[k], model[5] = 3, k
		delete(model, k+1)
	}
	if expect(t, table.Version(), model); writes < 300 || writes > 5000 {
		t.Errorf("the index was complete after %d small writes", writes)
	}
}

func TestCoresShareSearchingAndEntering(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	const rows = 4 * sortedRows
	keys, model := counting(0, rows), map[int64]int64{}
	rand.New(rand.NewPCG(2, 2)).Shuffle(rows, func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	write := func(keys []int64, firstValue int) *vector.Batch {
		for i, k := range keys {
			model[k] = int64(firstValue + i)
		}
		return ints(keys, counting(firstValue, len(keys)))
	}
	table := restored(t, filesOf(t, write(keys, 0), rows/16))
	unprobed := func() bool {
		return slices.ContainsFunc(table.parts, func(p *Part) bool { return !p.file.keysRead.Load() })
	}
	before := unprobed()
	if must(t, table.Version().Probe(keysEdit(ints(counting(0, fewKeys+1))))); !before || unprobed() {
		t.Errorf("some keys were unread before a probe: %v; after it: %v", before, unprobed())
	}
	found, err := table.Version().Lookup(ints(counting(rows-vector.BlockRows+10, vector.BlockRows)))
	if must(t, err); len(found.Keys) != vector.BlockRows-10 {
		t.Errorf("a look-up found %d keys", len(found.Keys))
	}
	apply(t, table, Edit{Batch: write(counting(5, vector.BlockRows), rows)})
	expect(t, table.Version(), model)
	// Each key comes again in the share of another core.
	apply(t, table, Edit{Files: filesOf(t, write(slices.Concat(keys[:rows/2], keys[:rows/2]), 2*rows), rows)})
	expect(t, table.Version(), model)
}

func TestKeysMayComeAsCodes(t *testing.T) {
	files := filesOf(t, ints(counting(0, 100), counting(0, 100)), 100)
	table := restored(t, files)
	var keys vector.Batch
	must(t, table.parts[0].readKeys(0, &keys))
	if removed := apply(t, table, keysEdit(&keys)); keys.Cols[0].Form == vector.Flat || removed != 100 {
		t.Errorf("keys of form %d removed %d rows", keys.Cols[0].Form, removed)
	}
}

func TestOnlyOverlappingSegmentsAreIndexed(t *testing.T) {
	const rows = 20_000
	for _, shuffled := range []bool{false, true} {
		table, keys := New(pairs, segment.MaxRows, 0), counting(0, rows)
		if shuffled {
			rand.New(rand.NewPCG(1, 1)).Shuffle(rows, func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
		}
		apply(t, table, Edit{Files: filesOf(t, ints(keys, keys), rows/10)})
		apply(t, table, Edit{Batch: ints(counting(rows, 100), counting(0, 100))})
		table.Seal()
		startRewrite(t, table, table.Version().Parts()[10:])()
		if got := table.index.len(); shuffled && got != rows || !shuffled && got != 0 {
			t.Errorf("shuffled: %v; the index has %d keys", shuffled, got)
		}
	}
}

func TestLargeBucketsLieOutsideTheHeap(t *testing.T) {
	x := &index{mask: -1 << bucketBits} // one bucket
	digests := make([]int64, 4*mappedWords)
	for i := range digests {
		digests[i] = rand.Int64()
		x.add(digests[i], locate(1, uint32(i)))
	}
	if runtime.GC(); x.buckets[0].mapping == nil {
		t.Error("a large bucket is in the heap")
	}
	for i, digest := range digests {
		x.remove(digest, locate(1, uint32(i))) // panics if the row was lost
	}
	if x.shrink(0); x.buckets[0].mapping != nil {
		t.Error("an empty bucket kept its mapping")
	}
}

func TestAppendsNeedNoIndex(t *testing.T) {
	keyless := define(types.Int8)
	keyless.Key = nil
	table, n := New(keyless, 1000, 0), counting(0, 5000)
	if apply(t, table, Edit{Batch: ints(n, n, n, n)}); table.index.len() > 0 || table.live != 5000 {
		t.Errorf("%d rows, %d in the index", table.live, table.index.len())
	}
}

func (x *index) bytes() (total int) {
	for i := range x.buckets {
		total += 8 * cap(x.buckets[i].words)
	}
	return total
}

func TestIndexTakesAtMostSixteenBytesAKey(t *testing.T) {
	const slack = bucketCount * 16 * 8
	table := New(pairs, segment.MaxRows, 0)
	for step := range 40 {
		keys := counting(step%20*10_000, 10_000)
		if step < 20 {
			apply(t, table, Edit{Batch: ints(keys, keys)})
		} else {
			apply(t, table, Edit{Delete: true, Batch: ints(keys)})
		}
		if got := table.index.bytes(); got > 16*int(table.live)+slack {
			t.Fatalf("%d bytes for %d keys", got, table.live)
		}
	}
}

func TestVersionsAreComparedWithRowsOutsideTheIndex(t *testing.T) {
	const rows = 5000
	def := define(types.Int8)
	def.VersionColumn = valueColumn
	table, model := New(def, segment.MaxRows, 0), map[int64]int64{}
	for k := range int64(rows) {
		model[k] = k
	}
	apply(t, table, Edit{Files: filesOf(t, ints(counting(0, rows), counting(0, rows)), rows)})
	apply(t, table, Edit{Files: filesOf(t, ints([]int64{10, 20, 30, 30}, []int64{9, 21, 31, 30}), 4)})
	apply(t, table, Edit{Batch: ints([]int64{40, 50}, []int64{39, 51})})
	model[20], model[30], model[50] = 21, 31, 51
	if expect(t, table.Version(), model); table.parts[0].indexed {
		t.Error("a few keys had a segment indexed")
	}
}

// The bounds of a text may be cut short, and those of a long char are unknown.
func TestBoxesHoldKeysOfSeveralColumns(t *testing.T) {
	const rows = 6000
	for _, kind := range []types.Kind{types.Text, types.Char} {
		for _, prefix := range []string{"", strings.Repeat("x", 62)} {
			def := define(kind)
			def.Key = []catalog.ColumnID{keyColumn, valueColumn}
			keys := func(numbers []int64) *vector.Batch {
				b := vector.NewBatch(catalog.Types(def.Columns))
				for _, n := range numbers {
					vector.Push(b.Cols[0], fmt.Sprintf("%s%04d", prefix, n/7))
					vector.Push(b.Cols[1], n%7)
				}
				b.Len = len(numbers)
				return b
			}
			table := New(def, segment.MaxRows, 0)
			loaded := apply(t, table, Edit{Files: filesUnder(t, def, keys(counting(0, rows)), rows/3)})
			edges := []int64{0, rows/3 - 1, rows / 3, rows - 1, rows}
			if removed := apply(t, table, Edit{Batch: keys(edges)}); loaded != 0 || removed != 4 {
				t.Errorf("%v keys after %q: the load replaced %d rows, and the upsert %d", kind, prefix, loaded, removed)
			}
		}
	}
}

func TestRetiringRowsEmptiesTheIndex(t *testing.T) {
	table := New(pairs, segment.MaxRows, 0)
	apply(t, table, Edit{Batch: ints([]int64{1, 2, 3}, []int64{7, 8, 7})})
	must(t, table.Retire(Span{Through: 1, Column: valueColumn, Values: []int64{7}}, Stamp{Sequence: 2}))
	apply(t, table, Edit{Batch: ints([]int64{1, 2}, []int64{5, 6})})
	expect(t, table.Version(), map[int64]int64{1: 5, 2: 6})
}

func BenchmarkIndex(b *testing.B) {
	const keys, batch = 6_000_000, 10_000
	perKey := func(b *testing.B, n int) { b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/key") }
	rising, shuffled := counting(0, keys), counting(0, keys)
	rand.Shuffle(keys, func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	for name, all := range map[string][]int64{"rising": rising, "shuffled": shuffled} {
		files := filesOf(b, ints(all, make([]int64, keys)), segment.MaxRows)
		b.Run(name+"/load", func(b *testing.B) {
			for b.Loop() {
				apply(b, New(pairs, segment.MaxRows, 0), Edit{Files: files})
			}
			perKey(b, keys)
		})
		table := restored(b, files)
		find := func(b *testing.B) {
			wanted := make([]int64, batch)
			for b.Loop() {
				for i := range wanted {
					wanted[i] = rand.Int64N(keys)
				}
				_, err := table.find(ints(wanted))
				must(b, err)
			}
			perKey(b, batch)
		}
		b.Run(name+"/find in digest orders", find)
		b.Run(name+"/build", func(b *testing.B) {
			for b.Loop() {
				table.dropIndex()
				for _, p := range table.parts {
					p.searched = math.MaxInt32
				}
				table.enterSome(math.MaxInt64)
			}
			perKey(b, keys)
			b.ReportMetric(float64(table.index.bytes())/keys, "B/key")
		})
		b.Run(name+"/find in the index", find)
	}
}
