package window

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/millrace-db/millrace/internal/aggregate"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

var (
	bigint = types.Int8.Type()
	env    = &function.Env{Context: context.Background()}
)

func must[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}

func noLimit(int64) error { return nil }

// A model finds frames by testing each pair of rows. Its columns are the partition, the sort key and a value.
type model struct {
	rows       *vector.Batch
	order      vector.SortKey
	frame      Frame
	start, end int64
}

func randomModel(rng *rand.Rand) *model {
	m := &model{
		order: vector.SortKey{Column: 1, Descending: rng.IntN(2) == 0, NullsFirst: rng.IntN(2) == 0},
		frame: Frame{Unit: Unit(rng.IntN(3)), Start: Bound(rng.IntN(4)), Exclude: Exclusion(rng.IntN(4))},
		start: rng.Int64N(6), end: rng.Int64N(6),
	}
	m.frame.End = max(m.frame.Start, Bound(1+rng.IntN(4)))
	rows := vector.NewBatch([]types.Type{bigint, bigint, bigint})
	rows.Len = 1 + rng.IntN(40)
	for i, limit := range []int64{1 + rng.Int64N(4), 1 + rng.Int64N(20), 50} {
		for range rows.Len {
			if rng.IntN(8) == 0 {
				rows.Cols[i].PushNull()
			} else {
				vector.Push(rows.Cols[i], rng.Int64N(limit))
			}
		}
	}
	m.rows = new(vector.Batch)
	m.rows.Gather(rows, vector.SortedRows(rows, []vector.SortKey{{}, m.order}))
	return m
}

func (m *model) same(column, i, j int) bool {
	return vector.Same(m.rows.Cols[column], i, m.rows.Cols[column], j)
}

// distance returns how far row j lies after row i, in the frame's unit.
func (m *model) distance(i, j int) (d int64) {
	key := m.rows.Cols[1]
	switch {
	case m.frame.Unit == Rows:
		return int64(j - i)
	case m.frame.Unit == Groups:
		for k := min(i, j); k < max(i, j); k++ {
			if !m.same(1, k, k+1) {
				d += int64(cmp.Compare(j, i))
			}
		}
		return d
	case key.IsNull(i) || key.IsNull(j):
		return 1000 * int64(m.order.Compare(key, j, key, i))
	case m.order.Descending:
		return key.Ints[i] - key.Ints[j]
	}
	return key.Ints[j] - key.Ints[i]
}

func (m *model) frameOf(i int) (rows []uint32) {
	place := func(b Bound, offset int64) int64 { return []int64{-1 << 40, -offset, 0, offset, 1 << 40}[b] }
	for j := range m.rows.Len {
		start, end := place(m.frame.Start, m.start), place(m.frame.End, m.end)
		if m.frame.Unit == Range && m.rows.Cols[1].IsNull(i) { // no offset moves away from NULL
			start, end = place(m.frame.Start, 0), place(m.frame.End, 0)
		}
		d, peer := m.distance(i, j), m.same(1, i, j)
		if excluded := []bool{false, i == j, peer, peer && i != j}[m.frame.Exclude]; m.same(0, i, j) && d >= start && d <= end && !excluded {
			rows = append(rows, uint32(j))
		}
	}
	return rows
}

// arguments returns the rows that an aggregate takes, out of the given ones.
func (m *model) arguments(f *Func, rows []uint32) (aggregate.Groups, *vector.Batch) {
	var picked vector.Batch
	picked.Gather(m.rows.Pick([]int{2, 1}[:len(f.Args)]), rows)
	to, args := (&aggregate.Subset{Nullable: f.Aggregate.IsNullable}).WithoutNulls(aggregate.Groups{Rows: len(rows), IDs: rows}, picked.Cols)
	return to, &vector.Batch{Len: to.Rows, Cols: args}
}

// want returns one row.
func (m *model) want(f *Func, rows []uint32) *vector.Vector {
	if f.IsAggregate() {
		a := f.Aggregate.New(function.Site{Env: env, Args: f.Args, Result: f.Result})
		a.Grow(1)
		if to, args := m.arguments(f, rows); to.Rows > 0 {
			must(0, a.Add(aggregate.Groups{Rows: to.Rows}, args.Cols))
		}
		return must(a.Result())
	}
	place := map[string]int{"first_value": 0, "nth_value": 2, "last_value": len(rows) - 1}[f.Name]
	if place < 0 || place >= len(rows) {
		return vector.Null(bigint)
	}
	out := vector.New(bigint)
	out.AppendRows(m.rows.Cols[2], rows[place:][:1])
	return out
}

