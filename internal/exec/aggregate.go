package exec

import (
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/hashtable"
	"github.com/millrace-db/millrace/internal/memory"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// aggregate has each worker group what it reads, and merges their groups.
func (r *run) aggregate(n *plan.Aggregate) (stream, error) {
	input, err := r.markingFor(n).build(n.Input)
	if err != nil {
		return stream{}, err
	}
	if groups, ok := r.aggregateInRanges(n, input.morsels); ok {
		return groups, nil
	}
	if slices.ContainsFunc(n.Calls, plan.Call.ShowsInputOrder) {
		// All workers still read, but one groups.
		morsels := input
		input = single(func(emit sink) error { return r.inOrder(morsels, emit) })
	}
	shape := r.shapeOf(n)
	tables, distinct := r.newGroupTables(shape), r.newDistinctCalls(shape)
	aggregators, rows := make([]aggregator, r.workersFor(input)), inputOf(shape, r.Env)
	err = r.drain(input, func(worker int) (_ sink, err error) {
		a := &aggregators[worker]
		a.table, a.account = tables[worker], r.account
		if a.keys, err = newProjection(plan.ExprsOf(n.Groups), n.Input.Columns(), r.Env); err != nil {
			return nil, err
		}
		if a.feeds, err = newFeeds(shape, r.Env); err != nil {
			return nil, err
		}
		a.intake = a.table.newIntake(rows, a.feeds.add)
		a.distinct, err = distinct.collector(worker)
		return a.add, err
	})
	if err != nil {
		return stream{}, err
	}
	if groups, finished, err := r.finishCells(aggregators, tables); finished || err != nil {
		return groups, err
	}
	if err := distinct.addTo(tables); err != nil {
		return stream{}, err
	}
	if anySpilled(tables) {
		r.Profile.note(n, "spilled")
	} else if slices.ContainsFunc(tables, func(t *groupTable) bool { return t.spoolers != nil }) {
		r.Profile.note(n, "partitioned")
	}
	return r.mergeGroups(tables)
}

// markingFor returns a run in which the scan below n marks the rows that pass, and does not move them together, if n
// can make use of that.
func (r *run) markingFor(n *plan.Aggregate) *run {
	scan, ok := n.Input.(*plan.Scan)
	if !ok || len(n.Groups) > 0 || r.BatchRows > 0 || slices.ContainsFunc(n.Calls, func(c plan.Call) bool {
		return c.Distinct || c.Merges || c.Order != nil || !c.Func.SkipsRows || !areColumns(c.Args)
	}) {
		return r
	}
	below := *r
	below.marking = scan
	return &below
}

func (r *run) shapeOf(n *plan.Aggregate) groupShape {
	shape := groupShape{
		keys:   exprTypes(plan.ExprsOf(n.Groups)),
		layout: slices.Concat(n.Columns()[:len(n.Groups)], n.Input.Columns()),
	}
	for _, call := range n.Calls {
		inputs, order := callInputs(call)
		site := function.Site{Env: r.functionEnv(), Args: exprTypes(inputs), Result: call.Func.Result}
		if call.Merges {
			site.Args = call.Func.Args
		}
		shape.calls = append(shape.calls, groupCall{call, site, order})
	}
	return shape
}

// functionEnv returns what aggregates know of the statement. It lets them stop when the run does.
func (r *run) functionEnv() *function.Env {
	env := r.Env.Func
	env.Context = r.ctx
	return &env
}

// callInputs returns the columns that a call's accumulator takes, which begin with its arguments, and the order
// in which it must see them, or nil.
func callInputs(call plan.Call) (inputs []*expr.Expr, order []vector.SortKey) {
	inputs = slices.Clone(call.Args)
	for _, key := range call.Order {
		column := slices.IndexFunc(inputs, func(e *expr.Expr) bool { return expr.Equal(e, key.Expr) })
		if column < 0 || call.Func.OrderedSet {
			column, inputs = len(inputs), append(inputs, key.Expr)
		}
		order = append(order, vector.SortKey{Column: column, Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	if call.Distinct && call.Func.OrderSensitive { // PostgreSQL finds distinct rows by sorting, and that shows
		for column := range call.Args {
			order = append(order, vector.SortKey{Column: column})
		}
	}
	return inputs, order
}

func exprTypes(list []*expr.Expr) []types.Type {
	ts := make([]types.Type, len(list))
	for i, e := range list {
		ts[i] = e.Type
	}
	return ts
}

// An aggregator adds one worker's batches to its groups.
type aggregator struct {
	table    *groupTable
	keys     *projection
	feeds    feeds
	intake   *intake
	distinct sink
	account  *memory.Account
	rows     vector.Batch

	cells      *cellTable // or nil
	triedCells bool
}

func (a *aggregator) add(b *vector.Batch) error {
	keys, err := a.keys.eval(b)
	if err != nil {
		return err
	}
	rows := &a.rows
	rows.Len, rows.Marked, rows.Cols = b.Len, b.Marked, append(append(rows.Cols[:0], keys.Cols...), b.Cols...)
	if rows.Marked == nil && looksLong(rows.Cols, rows.Len) {
		return eachPiece(rows, pieceBytes, a.addKeyed)
	}
	return a.addKeyed(rows)
}

// addKeyed takes rows that begin with their keys.
func (a *aggregator) addKeyed(rows *vector.Batch) error {
	if err := a.distinct(rows); err != nil {
		return err
	}
	if !a.triedCells && len(a.keys.programs) > 0 && rows.Len >= hashtable.MinCodedRows {
		a.cells, a.triedCells = newCellTable(a.table, a.feeds, a.account), true
	}
	if a.cells != nil {
		if taken, err := a.cells.add(rows); taken || err != nil {
			return err
		}
	}
	return a.intake.add(rows)
}
