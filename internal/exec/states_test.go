package exec

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/millrace-db/millrace/internal/aggregate"
	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A table's states, entered twice and taken back once, merge into the table's own results.
func TestStatesAreMergedAndTakenBack(t *testing.T) {
	for seed, blockRows := range []int{3, 50, 300, 300} {
		rng := rand.New(rand.NewPCG(uint64(seed), 7))
		cfg, scan, _ := randomTable(rng, 20, blockRows)
		if cfg.Workers = 3; seed%2 == 0 {
			cfg.Memory = crowded(t)
		}
		ids := plan.Numbering()
		for range scan.Read {
			ids("", types.Type{})
		}
		direct := &plan.Aggregate{Input: scan}
		for _, c := range []int{0, 2, 3, 6}[:seed] {
			direct.Groups = append(direct.Groups, plan.Output{Column: scan.Read[c].Column, Expr: scan.Read[c].Column.Ref()})
		}
		for name, c := range map[string]int{"count": 1, "sum": 0, "avg": 5, "stddev": 5, "max": 2} {
			arg := scan.Read[c].Column
			f, _ := aggregate.Resolve(name, []types.Type{arg.Type})
			direct.Calls = append(direct.Calls, plan.Call{Column: ids(name, f.Result), Func: f, Args: []*expr.Expr{arg.Ref()}})
		}
		var entries parts
		var summary *plan.Aggregate
		for _, negated := range []bool{false, true, false} {
			summary = &plan.Aggregate{Input: scan, Groups: direct.Groups, Calls: slices.Clone(direct.Calls)}
			for i, call := range summary.Calls {
				for _, typ := range call.Func.StateTypes() {
					call.State = append(call.State, ids("state", typ))
				}
				call.Negated = negated
				summary.Calls[i] = call
			}
			states := collect(t, travelled(t, summary), cfg)
			for rows := range slices.Chunk(vector.Sequence(nil, states.Len), vector.BlockRows) {
				block := new(vector.Batch)
				block.Gather(states, rows)
				entries = append(entries, batchPart{block})
			}
		}
		want := rowKeys(collect(t, direct, cfg))
		slices.Sort(want)

		stored := &plan.Scan{}
		for i, c := range summary.Columns() {
			stored.Read = append(stored.Read, plan.ScanColumn{Column: c, Stored: catalog.ColumnID(i)})
		}
		merged := &plan.Aggregate{Input: stored, Groups: direct.Groups}
		for _, call := range summary.Calls {
			merged.Calls = append(merged.Calls, plan.Call{Column: call.Column, Func: call.Func, Args: expr.Refs(call.State), Merges: true})
		}
		cfg.Source = entries
		got := rowKeys(collect(t, travelled(t, merged), cfg))
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("seed %d: the merged states differ from the results", seed)
		}
	}
}

// travelled returns a plan as another node would receive it.
func travelled(t *testing.T, node plan.Node) plan.Node {
	t.Helper()
	data, err := plan.Marshal(node)
	if err == nil {
		node, err = plan.Unmarshal(data, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	return node
}
