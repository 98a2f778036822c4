package optimize

import (
	"math"
	"slices"
	"sync"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/vector"
)

// An estimate is what is expected of a node.
type estimate struct {
	rows       float64
	unfiltered float64 // rows before the filters at its top, which bounds the combinations of its values
	work       float64 // the part of its cost that shrinks with the rows that a join filter lets through

	streamed, held float64 // the rows of its sides, if it is a join that was free to move
}

func rowsOnly(rows float64) estimate { return estimate{rows: rows, unfiltered: rows} }

// A spread is what is known of a column's values.
type spread struct {
	// distinct counts the values that its rows are drawn from. Filters on other columns leave it as it is.
	distinct func() float64
	scanned  bool // a join filter on it reaches a scan
}

// An estimator visits nodes inputs first, so that it knows the columns that each one reads.
type estimator struct {
	stats   *statistics
	columns map[expr.ColumnID]spread
	shared  map[plan.SharedID]sharedEstimate
}

type sharedEstimate struct {
	rows    float64
	columns []expr.Column
}

// Guesses for what no sample shows.
const (
	unknownRows     = 1000
	unknownDistinct = 200
	unknownFanOut   = 10 // of a set-returning function or a recursion
	rangeShare      = 1.0 / 3
	nullShare       = 0.1
	unknownShare    = 0.5
)

// estimate judges a node that is not a join from its inputs.
func (e *estimator) estimate(node plan.Node, inputs []estimate) estimate {
	switch n := node.(type) {
	case *plan.Scan:
		return e.scan(n)
	case *plan.Filter:
		inputs[0].rows *= e.selectivity(n.Condition)
		return inputs[0]
	case *plan.Project:
		e.follow(n.Outputs, inputs[0].rows)
		return inputs[0]
	case *plan.Aggregate:
		return e.aggregate(n, inputs[0])
	case *plan.With:
		e.screen(n.Columns())
		return inputs[1]
	case *plan.Shared:
		if rows, known := e.shared[n.ID]; known {
			e.follow(plan.Renaming(n.Cols, rows.columns), rows.rows)
			e.screen(n.Cols)
			return rowsOnly(rows.rows)
		}
	case *plan.Window:
		e.screen(slices.DeleteFunc(n.Columns(), setOf(n.Partition).has))
		inputs[0].work += inputs[0].rows * sortCost
		return inputs[0]
	}
	rows := countRows(node, inputs)
	for _, c := range node.Columns() {
		distinct := e.spreadOf(c.Ref(), rows).distinct
		e.columns[c.ID] = spread{distinct: distinct}
	}
	return rowsOnly(rows)
}

// countRows judges the nodes that no join filter passes.
func countRows(node plan.Node, inputs []estimate) (rows float64) {
	for _, input := range inputs {
		rows += input.rows
	}
	switch n := node.(type) {
	case *plan.ReadFiles:
		return n.Rows
	case *plan.Values:
		return float64(len(n.Rows))
	case *plan.Series:
		if bounds := []*expr.Expr{n.Start, n.Stop, n.Step}; n.Step != nil && expr.AllConst(bounds) && !slices.ContainsFunc(bounds, isNull) {
			value := func(e *expr.Expr) float64 { return float64(e.Value.Ints[0]) }
			return math.Abs(value(n.Stop)-value(n.Start))/max(1, math.Abs(value(n.Step))) + 1
		}
		return unknownRows
	case *plan.SystemCall:
		return unknownRows
	case *plan.Shared:
		return unknownFanOut
	case *plan.Limit:
		if count, known := plan.RowCount(n.Count); known {
			return min(rows, float64(count))
		}
	case *plan.Expand, *plan.Recursive:
		return rows * unknownFanOut
	}
	return rows
}

func (e *estimator) scan(n *plan.Scan) estimate {
	table := e.stats.of(n.Table)
	columns := n.Scanned()
	for _, c := range columns {
		e.columns[c.Column.ID] = spread{sync.OnceValue(func() float64 { return table.distinct(c) }), true}
	}
	rows, own := float64(table.live)*e.share(n, n.Filters), map[expr.ColumnID][]*expr.Expr{}
	for _, filter := range n.Filters {
		if read := filter.Columns(); len(read) == 1 {
			own[read[0].ID] = append(own[read[0].ID], filter)
		}
	}
	for _, c := range n.Read {
		if filters, all := own[c.Column.ID], e.columns[c.Column.ID].distinct; filters != nil {
			share := e.share(n, filters)
			e.columns[c.Column.ID] = spread{func() float64 { return all() * share }, true}
		}
	}
	return estimate{rows: rows, unfiltered: float64(table.live), work: rows * float64(len(n.Read)) * readCost}
}

