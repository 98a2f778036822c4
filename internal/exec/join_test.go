package exec

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/memory"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
	"github.com/millrace-db/millrace/internal/vector/vectortest"
)

type tables []parts

func (t tables) Parts(id catalog.TableID) ([]plan.Part, error) { return t[id], nil }

// A joinCase joins on any of: column 0 (an integer), column 2 (text), and left 1 < right 1.
type joinCase struct {
	node        *plan.Join
	left, right *vector.Batch
	keys        []int
}

func randomJoin(rng *rand.Rand, kind plan.JoinKind, blocks int) (joinCase, Config) {
	cfg, left, leftRows := randomTable(rng, rng.IntN(blocks), 40)
	rightCfg, right, rightRows := randomTable(rng, rng.IntN(blocks), 40)
	cfg.Source, right.Table = tables{cfg.Source.(parts), rightCfg.Source.(parts)}, 1
	for i := range right.Read {
		right.Read[i].Column.ID += 100
	}
	pair := func(c int) (_, _ *expr.Expr) { return left.Read[c].Column.Ref(), right.Read[c].Column.Ref() }
	c := joinCase{node: &plan.Join{Kind: kind, Left: left, Right: right}, left: leftRows, right: rightRows}
	c.keys = [][]int{{}, {0}, {0}, {2}, {0, 2}}[rng.IntN(5)]
	for _, column := range c.keys {
		l, r := pair(column)
		c.node.Keys = append(c.node.Keys, plan.JoinKey{Left: l, Right: r, NullsMatch: rng.IntN(3) == 0})
	}
	if l, r := pair(1); rng.IntN(3) == 0 {
		c.node.Condition = expr.NewPredicate(expr.Lt, l, r)
	}
	c.node.Mark = expr.Column{ID: 200, Type: types.Bool.Type()}
	if l, r := pair(5); kind == plan.Mark && rng.IntN(4) > 0 {
		c.node.MarkTest = expr.NewPredicate(expr.Eq, l, r)
	}
	return c, cfg
}

func (c joinCase) matches(i, j int) bool {
	for k, column := range c.keys {
		l, r := c.left.Cols[column], c.right.Cols[column]
		if !vector.Same(l, i, r, j) || l.IsNull(i) && !c.node.Keys[k].NullsMatch {
			return false
		}
	}
	l, r := c.left.Cols[1], c.right.Cols[1]
	return c.node.Condition == nil || !l.IsNull(i) && !r.IsNull(j) && vector.Compare(l, i, r, j) < 0
}

// nestedLoops returns the join's rows, and whether a left row had two matches.
func (c joinCase) nestedLoops() (rows []string, several bool) {
	nulls := strings.Repeat("|NULL", len(vectortest.Types))[1:]
	kind, rightMatched, rightKeys := c.node.Kind, make([]bool, c.right.Len), rowKeys(c.right)
	for i, left := range rowKeys(c.left) {
		count, mark := 0, expr.NewBool(false).Value
		for j, right := range rightKeys {
			if !c.matches(i, j) {
				continue
			}
			count, rightMatched[j] = count+1, true
			if kind.OutputsLeft() && kind.OutputsRight() {
				rows = append(rows, left+"|"+right)
			}
			if l, r := c.left.Cols[5], c.right.Cols[5]; c.node.MarkTest == nil || !l.IsNull(i) && vector.Same(l, i, r, j) {
				mark = expr.NewBool(true).Value
			} else if (l.IsNull(i) || r.IsNull(j)) && !mark.IsNull(0) && mark.Ints[0] == 0 {
				mark = vector.Null(mark.Type)
			}
		}
		several = several || count > 1
		switch {
		case kind == plan.Mark:
			rows = append(rows, left+"|"+vectortest.Key(mark, 0))
		case kind == plan.Semi && count > 0, kind == plan.Anti && count == 0:
			rows = append(rows, left)
		case count == 0 && (kind == plan.Left || kind == plan.Full || kind == plan.Single):
			rows = append(rows, left+"|"+nulls)
		}
	}
	for j, right := range rightKeys {
		switch {
		case kind == plan.RightSemi && rightMatched[j], kind == plan.RightAnti && !rightMatched[j]:
			rows = append(rows, right)
		case (kind == plan.Right || kind == plan.Full) && !rightMatched[j]:
			rows = append(rows, nulls+"|"+right)
		}
	}
	return rows, several
}

func rowKeys(b *vector.Batch) []string {
	keys := make([]string, b.Len)
	for row := range keys {
		keys[row] = vectortest.RowKey(b, row)
	}
	return keys
}

func (c joinCase) check(t *testing.T, seed uint64, cfg Config) {
	t.Helper()
	want, several := c.nestedLoops()
	if c.node.Kind == plan.Single && several {
		if err := Run(t.Context(), c.node, cfg, func(*vector.Batch) error { return nil }); !sqlerr.Is(err, sqlerr.CardinalityViolation) {
			t.Fatalf("seed %d: a second match gave %v", seed, err)
		}
		return
	}
	got := rowKeys(collect(t, c.node, cfg))
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Fatalf("seed %d: join of kind %d gave %d rows that differ from the %d wanted", seed, c.node.Kind, len(got), len(want))
	}
}

func TestJoinsAgreeWithNestedLoops(t *testing.T) {
	for seed := range seeds(150) {
		c, cfg := randomJoin(rand.New(rand.NewPCG(seed, 7)), plan.JoinKind(seed%10), 7)
		c.check(t, seed, cfg)
	}
}

// crowded returns a pool in which every operator that can spill does so as soon as it holds 8 KiB.
func crowded(t *testing.T) *memory.Pool {
	const limit = 2 << 20
	pool := memory.NewPool(limit)
	if err := pool.Open().Charge().Require(limit/2, "another query"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if pool.Used() != limit/2 {
			t.Errorf("%d bytes are still charged", pool.Used()-limit/2)
		}
	})
	return pool
}

func TestSpilledJoinsAgreeWithNestedLoops(t *testing.T) {
	spilled := 0
	for seed := range seeds(30) {
		c, cfg := randomJoin(rand.New(rand.NewPCG(seed, 8)), plan.JoinKind(seed%10), 14)
		cfg.Memory, cfg.SpillDir, cfg.Profile = crowded(t), t.TempDir(), new(Profile)
		if c.check(t, seed, cfg); strings.Contains(cfg.Profile.Describe(c.node), "spilled") {
			spilled++
		}
	}
	if spilled < int(seeds(6)) {
		t.Fatalf("only %d joins spilled", spilled)
	}
}
