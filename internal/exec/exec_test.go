package exec

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"go.uber.org/goleak"

	"github.com/millrace-db/millrace/internal/aggregate"
	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
	"github.com/millrace-db/millrace/internal/vector/vectortest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// seeds returns how many of n seeds to run.
func seeds(n uint64) uint64 {
	if testing.Short() {
		return n / 3
	}
	return n
}

// A batchPart is a part of one block.
type batchPart struct{ *vector.Batch }

func (p batchPart) Rows() int                 { return p.Len }
func (p batchPart) Deleted(int) vector.Bitmap { return nil }
func (p batchPart) Read(column catalog.ColumnID, _ int, dst *vector.Vector) error {
	dst.View(p.Cols[column])
	return nil
}
func (p batchPart) Bounds(catalog.ColumnID) (_, _ *vector.Vector, _ error) { return nil, nil, nil }

type parts []plan.Part

func (p parts) Parts(catalog.TableID) ([]plan.Part, error) { return p, nil }

func randomTable(rng *rand.Rand, blocks, blockRows int) (Config, *plan.Scan, *vector.Batch) {
	scan, all := &plan.Scan{}, vector.NewBatch(vectortest.Types)
	for i, t := range vectortest.Types {
		scan.Read = append(scan.Read, plan.ScanColumn{Column: expr.Column{ID: expr.ColumnID(i), Type: t}, Stored: catalog.ColumnID(i)})
	}
	var source parts
	for range blocks {
		b := vectortest.RandomBatch(rng, vectortest.Types, 1+rng.IntN(blockRows))
		source = append(source, batchPart{b})
		all.Append(b)
	}
	return Config{Source: source, Workers: 1 + rng.IntN(5)}, scan, all
}

