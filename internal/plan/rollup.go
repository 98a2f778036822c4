package plan

import (
	"slices"
	"time"

	"github.com/millrace-db/millrace/internal/aggregate"
	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/types"
)

// A Rollup is a materialized view taken apart, so that it can be kept and read. It never changes: its methods
// return trees of their own. Its functions are pinned to Zone, so they mean the same in any session.
type Rollup struct {
	View *catalog.View
	Zone *time.Location

	// Query is the definition up to HAVING. Its input is a Scan under any number of Expands and Filters.
	Query   *Aggregate
	Having  *expr.Expr // or nil
	Outputs []Output

	Bucket int // which of Query.Groups is the time bucket, or -1

	// The first ledger has the states of Query's calls. Each other one counts the values of a DISTINCT argument.
	Ledgers []*Ledger
	homes   []home // for each of Query.Calls
}

// A home is where a call is kept: as a call of the first ledger, or as the last group of another.
type home struct{ ledger, call int }

// Divide works out the ledgers that Query needs. They lack their Tables.
func (r *Rollup) Divide(ids NewColumn) {
	count, _ := aggregate.Resolve("count", nil)
	rows := Call{Column: ids("count(*)", count.Result), Func: count}
	main := &Ledger{Query: &Aggregate{Input: r.Query.Input, Groups: r.Query.Groups, Calls: []Call{rows}}, Retracts: true}
	r.Ledgers = []*Ledger{main}
	for i, call := range r.Query.Calls {
		if !call.Distinct {
			at := slices.IndexFunc(main.Query.Calls, call.Repeats)
			if at < 0 {
				at, main.Query.Calls = len(main.Query.Calls), append(main.Query.Calls, call)
			}
			r.homes, main.Retracts = append(r.homes, home{call: at}), main.Retracts && call.Func.Retracts()
			continue
		}
		value := call.Args[0]
		same := slices.IndexFunc(r.Query.Calls[:i], func(earlier Call) bool {
			return earlier.Distinct && expr.Equal(earlier.Args[0], value) && expr.Equal(earlier.Filter, call.Filter)
		})
		if same >= 0 {
			r.homes = append(r.homes, r.homes[same])
			continue
		}
		input := r.Query.Input
		if call.Filter != nil {
			input = &Filter{Input: input, Condition: call.Filter}
		}
		r.homes = append(r.homes, home{ledger: len(r.Ledgers)})
		r.Ledgers = append(r.Ledgers, &Ledger{Retracts: true, Query: &Aggregate{
			Input:  &Filter{Input: input, Condition: expr.NewPredicate(expr.Not, expr.NewPredicate(expr.IsNull, value))},
			Groups: append(slices.Clip(r.Query.Groups), Output{ids(value.String(), value.Type), value}),
			Calls:  []Call{rows},
		}})
	}
}

// Scan returns the one leaf of Query.
func (r *Rollup) Scan() *Scan {
	node := r.Query.Input
	for len(node.Inputs()) > 0 {
		node = *node.Inputs()[0]
	}
	return node.(*Scan)
}

// Ledger returns the ledger that is stored in the given table, or nil.
func (r *Rollup) Ledger(id catalog.TableID) *Ledger {
	for _, l := range r.Ledgers {
		if l.Table.ID == id {
			return l
		}
	}
	return nil
}

// Rows returns the view's rows.
func (r *Rollup) Rows(ids NewColumn) Node {
	calls := make([]int, len(r.Query.Calls))
	for i := range calls {
		calls[i] = i
	}
	totals := r.Totals(ids, calls)
	for i := range totals.Calls {
		totals.Calls[i].Distinct = false // each value comes once for each of these groups
	}
	columns, renamed := totals.Columns(), newIDs{}
	for i, c := range r.Query.Columns() {
		renamed[c.ID] = columns[i].ID
	}
	var rows Node = totals
	if len(totals.Groups) > 0 {
		rows = WithRows(rows, columns[len(columns)-1])
	}
	if r.Having != nil {
		rows = &Filter{Input: rows, Condition: renamed.expr(r.Having)}
	}
	outputs := make([]Output, len(r.Outputs))
	for i, o := range r.Outputs {
		outputs[i] = Output{ids(o.Column.Name, o.Column.Type), renamed.expr(o.Expr)}
	}
	return &Project{Input: rows, Outputs: outputs}
}

