package exec

import (
	"slices"

	"github.com/millrace-db/millrace/internal/aggregate"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/vector"
)

// distinctCalls are the DISTINCT calls of an Aggregate. Each is a grouping of its own, by the keys and its
// arguments, whose groups are added to the Aggregate's once the input has ended.
type distinctCalls struct {
	run   *run
	shape groupShape
	calls []distinctCall
}

type distinctCall struct {
	position int // among all calls
	tables   []*groupTable
	input    *groupInput
}

func (r *run) newDistinctCalls(shape groupShape) *distinctCalls {
	d := &distinctCalls{run: r, shape: shape}
	for i, call := range shape.calls {
		if call.Distinct {
			keys := slices.Concat(shape.keys, call.site.Args)
			d.calls = append(d.calls, distinctCall{i, r.newGroupTables(groupShape{keys: keys}), leadingColumns(len(keys), feeds(nil).add)})
		}
	}
	return d
}

// leadingColumns describes rows of which the first columns matter, for a feeder that workers can share.
func leadingColumns(columns int, feed feeder) *groupInput {
	return &groupInput{reads: firstColumns(columns), newFeeder: func() (feeder, error) { return feed, nil }}
}

// collector returns one worker's sink for rows that have the shape's layout.
func (d *distinctCalls) collector(worker int) (_ sink, err error) {
	keys, sources := expr.Refs(d.shape.layout[:len(d.shape.keys)]), make([]*feed, len(d.calls))
	intakes := make([]*intake, len(d.calls))
	for i, c := range d.calls {
		intakes[i] = c.tables[worker].newIntake(c.input, feeds(nil).add)
		call := d.shape.calls[c.position].Call
		inputs, _ := callInputs(call)
		if sources[i], err = newFeed(slices.Concat(keys, inputs), call.Filter, d.shape.layout, d.run.Env); err != nil {
			return nil, err
		}
		sources[i].present.Nullable = func(column int) bool { return column < len(keys) || call.Func.IsNullable(column-len(keys)) }
	}
	return func(rows *vector.Batch) error {
		for i, source := range sources {
			taken, columns, err := source.take(rows, aggregate.Groups{Rows: rows.Len})
			if err == nil && taken.Rows > 0 {
				err = intakes[i].add(&vector.Batch{Len: taken.Rows, Cols: columns})
			}
			if err != nil {
				return err
			}
		}
		return nil
	}, nil
}

// addTo gives the distinct arguments to the calls' accumulators.
func (d *distinctCalls) addTo(tables []*groupTable) error {
	keys := len(d.shape.keys)
	for _, c := range d.calls {
		rows, err := d.run.mergeGroups(c.tables)
		if err != nil {
			return err
		}
		feed := func(accumulators []aggregate.Accumulator, groups aggregate.Groups, rows *vector.Batch) error {
			return accumulators[c.position].Add(groups, rows.Cols[keys:])
		}
		columns := len(c.tables[0].keys)
		if call := d.shape.calls[c.position]; call.Func.CountsOnly && call.order == nil {
			columns = keys
		}
		input := leadingColumns(columns, feed)
		err = d.run.drain(rows, func(worker int) (sink, error) { return tables[worker].newIntake(input, feed).add, nil })
		if err != nil {
			return err
		}
	}
	return nil
}