func collect(t *testing.T, node plan.Node, cfg Config) *vector.Batch {
	t.Helper()
	rows := vector.NewBatch(expr.Types(node.Columns()))
	err := Run(t.Context(), node, cfg, func(b *vector.Batch) error {
		if b.Len == 0 || b.Len > vector.BlockRows {
			t.Errorf("a batch of %d rows", b.Len)
		}
		rows.Append(b)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func TestRowsArriveInOrder(t *testing.T) {
	for seed := range seeds(36) {
		rng := rand.New(rand.NewPCG(seed, 5))
		cfg, scan, all := randomTable(rng, rng.IntN(60), 600)
		var node plan.Node = scan
		var keys []vector.SortKey
		if seed%4 > 0 {
			sort := &plan.Sort{Input: scan}
			for _, c := range rng.Perm(len(scan.Read))[:1+rng.IntN(4)] {
				k := vector.SortKey{Column: c, Descending: rng.IntN(2) == 0, NullsFirst: rng.IntN(2) == 0}
				keys, sort.Keys = append(keys, k), append(sort.Keys, plan.SortKey{Column: scan.Read[c].Column, Descending: k.Descending, NullsFirst: k.NullsFirst})
			}
			node = sort
		}
		want := vector.SortedRows(all, keys)
		if seed%3 > 0 {
			offset, count := rng.IntN(50), rng.IntN(1+rng.IntN(2000))
			node = &plan.Limit{Input: node, Offset: expr.NewInt(types.Int8, int64(offset)), Count: expr.NewInt(types.Int8, int64(count))}
			want = want[min(offset, len(want)):min(offset+count, len(want))]
		}
		for c := 0; seed%4 == 0 && c < len(scan.Read); c++ {
			keys = append(keys, vector.SortKey{Column: c})
		}
		if seed%5 == 0 {
			cfg.Memory = crowded(t)
		}
		got := collect(t, node, cfg)
		if got.Len != len(want) {
			t.Fatalf("seed %d: %d rows, want %d", seed, got.Len, len(want))
		}
		for i, row := range want {
			if vector.CompareRows(keys, got, i, all, int(row)) != 0 {
				t.Fatalf("seed %d: row %d is out of place", seed, i)
			}
		}
	}
}

func TestGroupsAreMergedAcrossWorkers(t *testing.T) {
	count, _ := aggregate.Resolve("count", []types.Type{types.Text.Type()})
	for seed, blockRows := range []int{3, 50, 50, 300, 300, 4000} { // the last needs partitions
		rng := rand.New(rand.NewPCG(uint64(seed), 6))
		cfg, scan, all := randomTable(rng, 40, blockRows)
		if cfg.Workers = 4; seed%2 == 0 {
			cfg.Memory = crowded(t)
		}
		node, keys := &plan.Aggregate{Input: scan}, rng.Perm(len(scan.Read))[:seed]
		for _, c := range keys {
			node.Groups = append(node.Groups, plan.Output{Column: scan.Read[c].Column, Expr: scan.Read[c].Column.Ref()})
		}
		for i, distinct := range []bool{false, true} {
			result := expr.Column{ID: expr.ColumnID(100 + i), Type: count.Result}
			node.Calls = append(node.Calls, plan.Call{Column: result, Func: count, Args: []*expr.Expr{scan.Read[2].Column.Ref()}, Distinct: distinct})
		}
		values := map[string][]string{}
		for row := range all.Len {
			key := vectortest.RowKey(all.Pick(keys), row)
			if values[key] = slices.Grow(values[key], 1); !all.Cols[2].IsNull(row) {
				values[key] = append(values[key], all.Cols[2].Strings[row])
			}
		}
		want, got := map[string]string{}, map[string]string{}
		for key, list := range values {
			want[key] = fmt.Sprint(len(list), len(slices.Compact(slices.Sorted(slices.Values(list)))))
		}
		rows := collect(t, node, cfg)
		for row := range rows.Len {
			key := vectortest.RowKey(&vector.Batch{Cols: rows.Cols[:seed]}, row)
			got[key] += fmt.Sprint(rows.Cols[seed].Ints[row], rows.Cols[seed+1].Ints[row])
		}
		if !maps.Equal(got, want) {
			t.Fatalf("seed %d: %d groups differ from the model's %d", seed, len(got), len(want))
		}
	}
}

func TestCancellingStopsEveryWorker(t *testing.T) {
	column := expr.Column{Type: types.Int8.Type()}
	endless := &plan.Series{Column: column, Start: expr.NewInt(types.Int8, 1), Stop: expr.NewInt(types.Int8, 1<<62)}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	batches := 0
	err := Run(ctx, endless, Config{Workers: 3}, func(*vector.Batch) error {
		if batches++; batches == 10 {
			cancel()
		}
		return nil
	})
	if !errors.Is(err, context.Canceled) || batches != 10 {
		t.Fatalf("%v after %d batches", err, batches)
	}
}

func TestLongRunsAreMergedInMorsels(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 8))
	cfg, scan, all := randomTable(rng, 6, vector.BlockRows)
	for range 3 {
		cfg.Source = slices.Concat(cfg.Source.(parts), cfg.Source.(parts))
		all.Append(all.Clone())
	}
	cfg.Workers = 1 // so that ties keep their order
	for _, c := range rng.Perm(len(scan.Read))[:seeds(4)] {
		other := (c + 1) % len(scan.Read)
		narrow := &plan.Scan{Read: []plan.ScanColumn{scan.Read[c], scan.Read[other]}}
		sort := &plan.Sort{Input: narrow, Keys: []plan.SortKey{{Column: scan.Read[c].Column, Descending: c%2 == 0}}}
		got, rows := collect(t, sort, cfg), all.Pick([]int{c, other})
		if got.Len != all.Len || all.Len < 2*runRows {
			t.Fatalf("%d rows of %d", got.Len, all.Len)
		}
		for i, row := range vector.SortedRows(rows, sortKeys(sort.Keys, narrow.Columns())) {
			if !vector.Same(got.Cols[0], i, rows.Cols[0], int(row)) || !vector.Same(got.Cols[1], i, rows.Cols[1], int(row)) {
				t.Fatalf("by column %d, row %d is out of place", c, i)
			}
		}
	}
}
