package exec

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/aggregate"
	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A rangedPart is a batchPart of integers that knows its bounds.
type rangedPart struct{ batchPart }

func (p rangedPart) Bounds(column catalog.ColumnID) (lowest, highest *vector.Vector, _ error) {
	v := p.Cols[column]
	return vector.Of(v.Type, slices.Min(v.Ints)), vector.Of(v.Type, slices.Max(v.Ints)), nil
}

func TestRangesOfAKeyGiveEachGroupOnce(t *testing.T) {
	const blocks, blockRows = 60, 1500
	bigint := types.Int8.Type()
	count, err := aggregate.Resolve("count", nil)
	if err != nil {
		t.Fatal(err)
	}
	key := expr.Column{ID: 1, Type: bigint}
	node := &plan.Aggregate{
		Input:  &plan.Scan{Read: []plan.ScanColumn{{Column: key}}},
		Groups: []plan.Output{{Column: expr.Column{ID: 2, Type: bigint}, Expr: key.Ref()}},
		Calls:  []plan.Call{{Column: expr.Column{ID: 3, Type: bigint}, Func: count}},
	}
	type group struct {
		key    int64
		isNull bool
	}
	for seed, shape := range []struct {
		first, rowsPerKey, direction int64
		inRanges                     bool
	}{{-9000, 2, 1, true}, {math.MinInt64, 1, 1, true}, {math.MaxInt64, 2, -1, true}, {0, 50, 1, false}} {
		rng, want := rand.New(rand.NewPCG(uint64(seed), 6)), map[group]int64{}
		var source parts
		for block := range int64(blocks) {
			b := vector.NewBatch([]types.Type{bigint})
			b.Reset(blockRows)
			for i := range b.Len {
				row := block*blockRows + int64(i) + rng.Int64N(20)
				if block >= blocks-2 { // corrections, one block of them with unknown bounds
					row = rng.Int64N(blocks * blockRows)
				}
				g := group{key: shape.first + shape.direction*(row/shape.rowsPerKey)}
				if b.Cols[0].Ints[i] = g.key; rng.IntN(3000) == 0 {
					b.Cols[0].SetNull(i)
					g = group{isNull: true}
				}
				want[g]++
			}
			if source = append(source, rangedPart{batchPart{b}}); block == blocks-1 {
				source[block] = batchPart{b}
			}
		}
		cfg := Config{Source: source, Workers: 3, Profile: new(Profile)}
		rows := collect(t, node, cfg)
		if figures := cfg.Profile.Describe(node); strings.Contains(figures, "key_ranges") != shape.inRanges || rows.Len != len(want) {
			t.Fatalf("%+v: %s, want %d rows", shape, figures, len(want))
		}
		for i, got := range rows.Cols[1].Ints {
			g := group{key: rows.Cols[0].Ints[i]}
			if rows.Cols[0].IsNull(i) {
				g = group{isNull: true}
			}
			if got != want[g] {
				t.Fatalf("%+v: %+v has %d rows, want %d", shape, g, got, want[g])
			}
		}
	}
}
