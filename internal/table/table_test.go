package table

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/segment"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

const keyColumn, valueColumn catalog.ColumnID = 1, 2

func define(key types.Kind) *catalog.Table {
	return &catalog.Table{ID: 1, Name: "t", Key: []catalog.ColumnID{keyColumn}, Columns: []catalog.Column{
		{ID: keyColumn, Name: "k", Type: key.Type()},
		{ID: valueColumn, Name: "v", Type: types.Int8.Type()},
	}}
}

var pairs = define(types.Int8)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func ints(columns ...[]int64) *vector.Batch {
	b := &vector.Batch{Len: len(columns[0])}
	for _, values := range columns {
		v := new(vector.Vector)
		vector.SetValues(v, types.Int8.Type(), values, nil)
		b.Cols = append(b.Cols, v)
	}
	return b
}

func counting(from, n int) []int64 {
	values := make([]int64, n)
	for i := range values {
		values[i] = int64(from + i)
	}
	return values
}

func filesOf(tb testing.TB, rows *vector.Batch, rowsEach int) []*File {
	return filesUnder(tb, pairs, rows, rowsEach)
}

func filesUnder(tb testing.TB, def *catalog.Table, rows *vector.Batch, rowsEach int) []*File {
	var files []*File
	for from := 0; from < rows.Len; from += rowsEach {
		var piece vector.Batch
		var out bytes.Buffer
		piece.Slice(rows, from, min(from+rowsEach, rows.Len))
		b := NewBuilder(def, rowsEach, types.NegInfinity, 0)
		must(tb, b.Append(&piece))
		must(tb, b.Write(context.Background(), &out))
		files = append(files, OpenFile("built", b.Rows(), out.Bytes()))
	}
	return files
}

func apply(tb testing.TB, t *Table, e Edit) int64 {
	tb.Helper()
	effect, err := t.Apply(e, Stamp{Sequence: 1})
	must(tb, err)
	return effect.Removed
}

// startRewrite writes the parts anew, and returns a function that puts the result in their place.
func startRewrite(tb testing.TB, t *Table, parts []*Part) (finish func()) {
	r := NewRewrite(parts)
	r.Follow(t.Version())
	var file *File
	if r.Rows() > 0 {
		var out bytes.Buffer
		must(tb, r.Write(context.Background(), &out))
		file = OpenFile("rewritten", r.Rows(), out.Bytes())
	}
	return func() { t.Replace(r, file) }
}

func expect(tb testing.TB, v *Version, want map[int64]int64) {
	tb.Helper()
	got := map[int64]int64{}
	var keys, values vector.Vector
	rows := 0
	for p, live := range (Delta{After: v}).Added() {
		must(tb, p.Gather(keyColumn, live, &keys))
		must(tb, p.Gather(valueColumn, live, &values))
		for i, k := range keys.Ints {
			got[k] = values.Ints[i]
		}
		rows += len(live)
	}
	if rows != len(want) || v.LiveRows() != int64(rows) || !maps.Equal(got, want) {
		tb.Fatalf("the table has %d rows of %d keys and reports %d; the model has %d, or other values", rows, len(got), v.LiveRows(), len(want))
	}
}

func TestTableAgreesWithModel(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4)) // so that large edits are placed by several workers
	for name, c := range map[string]struct {
		mask                  int64
		keys, partRows, steps int
		rise                  int // of the keys at each step; those of one edit then differ
	}{
		"whole digests":      {-1, 300, 50, 150, 0},
		"rising keys":        {-1, 120, 50, 300, 25},
		"rising, 64 digests": {0x703 | 1<<35, 200, 50, 300, 40},
		"64 digests":         {0x703 | 1<<35, 300, 50, 150, 0},
		"one digest":         {0, 40, 50, 60, 0},
		"several workers":    {1<<20 - 1, 40_000, 70_000, 5, 0},
		"one key repeated":   {-1, 1, 40_000, 3, 0},
	} {
		t.Run(name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, uint64(c.keys)))
			table, model := New(pairs, c.partRows, 0), map[int64]int64{}
			table.index = &index{mask: c.mask}
			finishRewrite, written := func() {}, 0
			for step := range c.steps {
				keys := make([]int64, c.partRows+random.IntN(c.partRows/4))
				if step >= 2 { // the first two overflow a part
					keys = keys[:1+random.IntN(len(keys))]
				}
				for i := range keys {
					keys[i] = random.Int64N(int64(c.keys))
				}
				if c.rise > 0 {
					window := step
					if step%5 == 0 { // a late edit
						window = random.IntN(step + 1)
					}
					for i, k := range random.Perm(c.keys)[:len(keys)] {
						keys[i] = int64(k + window*c.rise)
					}
				}
				values := counting(written, len(keys))
				written += len(keys)
				e := []Edit{{Batch: ints(keys, values)}, {}, {Delete: true, Batch: ints(keys)}}[step%3]
				if e.Batch == nil {
					e.Files = filesOf(t, ints(keys, values), c.partRows)
				}
				before, was := table.Version(), maps.Clone(model)
				for i, k := range keys {
					if delete(model, k); !e.Delete {
						model[k] = values[i]
					}
				}
				apply(t, table, e)
				if step%4 == 3 {
					finishRewrite()
					table.Seal()
					parts := table.Version().Parts()
					from := random.IntN(len(parts))
					finishRewrite = startRewrite(t, table, parts[from:from+1+random.IntN(len(parts)-from)])
				}
				expect(t, table.Version(), model)
				expect(t, before, was)
				if got := table.index.len(); got != table.indexedRows() {
					t.Fatalf("step %d: the index has %d keys, want %d", step, got, table.indexedRows())
				}
			}
			if c.rise > 0 && table.index.len() == table.live {
				t.Error("no row stayed out of the index")
			}
		})
	}
}