// Totals returns Query's groups, the results of the chosen calls of Query, and then a count of rows, which is 0 for
// a group that has been emptied. Its Groups only pass columns on, and may be replaced by any expressions of those.
func (r *Rollup) Totals(ids NewColumn, calls []int) *Aggregate {
	main, keys := r.Ledgers[0], len(r.Query.Groups)
	union := &Union{Branches: []Node{main.Current(ids)}}
	union.Cols = ids.like(union.Branches[0].Columns())
	totals := &Aggregate{Input: union, Groups: passedOn(ids, union.Cols[:keys])}
	merges := main.merges(ids, union.Cols[keys:])

	given := [][]int{nil} // for each branch, the union's columns that those after its groups fill
	for i := keys; i < len(union.Cols); i++ {
		given[0] = append(given[0], i)
	}
	values := map[int]expr.Column{} // by ledger
	for _, i := range calls {
		call, at := r.Query.Calls[i], r.homes[i]
		total := merges[at.call]
		if call.Distinct {
			if _, known := values[at.ledger]; !known {
				l := r.Ledgers[at.ledger]
				counted := l.Merged(ids, l.Current(ids))
				value := counted.Groups[keys].Column
				values[at.ledger], given = ids(value.Name, value.Type), append(given, []int{len(union.Cols)})
				union.Cols = append(union.Cols, values[at.ledger])
				union.Branches = append(union.Branches, WithRows(counted, counted.Calls[0].State[0]))
			}
			total = Call{Func: call.Func, Args: []*expr.Expr{values[at.ledger].Ref()}, Distinct: true}
		}
		total.Column, total.Args = ids(call.Column.Name, call.Column.Type), slices.Clone(total.Args)
		totals.Calls = append(totals.Calls, total)
	}
	totals.Calls = append(totals.Calls, merges[0])

	if len(union.Branches) == 1 {
		totals.Input = &Project{Input: union.Branches[0], Outputs: Renaming(union.Cols, union.Branches[0].Columns())}
	} else {
		for i, branch := range union.Branches {
			union.Branches[i] = padded(ids, branch, union.Cols, keys, given[i])
		}
	}
	if kept := r.Kept(union.Cols, builtin("statement_timestamp")); kept != nil {
		totals.Input = &Filter{Input: totals.Input, Condition: kept}
	}
	return totals
}

// padded gives a node the columns of a union: its leading keys, then its others at the given positions, and NULLs.
func padded(ids NewColumn, node Node, like []expr.Column, keys int, positions []int) Node {
	own, outputs := node.Columns(), make([]Output, len(like))
	for i, c := range ids.like(like) {
		switch at := slices.Index(positions, i); {
		case i < keys:
			outputs[i] = Output{c, own[i].Ref()}
		case at >= 0:
			outputs[i] = Output{c, own[keys+at].Ref()}
		default:
			outputs[i] = Output{c, expr.NewNull(c.Type)}
		}
	}
	return &Project{Input: node, Outputs: outputs}
}

// WithRows leaves out the groups that have been emptied.
func WithRows(groups Node, count expr.Column) Node {
	return &Filter{Input: groups, Condition: expr.NewPredicate(expr.Ne, count.Ref(), expr.NewInt(types.Int8, 0))}
}

// passedOn repeats columns under new ids.
func passedOn(ids NewColumn, columns []expr.Column) []Output {
	return Renaming(ids.like(columns), columns)
}