// share returns the part of a table that passes some of a scan's filters.
func (e *estimator) share(n *plan.Scan, filters []*expr.Expr) float64 {
	table := e.stats.of(n.Table)
	passed, guessed := vector.Bitmap(nil).Filled(table.rows), 1.0
	var tried []*expr.Expr
	for _, filter := range filters {
		if matches := table.matches(n, filter); matches != nil {
			passed.And(matches)
			tried = append(tried, filter)
		} else {
			guessed *= e.selectivity(filter)
		}
	}
	switch {
	case tried == nil:
		return guessed
	case passed.Any():
		return guessed * float64(passed.Count()) / float64(table.rows)
	}
	return guessed * min(0.5/float64(table.rows), e.selectivity(expr.AllOf(tried)))
}

func (e *estimator) aggregate(n *plan.Aggregate, input estimate) estimate {
	e.follow(n.Groups, input.rows)
	groups := 1.0
	for _, group := range n.Groups {
		groups = min(groups*e.distinct(group.Column.Ref()), max(input.rows, 1))
	}
	for _, column := range n.Columns()[len(n.Groups):] {
		e.columns[column.ID] = spread{distinct: func() float64 { return groups }}
	}
	return estimate{rows: groups, unfiltered: groups, work: input.work + input.rows*lookUpCost(groups) + groups*buildCost}
}

// follow learns of computed columns.
func (e *estimator) follow(outputs []plan.Output, rows float64) {
	for _, output := range outputs {
		e.columns[output.Column.ID] = e.spreadOf(output.Expr, rows)
	}
}

// screen notes that no join filter passes below the columns.
func (e *estimator) screen(columns []expr.Column) {
	for _, c := range columns {
		if known, ok := e.columns[c.ID]; ok {
			e.columns[c.ID] = spread{distinct: known.distinct}
		}
	}
}

// spreadOf judges an expression over the given number of rows.
func (e *estimator) spreadOf(x *expr.Expr, rows float64) spread {
	if x = x.Bare(); x.Op == expr.Ref {
		if known, ok := e.columns[x.Column.ID]; ok {
			return known
		}
		return spread{distinct: func() float64 { return rows }}
	}
	var parts []spread
	for _, c := range x.Columns() {
		parts = append(parts, e.spreadOf(c.Ref(), rows))
	}
	return spread{distinct: sync.OnceValue(func() float64 {
		most := 1.0
		for _, part := range parts {
			most = max(most, part.distinct())
		}
		return most
	})}
}

func (e *estimator) distinct(x *expr.Expr) float64 {
	return max(1, e.spreadOf(x, unknownDistinct).distinct())
}

// selectivity guesses the part of the rows for which a condition is true.
func (e *estimator) selectivity(x *expr.Expr) float64 {
	share := 1.0
	switch x.Op {
	case expr.Eq:
		return 1 / max(e.distinct(x.Args[0]), e.distinct(x.Args[1]))
	case expr.Ne, expr.Distinct:
		return 1 - 1/max(e.distinct(x.Args[0]), e.distinct(x.Args[1]), 2)
	case expr.Lt, expr.Le, expr.Gt, expr.Ge:
		return rangeShare
	case expr.In:
		return min(1, float64(len(x.Args)-1)/e.distinct(x.Args[0]))
	case expr.IsNull:
		return nullShare
	case expr.Not:
		return 1 - e.selectivity(x.Args[0])
	case expr.And:
		for _, term := range x.Args {
			share *= e.selectivity(term)
		}
		return share
	case expr.Or:
		for _, term := range x.Args {
			share *= 1 - e.selectivity(term)
		}
		return 1 - share
	}
	return unknownShare
}

// growth returns how many rows a join gives for each of its left rows.
func (e *estimator) growth(n *plan.Join, right estimate) float64 {
	leftColumns, rightColumns := columnsOf(n.Left), columnsOf(n.Right)
	// Only the strongest key counts, since the columns of a compound key are seldom independent.
	matches, covered, residual := right.rows, 1.0, 1.0
	for _, term := range expr.Conjuncts(n.Condition) {
		if key, ok := asKey(term, leftColumns, rightColumns); ok {
			matches = min(matches, right.rows*e.selectivity(term))
			covered = min(covered, e.distinct(key.Right)/e.distinct(key.Left))
		} else {
			residual *= e.selectivity(term)
		}
	}
	switch matches *= residual; n.Kind {
	case plan.Inner:
		return matches
	case plan.Left, plan.Full:
		return max(1, matches)
	case plan.Semi:
		return min(matches, covered)
	case plan.Anti:
		return max(nullShare, 1-min(matches, covered))
	}
	return 1
}