func TestKeysAreEqualAsValuesNotAsBits(t *testing.T) {
	day, hours := types.Span{Days: 1}.Pair(), types.Span{Micros: 24 * 3600e6}.Pair()
	for _, keys := range []*vector.Vector{
		vector.Of(types.Float8.Type(), 0, math.NaN(), math.Copysign(0, -1), -math.NaN()),
		vector.Of(types.Interval.Type(), day, types.Pair{}, hours, types.Pair{}),
		vector.Of(types.Char.Type(), "a", "", "a  ", " "),
	} {
		rows := &vector.Batch{Len: 4, Cols: []*vector.Vector{keys, ints(counting(0, 4)).Cols[0]}}
		if removed := apply(t, New(define(keys.Type.Kind), 10, 0), Edit{Batch: rows}); removed != 2 {
			t.Errorf("%s: %d rows were replaced, want 2", keys.Type, removed)
		}
	}
}

func restored(tb testing.TB, files []*File) *Table {
	t := New(pairs, segment.MaxRows, 0)
	for _, f := range files {
		must(tb, t.restore(StoredPart{Rows: f.Rows, Stamp: &Stamp{}}, f))
	}
	return t
}

func TestDraftMasksFewKeysAndMany(t *testing.T) {
	const rows = 20_000
	table, model := restored(t, filesOf(t, ints(counting(0, rows), make([]int64, rows)), rows/2)), map[int64]int64{}
	apply(t, table, Edit{Batch: ints(counting(rows-10, 20), make([]int64, 20))})
	for k := range int64(rows + 10) {
		model[k] = 0
	}
	base, committed, draft := table.Version(), maps.Clone(model), NewDraft()
	for i, keys := range [][]int64{{3, rows + 1, -1}, {3, 4, rows + 2}, counting(9000, 3000), counting(8000, 1500), {rows}} {
		e := Edit{Batch: ints(keys, keys)}
		if i%2 == 1 {
			e = Edit{Delete: true, Batch: ints(keys)}
		}
		for _, k := range keys {
			if delete(model, k); !e.Delete {
				model[k] = k
			}
		}
		draft = draft.Add(e, 0)
		v, err := draft.Over(pairs, Base{Rows: base})
		must(t, err)
		expect(t, v, model)
	}
	expect(t, base, committed)
}

func TestCompactionsPickCheapAndDeadRuns(t *testing.T) {
	for _, c := range []struct {
		sizes   []int
		deleted int // keys from the first on
		want    string
	}{
		{[]int{5, 5, 5}, 0, "[]"},
		{[]int{5, 5, 5, 5}, 0, "[4]"},
		{[]int{60, 5, 5, 5}, 0, "[]"},
		{[]int{60, 5, 5, 5, 5}, 0, "[4]"},
		{[]int{25, 25, 25, 25, 25, 25, 25, 25, 25}, 0, "[4 4]"},
		{[]int{100, 100}, 30, "[]"},
		{[]int{100, 100}, 31, "[1]"},
	} {
		table, next := New(pairs, 100, 0), 0
		for _, size := range c.sizes {
			apply(t, table, Edit{Files: filesOf(t, ints(counting(next, size), counting(0, size)), size)})
			next += size
		}
		apply(t, table, Edit{Delete: true, Batch: ints(counting(0, c.deleted))})
		var got []int
		for _, run := range table.Version().Compactions(Size{Rows: 100, Bytes: partBytes}) {
			got = append(got, len(run))
		}
		if fmt.Sprint(got) != c.want {
			t.Errorf("segments of %v rows, %d deleted: runs of %v, want %s", c.sizes, c.deleted, got, c.want)
		}
	}
}
