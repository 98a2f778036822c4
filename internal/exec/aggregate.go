package exec

import (
	"slices"

	"github.com/millrace-db/millrace/internal/aggregate"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// aggregate has each worker group what it reads, and merges their groups.
//
// A DISTINCT call first collects its distinct (group, arguments) rows the same way. They are added to the
// groups once the input has ended.
func (r *run) aggregate(n *plan.Aggregate) (stream, error) {
	input, err := r.build(n.Input)
	if err != nil {
		return stream{}, err
	}
	shape := groupShape{calls: n.Calls, keys: exprTypes(exprsOf(n.Groups))}
	tables := r.newGroupTables(shape)
	distinct := make([][]*groupTable, len(n.Calls))
	for i, call := range n.Calls {
		if call.Distinct {
			distinct[i] = r.newGroupTables(groupShape{keys: slices.Concat(shape.keys, exprTypes(call.Args))})
		}
	}
	err = r.drain(input, func(worker int) (sink, error) {
		a := &aggregator{table: tables[worker]}
		for i := range n.Calls {
			a.feeds = append(a.feeds, &feed{})
			if distinct[i] != nil {
				a.feeds[i].distinct = distinct[i][worker]
			}
		}
		return a.add, a.compile(n, r.Env)
	})
	for call := 0; call < len(n.Calls) && err == nil; call++ {
		if distinct[call] != nil {
			err = r.addDistinct(distinct[call], tables, call)
		}
	}
	if err != nil {
		return stream{}, err
	}
	if tables[0].overflow.inUse() {
		r.Profile.note(n, "spilled")
	}
	return r.mergeGroups(tables)
}

func (r *run) addDistinct(distinct, tables []*groupTable, call int) error {
	rows, err := r.mergeGroups(distinct)
	if err != nil {
		return err
	}
	return r.drain(rows, func(worker int) (sink, error) {
		table := tables[worker]
		return func(b *vector.Batch) error {
			keys := &vector.Batch{Len: b.Len, Cols: b.Cols[:len(table.keys)]}
			if err := table.accumulators[call].Add(table.assign(keys), b.Cols[len(table.keys):]); err != nil {
				return err
			}
			return table.fit()
		}, nil
	})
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
	table *groupTable
	keys  *projection
	feeds []*feed
}

// A feed computes one call's arguments.
type feed struct {
	filter   *expr.Program // or nil
	reads    []int         // the input columns behind the arguments
	args     *projection   // over reads
	distinct *groupTable   // or nil

	mask              vector.Bitmap
	filtered, present aggregate.Subset
}

func (a *aggregator) compile(n *plan.Aggregate, env *expr.Env) (err error) {
	layout := n.Input.Columns()
	if a.keys, err = newProjection(exprsOf(n.Groups), layout, env); err != nil {
		return err
	}
	for i, call := range n.Calls {
		f, args := a.feeds[i], call.Args
		if call.Distinct {
			args = slices.Concat(refs(n.Columns()[:len(n.Groups)]), args)
		}
		// The group keys follow the input's columns, so that a filter cuts them down with the rest.
		all := slices.Concat(layout, n.Columns()[:len(n.Groups)])
		read := slices.DeleteFunc((&expr.Expr{Args: args, Op: expr.And}).Columns(), func(c expr.Column) bool { return env.Outer[c.ID] != nil })
		f.reads = positionsOf(read, all)
		f.present.GroupsOnly = call.Func.CountsOnly && !call.Distinct
		if f.args, err = newProjection(args, read, env); err != nil {
			return err
		}
		if call.Filter != nil {
			if f.filter, err = expr.Compile(call.Filter, layout, env); err != nil {
				return err
			}
		}
	}
	return nil
}

func refs(columns []expr.Column) []*expr.Expr {
	list := make([]*expr.Expr, len(columns))
	for i, c := range columns {
		list[i] = c.Ref()
	}
	return list
}

func (a *aggregator) add(b *vector.Batch) error {
	keys, err := a.keys.eval(b)
	if err != nil {
		return err
	}
	groups := a.table.assign(keys)
	all := &vector.Batch{Len: b.Len, Cols: slices.Concat(b.Cols, keys.Cols)}
	for i, f := range a.feeds {
		to, args, err := f.arguments(all, groups)
		switch {
		case err != nil || to.Rows == 0:
		case f.distinct != nil:
			err = f.addDistinct(args, to.Rows, len(keys.Cols))
		default:
			if to, args = f.present.WithoutNulls(to, args); to.Rows > 0 {
				err = a.table.accumulators[i].Add(to, args)
			}
		}
		if err != nil {
			return err
		}
	}
	return a.table.fit()
}

// arguments evaluates the arguments for the rows that pass the call's FILTER.
func (f *feed) arguments(b *vector.Batch, to aggregate.Groups) (aggregate.Groups, []*vector.Vector, error) {
	input := b.Pick(f.reads)
	if f.filter != nil {
		f.mask = f.mask.Filled(b.Len)
		if err := f.filter.Filter(b, f.mask); err != nil {
			return to, nil, err
		}
		if to, input.Cols = f.filtered.Keep(f.mask, to, input.Cols); to.Rows == 0 {
			return to, nil, nil
		}
		input.Len = to.Rows
	}
	args, err := f.args.eval(input)
	if err != nil {
		return to, nil, err
	}
	return to, args.Cols, nil
}

// addDistinct takes rows of group keys, which may be NULL, and arguments, which may not.
func (f *feed) addDistinct(columns []*vector.Vector, rows, keys int) error {
	var scratch vector.Bitmap
	f.mask = f.mask.Filled(rows)
	for _, arg := range columns[keys:] {
		f.mask.AndNot(arg.NullRows(&scratch))
	}
	if to, kept := f.present.Keep(f.mask, aggregate.Groups{Rows: rows}, columns); to.Rows > 0 {
		f.distinct.assign(&vector.Batch{Len: to.Rows, Cols: kept})
	}
	return f.distinct.fit()
}
