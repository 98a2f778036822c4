package exec

import (
	"maps"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/millrace-db/millrace/internal/aggregate"
	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
	"github.com/millrace-db/millrace/internal/vector/vectortest"
)

// The columns of codedTable.
const (
	textKey, risingKey, anyKey, intValue, floatValue, numericValue, flag = 0, 1, 2, 3, 4, 5, 6
)

type partWithDeletions struct {
	batchPart
	deleted vector.Bitmap
}

func (p partWithDeletions) Deleted(int) vector.Bitmap { return p.deleted }

func randomMask(rng *rand.Rand, rows int, share float64) vector.Bitmap {
	mask := vector.Bitmap(nil).Cleared(rows)
	for row := range rows {
		if rng.Float64() < share {
			mask.Set(row)
		}
	}
	return mask
}

// codedTable has a key whose dictionary lasts for some blocks, and one whose frame moves as that of a time does.
func codedTable(rng *rand.Rand) (parts, *plan.Scan) {
	ts := []types.Type{
		types.Text.Type(), types.Int8.Type(), []types.Type{types.Int8.Type(), types.Float8.Type(), types.Numeric.Type()}[rng.IntN(3)],
		types.Int8.Type(), types.Float8.Type(), types.Numeric.Type(), types.Bool.Type(),
	}
	var source parts
	var dict *vector.Vector
	rising := rng.Int64N(100)
	for range 12 {
		rows := []int{30, 200, 900, 1300}[rng.IntN(4)] + rng.IntN(64)
		b := vectortest.RandomBatch(rng, ts, rows)
		if dict == nil || rng.IntN(4) == 0 {
			dict = vectortest.Random(rng, ts[textKey], 1+rng.IntN(6)).Flat(new(vector.Vector))
		}
		coded := func(size int) vector.Codes {
			if rng.IntN(3) == 0 {
				return vector.Codes{}
			}
			codes, run := make([]uint8, rows), []int{1, 60}[rng.IntN(2)]
			for i := 1; i < rows; i++ {
				if codes[i] = codes[i-1]; rng.IntN(run) == 0 {
					codes[i] = uint8(rng.IntN(size))
				}
			}
			return vector.CodesOf(codes)
		}
		b.Cols[textKey].SetDict(rows, coded(dict.Len), dict)
		rising += rng.Int64N(3) - rng.Int64N(2)
		b.Cols[risingKey].SetPacked(ts[risingKey], rows, coded(3), vector.Frame{Base: 60 * rising, Step: 60, MaxCode: 2}, nil)
		if rng.IntN(4) == 0 {
			b.Cols[risingKey].Nulls = randomMask(rng, rows, 0.5)
		}
		b.Cols[flag].SetBools(rows, randomMask(rng, rows, rng.Float64()), nil)
		source = append(source, partWithDeletions{batchPart{b}, randomMask(rng, rows, []float64{0, 0, 0.1, 0.99}[rng.IntN(4)])})
	}
	scan := new(plan.Scan)
	for i, t := range ts {
		scan.Read = append(scan.Read, plan.ScanColumn{Column: expr.Column{ID: expr.ColumnID(i), Type: t}, Stored: catalog.ColumnID(i)})
	}
	return source, scan
}

func randomCall(rng *rand.Rand, scan *plan.Scan, id int) plan.Call {
	number := intValue + rng.IntN(3)
	choices := []struct {
		name    string
		columns []int
	}{
		{"count", nil}, {"count", []int{number}}, {"sum", []int{number}}, {"avg", []int{number}}, {"min", []int{number}},
		{"max", []int{number}}, {"sum", []int{number}}, {"var_pop", []int{number}}, {"covar_pop", []int{floatValue, floatValue}},
		{"bool_and", []int{flag}}, {"bit_xor", []int{intValue}}, {"approx_count_distinct", []int{number}}, {"percentile_disc", nil},
	}
	choice, call := choices[rng.IntN(len(choices))], plan.Call{}
	for _, c := range choice.columns {
		call.Args = append(call.Args, scan.Read[c].Column.Ref())
	}
	if aggregate.IsOrderedSet(choice.name) {
		call.Args = []*expr.Expr{expr.NewConst(vector.Of(types.Float8.Type(), rng.Float64()))}
		call.Order = []plan.OrderKey{{Expr: scan.Read[number].Column.Ref(), Descending: rng.IntN(2) == 0}}
	}
	if rng.IntN(4) == 0 {
		call.Filter = scan.Read[flag].Column.Ref()
	}
	args := exprTypes(call.Args)
	for _, key := range call.Order {
		args = append(args, key.Expr.Type)
	}
	call.Func, _ = aggregate.Resolve(choice.name, args)
	call.Column = expr.Column{ID: expr.ColumnID(id), Type: call.Func.Result}
	return call
}

