package vector_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
	"github.com/millrace-db/millrace/internal/vector/vectortest"
)

func eachBatch(t *testing.T, check func(rng *rand.Rand, b *vector.Batch)) {
	t.Helper()
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 1))
		if check(rng, vectortest.RandomBatch(rng, vectortest.Types, rng.IntN(300))); t.Failed() {
			t.Fatalf("seed %d", seed)
		}
	}
}

func wantRows(t *testing.T, what string, got, src *vector.Batch, rows []uint32) {
	t.Helper()
	for c, col := range got.Cols {
		if got.Len != len(rows) || col.Len != len(rows) || col.Nulls != nil && len(col.Nulls) != vector.Words(col.Len) {
			t.Errorf("%s: %d rows and %d null words, want %d rows", what, col.Len, len(col.Nulls), len(rows))
			return
		}
		nulls := 0
		for i, row := range rows {
			if !vector.Same(col, i, src.Cols[c], int(row)) {
				t.Errorf("%s: row %d of %s differs", what, i, col.Type)
				return
			}
			if col.IsNull(i) {
				nulls++
			}
		}
		if marked := col.NullRows(new(vector.Bitmap)).Count(); marked != nulls {
			t.Errorf("%s: %d bits for %d NULLs", what, marked, nulls)
		}
	}
}

func TestMovingRowsKeepsTheirValues(t *testing.T) {
	var out vector.Batch // reused, as operators do
	eachBatch(t, func(rng *rand.Rand, b *vector.Batch) {
		all, mask, share := vector.Sequence(nil, b.Len), vector.Bitmap(nil).Cleared(b.Len), rng.Float64()
		for i := range b.Len {
			if rng.Float64() < share*share {
				mask.Set(i)
			}
		}
		var selection vector.Selection
		selection.Set(mask)
		rows := selection.Rows()

		out.Select(b, &selection)
		wantRows(t, "Select", &out, b, rows)
		out.Gather(b, rows)
		wantRows(t, "Gather", &out, b, rows)
		out.Flatten(b)
		wantRows(t, "Flatten", &out, b, all)
		out.Hold(b)
		wantRows(t, "Hold", &out, b, all)
		from := rng.IntN(b.Len + 1)
		to := from + rng.IntN(b.Len-from+1)
		out.Slice(b, from, to)
		wantRows(t, "Slice", &out, b, all[from:to])

		grown := b.Clone()
		grown.AppendRows(b, rows)
		grown.Append(b)
		wantRows(t, "Append", grown, b, slices.Concat(all, rows, all))

		read, rest, err := vector.ReadBatch(append(vector.AppendBatch(nil, b), 7))
		if err != nil || !slices.Equal(rest, []byte{7}) {
			t.Fatalf("ReadBatch: %v, with %v left", err, rest)
		}
		wantRows(t, "ReadBatch", read, b, all)
	})
}

func TestSortedRowsAgreesWithComparing(t *testing.T) {
	eachBatch(t, func(rng *rand.Rand, b *vector.Batch) {
		var keys []vector.SortKey
		for _, column := range rng.Perm(len(b.Cols))[:1+rng.IntN(3)] {
			keys = append(keys, vector.SortKey{Column: column, Descending: rng.IntN(2) == 0, NullsFirst: rng.IntN(2) == 0})
		}
		want := vector.Sequence(nil, b.Len)
		slices.SortStableFunc(want, func(i, j uint32) int { return vector.CompareRows(keys, b, int(i), b, int(j)) })
		if got := vector.SortedRows(b.Clone(), keys); !slices.Equal(got, want) {
			t.Errorf("by %v: got %v, want %v", keys, got, want)
		}
	})
}

func TestDigestsHashTheDocumentedBytes(t *testing.T) {
	one := vector.Of(types.Int2.Type(), int64(1))
	for want, key := range map[string][]*vector.Vector{
		"\x01\x00\x00\x00\x00\x00\x00\x00":                     {one},
		"\x01\x00\x00\x00\x00\x00\x00\x00\x02\x00\x00\x00ab":   {one, vector.Of(types.Text.Type(), "ab")},
		"\x01\x00\x00\x00a":                                    {vector.Of(types.CharOf(3), "a  ")},
		"\x09\x00\x00\x00\x01\x80\x00\x00\x00\x00\x00\x00\x01": {arrayOf(one, []uint32{0})},
		"\x03\x00\x00\x001.5":                                  {vector.Of(types.Numeric.Type(), numeric.New(1500, 3))},
	} {
		got := new(vector.Digester).Digests(&vector.Batch{Len: 1, Cols: key})[0]
		if got != int64(xxh3.HashString(want)>>1) {
			t.Errorf("the digest of %q is %d", want, got)
		}
	}
}

func FuzzReadBatch(f *testing.F) {
	f.Add(vector.AppendBatch(nil, vectortest.RandomBatch(rand.New(rand.NewPCG(1, 1)), vectortest.Types, 5)))
	f.Fuzz(func(t *testing.T, data []byte) {
		if b, _, err := vector.ReadBatch(data); err == nil && len(b.Cols) > 0 {
			wantRows(t, "Clone", b.Clone(), b, vector.Sequence(nil, b.Len))
		}
	})
}