func (m *model) compute(f *Func, reserve func(int64) error) (*vector.Vector, error) {
	call := &Call{Func: f, Frame: m.frame, Args: m.rows.Pick([]int{2})}
	if m.frame.Start == Preceding || m.frame.Start == Following {
		call.StartOffset = vector.Of(bigint, m.start)
	}
	if m.frame.End == Preceding || m.frame.End == Following {
		call.EndOffset = vector.Of(bigint, m.end)
	}
	if f.IsAggregate() {
		var taken aggregate.Groups
		taken, call.Args = m.arguments(f, vector.Sequence(nil, m.rows.Len))
		call.Taken = taken.IDs
	} else if f.Name == "nth_value" {
		threes := make([]int64, m.rows.Len)
		fill(threes, 3)
		call.Args.Cols = append(call.Args.Cols, vector.Of(types.Int4.Type(), threes...))
	}
	var c Chunk
	if err := c.Load(&Spec{Partition: []vector.SortKey{{}}, Order: []vector.SortKey{m.order}, Env: env, Reserve: reserve}, m.rows); err != nil {
		return nil, err
	}
	return c.Compute(call)
}

func TestFramesAgreeWithAModel(t *testing.T) {
	funcs := []*Func{
		must(Resolve("nth_value", []types.Type{bigint, types.Int4.Type()})),
		must(Resolve("arg_max", []types.Type{bigint, bigint})),
	}
	for _, name := range []string{"first_value", "last_value", "count", "sum", "min", "bit_xor", "any_value", "var_samp", "array_agg"} {
		funcs = append(funcs, must(Resolve(name, []types.Type{bigint})))
	}
	for seed := range uint64(400) {
		m := randomModel(rand.New(rand.NewPCG(seed, 1)))
		for _, f := range funcs {
			got := must(m.compute(f, noLimit))
			for i := range m.rows.Len {
				if rows := m.frameOf(i); !vector.Same(got, i, m.want(f, rows), 0) {
					t.Fatalf("seed %d: %s over %s is wrong in row %d, whose frame is %v",
						seed, f.Name, m.frame.Describe(fmt.Sprint(m.start), fmt.Sprint(m.end)), i, rows)
				}
			}
		}
	}
}

// ascending returns one partition in which the key and the value are the row's number.
func ascending(n int, frame Frame, offset int64) *model {
	m := &model{rows: vector.NewBatch([]types.Type{bigint, bigint, bigint}), order: vector.SortKey{Column: 1}, frame: frame, start: offset, end: offset}
	m.rows.Reset(n)
	for i := range n {
		m.rows.Cols[1].Ints[i], m.rows.Cols[2].Ints[i] = int64(i), int64(i)
	}
	return m
}

// Reserve is called once for each block of merges, so it counts the work.
func TestWideFramesTakeLinearWork(t *testing.T) {
	const blocks, reach = 64, 20_000
	m := ascending(blocks*len(pairs{}.into), Frame{Unit: Range, Start: Preceding, End: Following}, reach)
	steps := 0
	got := must(m.compute(must(Resolve("max", []types.Type{bigint})), func(int64) error { steps++; return nil }))
	for i, x := range got.Ints {
		if want := min(i+reach, got.Len-1); x != int64(want) {
			t.Fatalf("row %d has %d, want %d", i, x, want)
		}
	}
	if steps > 12*blocks {
		t.Fatalf("%d blocks of rows took %d blocks of work", blocks, steps)
	}
}

func TestGrowingListsStopAtTheMemoryLimit(t *testing.T) {
	errFull := errors.New("full")
	_, err := ascending(100_000, DefaultFrame, 0).compute(must(Resolve("array_agg", []types.Type{bigint})), func(bytes int64) error {
		if bytes > 16<<20 {
			return errFull
		}
		return nil
	})
	if !errors.Is(err, errFull) {
		t.Fatalf("got %v", err)
	}
}

func BenchmarkFrames(b *testing.B) {
	const rows = 1 << 20
	for _, frame := range []Frame{
		{Start: UnboundedPreceding, End: UnboundedFollowing}, DefaultFrame,
		{Unit: Rows, Start: Preceding, End: Following}, {Unit: Range, Start: Preceding, End: Following},
	} {
		m, f := ascending(rows, frame, 1000), must(Resolve("max", []types.Type{bigint}))
		b.Run(frame.Describe("", ""), func(b *testing.B) {
			for b.Loop() {
				must(m.compute(f, noLimit))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/rows, "ns/row")
		})
	}
}
