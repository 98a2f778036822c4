package exec

import (
	"slices"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/aggregate"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/memory"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
	"github.com/millrace-db/millrace/internal/window"
)

const dealtRows, dealtGroups = 200_000, 500

// dealt returns a table of the numbers below dealtRows, each after its remainder by dealtGroups. It is larger
// than the memory limit.
func dealt(t *testing.T) (cfg Config, scan *plan.Scan, group, number expr.Column) {
	bigint := types.Int8.Type()
	group, number = expr.Column{ID: 1, Type: bigint}, expr.Column{ID: 2, Type: bigint}
	var source parts
	for from := 0; from < dealtRows; from += 2000 {
		b := vector.NewBatch([]types.Type{bigint, bigint})
		b.Reset(2000)
		for i := range b.Len {
			b.Cols[0].Ints[i], b.Cols[1].Ints[i] = int64(from+i)%dealtGroups, int64(from+i)
		}
		source = append(source, batchPart{b})
	}
	cfg = Config{Source: source, Workers: 3, Memory: memory.NewPool(3 << 20), SpillDir: t.TempDir(), Profile: new(Profile)}
	return cfg, &plan.Scan{Read: []plan.ScanColumn{{Column: group, Stored: 0}, {Column: number, Stored: 1}}}, group, number
}

func wantOutOfMemory(t *testing.T, node plan.Node, cfg Config) {
	t.Helper()
	if err := Run(t.Context(), node, cfg, func(*vector.Batch) error { return nil }); !sqlerr.Is(err, sqlerr.OutOfMemory) {
		t.Fatalf("got %v, want 53200", err)
	}
}

func TestOnlyOnePartitionNeedFitInMemory(t *testing.T) {
	cfg, scan, group, number := dealt(t)
	least, err := window.Resolve("min", []types.Type{number.Type})
	if err != nil {
		t.Fatal(err)
	}
	node := &plan.Window{Input: scan, Partition: []expr.Column{group}, Order: []plan.SortKey{{Column: number}}, Calls: []plan.WindowCall{{
		Column: expr.Column{ID: 3, Type: least.Result}, Func: least, Args: []*expr.Expr{number.Ref()},
		Frame:       window.Frame{Unit: window.Rows, Start: window.Preceding, End: window.CurrentRow},
		StartOffset: expr.NewConst(vector.Of(number.Type, int64(7))),
	}}}
	for _, pool := range []*memory.Pool{nil, memory.NewPool(12 << 20), cfg.Memory} {
		cfg.Memory = pool
		rows := collect(t, node, cfg)
		if rows.Len != dealtRows {
			t.Fatalf("%d rows", rows.Len)
		}
		for i, n := range rows.Cols[1].Ints {
			if got, want := rows.Cols[2].Ints[i], max(n-7*dealtGroups, n%dealtGroups); got != want {
				t.Fatalf("%d has %d, want %d", n, got, want)
			}
		}
	}
	node.Partition = nil
	wantOutOfMemory(t, node, cfg)
}

// The rows come in such an order that most lead at first, so overtaken ones are dropped many times; or, with little
// memory, go to disk.
func TestGreatestRowsOfEachPartition(t *testing.T) {
	cfg, scan, group, number := dealt(t)
	slices.Reverse(cfg.Source.(parts))
	rowNumber, err := window.Resolve("row_number", nil)
	if err != nil {
		t.Fatal(err)
	}
	const places = 3
	place, bound := expr.Column{ID: 3, Type: rowNumber.Result}, expr.NewInt(types.Int8, places)
	node := &plan.Filter{Condition: expr.NewPredicate(expr.Le, place.Ref(), bound), Input: &plan.Window{
		Input: scan, Partition: []expr.Column{group}, Order: []plan.SortKey{{Column: number, Descending: true}},
		Calls: []plan.WindowCall{{Column: place, Func: rowNumber, Frame: window.DefaultFrame, AtMost: bound}},
	}}
	for _, cfg.Workers = range []int{1, 3} {
		for _, cfg.Memory = range []*memory.Pool{nil, memory.NewPool(2 << 20), memory.NewPool(800 << 10)} { // half must hold a batch
			rows := collect(t, node, cfg)
			if rows.Len != places*dealtGroups {
				t.Fatalf("%d rows", rows.Len)
			}
			for i, n := range rows.Cols[1].Ints {
				if got, want := rows.Cols[2].Ints[i], 1+(dealtRows-1-n)/dealtGroups; got != want {
					t.Fatalf("%d has place %d, want %d", n, got, want)
				}
			}
		}
	}
}

func TestListsKeepTheirOrderThroughASpill(t *testing.T) {
	for _, descending := range []bool{false, true} {
		cfg, scan, group, number := dealt(t)
		list, err := aggregate.Resolve("array_agg", []types.Type{number.Type})
		if err != nil {
			t.Fatal(err)
		}
		call := plan.Call{Column: expr.Column{ID: 3, Type: list.Result}, Func: list, Args: []*expr.Expr{number.Ref()}}
		first, step := int64(0), int64(dealtGroups)
		if descending {
			call.Order, first, step = []plan.OrderKey{{Expr: number.Ref(), Descending: true}}, dealtRows-dealtGroups, -step
		}
		node := &plan.Aggregate{Input: scan, Groups: []plan.Output{{Column: expr.Column{ID: 4, Type: group.Type}, Expr: group.Ref()}}, Calls: []plan.Call{call}}
		rows := collect(t, node, cfg)
		if figures := cfg.Profile.Describe(node); rows.Len != dealtGroups || !strings.Contains(figures, "spilled") {
			t.Fatal(figures)
		}
		var elements vector.Vector
		for row, remainder := range rows.Cols[0].Ints {
			if elements.SetElements(list.Result, rows.Cols[1].Strings[row]); elements.Len != dealtRows/dealtGroups {
				t.Fatalf("group %d has %d elements", remainder, elements.Len)
			}
			for i, got := range elements.Ints {
				if want := first + remainder + int64(i)*step; got != want {
					t.Fatalf("element %d of group %d is %d, want %d", i, remainder, got, want)
				}
			}
		}
		node.Groups = nil
		wantOutOfMemory(t, node, cfg)
	}
}
