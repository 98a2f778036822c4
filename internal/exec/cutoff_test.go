package exec

import (
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A boundedPart has integer columns in many blocks, and counts how often its last column is read.
type boundedPart struct {
	*vector.Batch
	deleted vector.Bitmap
	reads   *atomic.Int64
}

func (p boundedPart) Rows() int { return p.Len }

func (p boundedPart) Deleted(block int) vector.Bitmap {
	return p.deleted[block*vector.BlockRows/64 : min((block+1)*vector.BlockRows/64, len(p.deleted))]
}

func (p boundedPart) Read(column catalog.ColumnID, block int, dst *vector.Vector) error {
	if int(column) == len(p.Cols)-1 {
		p.reads.Add(1)
	}
	dst.Slice(p.Cols[column], block*vector.BlockRows, min((block+1)*vector.BlockRows, p.Len))
	return nil
}

func (p boundedPart) Bounds(column catalog.ColumnID) (lowest, highest *vector.Vector, _ error) {
	v := p.Cols[column]
	lowest, highest = vector.New(v.Type), vector.New(v.Type)
	for from := 0; from < p.Len; from += vector.BlockRows {
		least, greatest := types.Infinity, types.NegInfinity
		for row := from; row < min(from+vector.BlockRows, p.Len); row++ {
			if !v.IsNull(row) {
				least, greatest = min(least, v.Ints[row]), max(greatest, v.Ints[row])
			}
		}
		if least > greatest || least%11 == 0 {
			lowest.PushNull()
			highest.PushNull()
		} else {
			vector.Push(lowest, least)
			vector.Push(highest, greatest)
		}
	}
	return lowest, highest, nil
}

func TestTopNSkipsBlocksAndAgreesWithAFullSort(t *testing.T) {
	var reads atomic.Int64
	blocks := 0
	for seed := range seeds(45) {
		rng := rand.New(rand.NewPCG(seed, 7))
		ts := []types.Type{types.Int8.Type(), types.Int8.Type(), types.Int8.Type()}
		scan, live := &plan.Scan{}, vector.NewBatch(ts)
		for i, t := range ts {
			scan.Read = append(scan.Read, plan.ScanColumn{Column: expr.Column{ID: expr.ColumnID(i), Type: t}, Stored: catalog.ColumnID(i)})
		}
		scan.Filters = []*expr.Expr{expr.NewPredicate(expr.Lt, scan.Read[1].Column.Ref(), expr.NewInt(types.Int8, 1+rng.Int64N(1<<rng.IntN(11))))}
		limit, tie, nullShare := scan.Filters[0].Args[1].Value.Ints[0], int64(1)<<rng.IntN(16), 1<<rng.IntN(24)
		var source parts
		for range 3 {
			p, start := boundedPart{Batch: vector.NewBatch(ts), reads: &reads}, rng.Int64N(100_000)
			p.Reset(1 + rng.IntN(6*vector.BlockRows))
			p.deleted = p.deleted.Cleared(p.Len)
			var passing []uint32
			for row := range p.Len {
				p.Cols[0].Ints[row], p.Cols[1].Ints[row], p.Cols[2].Ints[row] = (start+int64(row)+rng.Int64N(500))/tie, rng.Int64N(1000), rng.Int64()
				if rng.IntN(nullShare) == 0 {
					p.Cols[0].SetNull(row)
				}
				if rng.IntN(10) == 0 {
					p.deleted.Set(row)
				} else if p.Cols[1].Ints[row] < limit {
					passing = append(passing, uint32(row))
				}
			}
			live.AppendRows(p.Batch, passing)
			source, blocks = append(source, p), blocks+blocksIn(p)
		}
		sort := &plan.Sort{Input: scan}
		for _, read := range scan.Read[:1+rng.IntN(3)] {
			sort.Keys = append(sort.Keys, plan.SortKey{Column: read.Column, Descending: rng.IntN(2) == 0, NullsFirst: rng.IntN(2) == 0})
		}
		keys, count := sortKeys(sort.Keys, scan.Columns()), 1+rng.IntN(1<<rng.IntN(10))
		got := collect(t, &plan.Limit{Input: sort, Count: expr.NewInt(types.Int8, int64(count))}, Config{Source: source, Workers: 1 + rng.IntN(3)})
		want := vector.SortedRows(live, keys)[:min(count, live.Len)]
		if got.Len != len(want) {
			t.Fatalf("seed %d: %d rows, want %d", seed, got.Len, len(want))
		}
		for i, row := range want {
			if vector.CompareRows(keys, got, i, live, int(row)) != 0 {
				t.Fatalf("seed %d: row %d is out of place", seed, i)
			}
		}
	}
	if 3*reads.Load() > 2*int64(blocks) {
		t.Errorf("%d of %d blocks were read in full", reads.Load(), blocks)
	}
}
