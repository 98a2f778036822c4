package exec

import (
	"maps"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/aggregate"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/memory"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
	"github.com/millrace-db/millrace/internal/vector/vectortest"
)

func TestSpoolingChangesNoGroup(t *testing.T) {
	defer func(usual spoolLimits) { spooling = usual }(spooling)
	const runs = 24
	reached := map[string]int{}
	for seed := range seeds(runs) {
		rng := rand.New(rand.NewPCG(seed, 11))
		cfg, scan, _ := randomTable(rng, 24, 700)
		if seed%3 == 0 {
			repeatRows(rng, cfg.Source.(parts))
		}
		node := randomGrouping(rng, scan)
		spooling = spoolLimits{sampleGroups: math.MaxInt32}
		want := rowCounts(collect(t, node, cfg))

		spooling = spoolLimits{sampleGroups: 8, blockRows: 300, leastRows: rng.IntN(2000), bytes: 1 << (10 + rng.IntN(20))}
		cfg.Memory, cfg.SpillDir, cfg.Profile = memory.NewPool(4<<20<<(seed%4*2)), t.TempDir(), new(Profile)
		if seed%4 == 1 { // whether several workers spill depends on how their turns fall
			cfg.Workers, cfg.Memory = 1, memory.NewPool(1<<20)
		}
		if got := rowCounts(collect(t, node, cfg)); !maps.Equal(got, want) {
			t.Fatalf("seed %d: %d groups differ from the %d without spooling", seed, len(got), len(want))
		}
		for _, note := range strings.Fields(cfg.Profile.Describe(node)) {
			reached[note]++
		}
	}
	if reached["partitioned"] == 0 || reached["spilled"] == 0 {
		t.Errorf("%d groupings were partitioned, and %d spilled", reached["partitioned"], reached["spilled"])
	}
}

// repeatRows makes most rows the same as a neighbour, in most columns.
func repeatRows(rng *rand.Rand, source parts) {
	for _, part := range source {
		b := part.(batchPart)
		for i, v := range b.Cols {
			rows := vector.Sequence(nil, b.Len)
			for row := range rows {
				if rng.IntN(10) > 0 {
					rows[row] -= rows[row] % 4
				}
			}
			b.Cols[i] = new(vector.Vector)
			b.Cols[i].Gather(v, rows)
		}
	}
}

// randomGrouping has calls whose results do not depend on the order of rows.
func randomGrouping(rng *rand.Rand, scan *plan.Scan) *plan.Aggregate {
	node := &plan.Aggregate{Input: scan}
	for _, c := range rng.Perm(len(scan.Read))[:1+rng.IntN(3)] {
		node.Groups = append(node.Groups, plan.Output{Column: scan.Read[c].Column, Expr: scan.Read[c].Column.Ref()})
	}
	anyColumn := func() *expr.Expr { return scan.Read[rng.IntN(len(scan.Read))].Column.Ref() }
	for i := range rng.IntN(5) {
		name, arg := "count", anyColumn()
		switch kind := arg.Type.Kind; {
		case kind == types.Int8 || kind == types.Numeric:
			name = "sum"
		case kind != types.UUID && kind != types.JSONB && rng.IntN(2) == 0:
			name = "max"
		}
		f, _ := aggregate.Resolve(name, []types.Type{arg.Type})
		call := plan.Call{Column: expr.Column{ID: expr.ColumnID(100 + i), Type: f.Result}, Func: f, Args: []*expr.Expr{arg}, Distinct: rng.IntN(3) == 0}
		if rng.IntN(3) == 0 {
			call.Filter = expr.NewPredicate(expr.Not, expr.NewPredicate(expr.IsNull, anyColumn()))
		}
		node.Calls = append(node.Calls, call)
	}
	return node
}

func rowCounts(b *vector.Batch) map[string]int {
	counts := map[string]int{}
	for row := range b.Len {
		counts[vectortest.RowKey(b, row)]++
	}
	return counts
}
