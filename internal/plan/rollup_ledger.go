package plan

import (
	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/types"
)

// A Ledger is one of the hidden tables of a Rollup. The nodes that its methods return have its columns from
// catalog.FirstGroupColumn on: the groups, and then the state of each call.
type Ledger struct {
	Table    *catalog.Table
	Query    *Aggregate // over the base table. Its first call is count(*), and none is DISTINCT
	Retracts bool       // all of its calls do, so no single group is ever dirty
}

// Summary returns the states of the base table's rows.
func (l *Ledger) Summary(ids NewColumn) *Aggregate {
	summary := Duplicate(l.Query, ids).(*Aggregate)
	giveStates(ids, summary.Calls)
	return summary
}

func giveStates(ids NewColumn, calls []Call) {
	for i := range calls {
		for _, t := range calls[i].Func.StateTypes() {
			calls[i].State = append(calls[i].State, ids(calls[i].Column.Name, t))
		}
	}
}

// Entries returns the stored entries of one kind.
func (l *Ledger) Entries(ids NewColumn, kind catalog.EntryKind) Node {
	scan := &Scan{Table: l.Table.ID, Name: l.Table.Name}
	for _, c := range l.Table.Columns {
		scan.Read = append(scan.Read, ScanColumn{ids(c.Name, c.Type), c.ID})
	}
	scan.FilterOnly, scan.Read = scan.Read[:1:1], scan.Read[1:]
	scan.Filters = []*expr.Expr{expr.NewPredicate(expr.Eq, scan.FilterOnly[0].Column.Ref(), expr.NewInt(types.Int2, int64(kind)))}
	return scan
}

// Current returns states that add up to the truth: the live entries of clean groups, and for dirty groups their
// frozen entries and their rows in the base table. That table is not read if no group is dirty.
func (l *Ledger) Current(ids NewColumn) Node {
	// byAll keeps all of some rows or none, according to whether the whole ledger is dirty.
	byAll := func(kind JoinKind, rows Node) Node {
		return &Join{Kind: kind, Left: rows, Right: l.Entries(ids, catalog.AllDirtyEntry), Fixed: true}
	}
	live := l.Entries(ids, catalog.LiveEntry)
	union := &Union{Cols: ids.like(live.Columns()), PerShard: true}
	recompute := func(restrict func(rows Node, groups []Output) Node) {
		frozen, summary := l.Entries(ids, catalog.FrozenEntry), l.Summary(ids)
		summary.Input = restrict(summary.Input, summary.Groups)
		union.Branches = append(union.Branches, restrict(frozen, l.groupsOf(frozen)), summary)
	}
	if !l.Retracts {
		live = matching(Anti, live, l.groupsOf(live), l.Entries(ids, catalog.DirtyEntry))
	}
	union.Branches = []Node{byAll(Anti, live)}
	if !l.Retracts {
		recompute(func(rows Node, groups []Output) Node {
			return matching(Semi, rows, groups, byAll(Anti, l.Entries(ids, catalog.DirtyEntry)))
		})
	}
	recompute(func(rows Node, _ []Output) Node { return byAll(Semi, rows) })
	return union
}

func (l *Ledger) groupsOf(entries Node) []Output {
	return Passing(entries.Columns()[:len(l.Query.Groups)])
}

// matching keeps the rows whose groups are among the marks, or those whose groups are not.
func matching(kind JoinKind, rows Node, groups []Output, marks Node) Node {
	join, marked := &Join{Kind: kind, Left: rows, Right: marks, Fixed: true}, marks.Columns()
	for i, group := range groups {
		join.Keys = append(join.Keys, JoinKey{Left: group.Expr, Right: marked[i].Ref(), NullsMatch: true})
	}
	return join
}

// Merged returns one row for each group of some states, emptied groups included.
func (l *Ledger) Merged(ids NewColumn, states Node) *Aggregate {
	columns, keys := states.Columns(), len(l.Query.Groups)
	merged := &Aggregate{Input: states, Groups: passedOn(ids, columns[:keys]), Calls: l.merges(ids, columns[keys:])}
	giveStates(ids, merged.Calls)
	return merged
}

// merges returns the calls that give the results of Query's calls from the columns of their states.
func (l *Ledger) merges(ids NewColumn, states []expr.Column) []Call {
	calls := make([]Call, len(l.Query.Calls))
	for i, c := range l.Query.Calls {
		calls[i] = Call{Column: ids(c.Column.Name, c.Column.Type), Func: c.Func, Merges: true}
		for range c.Func.StateTypes() {
			calls[i].Args, states = append(calls[i].Args, states[0].Ref()), states[1:]
		}
	}
	return calls
}