// Batches of a few rows go through no cells, masks or kernels, so they are the model.
func TestWholeBlocksAggregateLikeSmallBatches(t *testing.T) {
	for seed := range seeds(240) {
		rng := rand.New(rand.NewPCG(seed, 9))
		source, scan := codedTable(rng)
		node := &plan.Aggregate{Input: scan}
		for _, c := range [][]int{nil, {textKey}, {risingKey}, {textKey, risingKey}, nil, {anyKey}, {risingKey, flag, anyKey}}[seed%7] {
			node.Groups = append(node.Groups, plan.Output{Column: scan.Read[c].Column, Expr: scan.Read[c].Column.Ref()})
		}
		keys := len(node.Groups)
		for i := range max(rng.IntN(4), 1-keys) {
			node.Calls = append(node.Calls, randomCall(rng, scan, 100+i))
		}
		cfg := Config{Source: source, Workers: 1 + rng.IntN(2)}
		if keys > 0 && seed%5 == 0 {
			cfg.Memory = crowded(t)
		}
		got, want := collect(t, node, cfg), collect(t, node, Config{Source: source, Workers: 1, BatchRows: 31})
		places := map[string]int{}
		for row := range got.Len {
			places[vectortest.RowKey(&vector.Batch{Cols: got.Cols[:keys]}, row)] = row
		}
		for row := range want.Len {
			place, found := places[vectortest.RowKey(&vector.Batch{Cols: want.Cols[:keys]}, row)]
			if !found || got.Len != want.Len {
				t.Fatalf("seed %d: %d groups are not the model's %d", seed, got.Len, want.Len)
			}
			for i, call := range node.Calls {
				if a, b := got.Cols[keys+i], want.Cols[keys+i]; !vector.Same(a, place, b, row) && !nearlySame(a, place, b, row) {
					t.Fatalf("seed %d: %s%v differs", seed, call.Func.Name, call.Func.Args)
				}
			}
		}
	}
}

func nearlySame(a *vector.Vector, i int, b *vector.Vector, j int) bool {
	return a.Type.Class() == types.FloatClass && !a.IsNull(i) && !b.IsNull(j) &&
		math.Abs(a.Floats[i]-b.Floats[j]) < 1e-10*(1+math.Abs(b.Floats[j]))
}

func TestWorkersCellsBecomeTheResult(t *testing.T) {
	for seed := range seeds(30) {
		rng := rand.New(rand.NewPCG(seed, 12))
		source, scan := codedTable(rng)
		dict := vector.Of(types.Text.Type(), "", "a", "b", "c", "unused")
		if dict.PushNull(); seed%3 == 0 {
			dict.Strings[2] = "a"
		} else {
			dict.Distinct = true
		}
		var large parts // a small batch would reach the table
		for _, part := range source {
			b, codes := part.(partWithDeletions).Batch, make([]uint8, part.Rows())
			for i := range codes {
				codes[i] = []uint8{0, 1, 2, 3, 5}[rng.IntN(5)]
			}
			if b.Cols[textKey].SetDict(b.Len, vector.CodesOf(codes), dict); b.Len >= 200 {
				large = append(large, batchPart{b})
			}
		}
		node := &plan.Aggregate{Input: scan}
		for _, c := range []int{textKey, flag}[:1+seed%2] {
			node.Groups = append(node.Groups, plan.Output{Column: scan.Read[c].Column, Expr: scan.Read[c].Column.Ref()})
		}
		for i, name := range []string{"sum", "count", "max"}[:rng.IntN(4)] {
			f, _ := aggregate.Resolve(name, []types.Type{types.Int8.Type()})
			call := plan.Call{Column: expr.Column{ID: expr.ColumnID(100 + i), Type: f.Result}, Func: f}
			call.Args, call.Filter = []*expr.Expr{scan.Read[intValue].Column.Ref()}, scan.Read[flag].Column.Ref()
			node.Calls = append(node.Calls, call)
		}
		got := map[string]int{}
		err := Run(t.Context(), node, Config{Source: large, Workers: 3}, func(b *vector.Batch) error {
			if coded := b.Cols[0].Form == vector.Dict; coded != dict.Distinct {
				t.Errorf("seed %d: whether the keys were left as codes is %t", seed, coded)
			}
			got = rowCounts(b)
			return nil
		})
		if want := rowCounts(collect(t, node, Config{Source: large, Workers: 1, BatchRows: 31})); err != nil || !maps.Equal(got, want) {
			t.Fatalf("seed %d: %v; got %v, want %v", seed, err, got, want)
		}
	}
}
