// Package rollup keeps the ledgers of roll-ups: see docs/formats/rollup.md.
//
// An Observer appends each commit's entries within that commit, so a ledger is right at every snapshot. A Keeper folds
// entries and recomputes dirty groups in the background. That changes no answer, only what a read costs, and it never
// conflicts with a writer. Whatever cannot be worked out within a commit marks the ledger dirty, and fails no write.
package rollup

import (
	"context"
	"strings"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/exec"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/memory"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/bind"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/udf"
	"github.com/millrace-db/millrace/internal/vector"
)

// Resources are what the plans behind a ledger may use.
type Resources struct {
	Memory    *memory.Pool
	SpillDir  string
	Functions udf.Set
}

// A ledger is one of a roll-up's tables, with the shape of the whole.
type ledger struct {
	*plan.Ledger
	rollup *plan.Rollup
}

// lacksFunction reports whether a ledger's roll-up calls a custom function that this program does not have.
func (r Resources) lacksFunction(c *catalog.Catalog, def *catalog.Table) bool {
	return r.Functions.Require(c.View(def.Rollup).Functions) != nil
}

func bindLedger(c *catalog.Catalog, functions udf.Set, def *catalog.Table) (ledger, error) {
	r, err := bind.Rollup(c, functions, c.View(def.Rollup))
	if err != nil {
		return ledger{}, err
	}
	return ledger{r.Ledger(def.ID), r}, nil
}

// bucketColumn returns the column of the time bucket, or 0 if there is none.
func (l ledger) bucketColumn() catalog.ColumnID {
	if l.rollup.Bucket < 0 {
		return 0
	}
	return catalog.FirstGroupColumn + catalog.ColumnID(l.rollup.Bucket)
}

func (l ledger) env(ctx context.Context) *expr.Env {
	return &expr.Env{Func: function.Env{Context: ctx, Zone: l.rollup.Zone}}
}

// run passes the rows of one of the ledger's plans to emit. With no workers it uses all cores.
func (l ledger) run(ctx context.Context, r Resources, node plan.Node, from source, workers int, emit func(*vector.Batch) error) error {
	config := exec.Config{Source: from, Env: l.env(ctx), Memory: r.Memory, SpillDir: r.SpillDir, Workers: workers}
	return exec.Run(ctx, node, config, emit)
}

// nonEmpty drops the states whose count of rows is zero.
func nonEmpty(states *plan.Aggregate) plan.Node {
	count := states.Columns()[len(states.Groups)]
	return &plan.Filter{Input: states, Condition: expr.NewPredicate(expr.Ne, count.Ref(), expr.NewInt(types.Int8, 0))}
}

// isRowError reports whether an expression failed on some row, as opposed to the machine or a file.
func isRowError(err error) bool {
	if err == nil {
		return false
	}
	code := sqlerr.From(err).Code
	return strings.HasPrefix(string(code), "22") || code == sqlerr.ProgramLimitExceeded || code == sqlerr.FeatureNotSupported ||
		code == sqlerr.ExternalRoutineException
}

// An entryMaker turns groups and their states into rows of a ledger.
type entryMaker struct {
	def    *catalog.Table
	record int64 // with made, the hidden key
	made   int64
}

// entries borrows from states, which has the ledger's columns from the first group on. Those that it lacks are NULL.
func (m *entryMaker) entries(kind catalog.EntryKind, states *vector.Batch) *vector.Batch {
	n := states.Len
	cols := append(make([]*vector.Vector, 0, len(m.def.Columns)+2), vector.Constant(n, vector.Of(types.Int2.Type(), int64(kind))))
	cols = append(cols, states.Cols...)
	for _, c := range m.def.Columns[len(cols):] {
		cols = append(cols, vector.Constant(n, vector.Null(c.Type)))
	}
	ordinals := new(vector.Vector)
	ordinals.Reset(types.Int8.Type(), n)
	for i := range ordinals.Ints {
		ordinals.Ints[i] = m.made + int64(i)
	}
	m.made += int64(n)
	return &vector.Batch{Len: n, Cols: append(cols, vector.Constant(n, vector.Of(types.Int8.Type(), m.record)), ordinals)}
}

func (m *entryMaker) allDirty() *vector.Batch {
	return m.entries(catalog.AllDirtyEntry, &vector.Batch{Len: 1})
}
