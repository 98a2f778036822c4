package plan

import (
	"fmt"
	"strings"

	"github.com/millrace-db/millrace/internal/expr"
)

// Describe returns the lines of EXPLAIN for a statement that has Rows. If figures is not nil, what it returns
// for a node follows that node's title.
func Describe(statement Statement, figures func(Node) string) []string {
	d := &description{figures: figures}
	var top entry
	switch s := statement.(type) {
	case *Insert:
		top = describeInsert(s)
	case *Update:
		top.title = "Update on " + s.Table.Name
	case *Delete:
		top.title = "Delete on " + s.Table.Name
	default:
		d.node(*statement.Rows(), 0)
		return d.lines
	}
	d.add(top, 0)
	d.node(*statement.Rows(), 1)
	return d.lines
}

// An entry describes one step.
type entry struct {
	title   string
	details []string
}

func (e *entry) detail(label, text string) {
	if text != "" {
		e.details = append(e.details, label+": "+text)
	}
}

type description struct {
	figures func(Node) string
	lines   []string
	gather  *Gather // the nearest above
}

func (d *description) node(n Node, depth int) {
	e := describe(n)
	if d.figures != nil {
		e.title = strings.TrimSpace(e.title + "  " + d.figures(n))
	}
	d.add(e, depth)
	switch n := n.(type) {
	case *Gather:
		above := d.gather
		d.gather = n
		d.node(n.Input, depth+1)
		d.gather = above
	case *Broadcast:
		d.node(d.gather.Broadcasts[n.Number], depth+1)
	default:
		for _, input := range n.Inputs() {
			d.node(*input, depth+1)
		}
	}
}

// add lays an entry out as PostgreSQL does.
func (d *description) add(e entry, depth int) {
	const arrow = "  ->  "
	if depth > 0 {
		e.title = strings.Repeat(" ", len(arrow)*(depth-1)) + arrow + e.title
	}
	d.lines = append(d.lines, e.title)
	for _, detail := range e.details {
		d.lines = append(d.lines, strings.Repeat(" ", len(arrow)*depth+2)+detail)
	}
}

func describe(node Node) (e entry) {
	switch n := node.(type) {
	case *Scan:
		e.title = "Scan on " + n.Name
		e.detail("Columns", list(n.Read, func(c ScanColumn) string { return c.Column.Name }))
		e.detail("Filter", optional(expr.AllOf(n.Filters)))
		e.detail("Usable Indexes", strings.Join(n.usableIndexes(), ", "))
	case *ReadFiles:
		e = describeFiles(n)
	case *SystemCall:
		e.title = "Call millrace." + n.Name
	case *Values:
		e.title = "Values"
		e.detail("Rows", fmt.Sprint(len(n.Rows)))
	case *Series:
		e.title = fmt.Sprintf("Series from %s to %s by %s", n.Start, n.Stop, n.Step)
	case *Expand:
		e.title = "Expand"
		e.detail("Calls", list(n.Calls, SetCall.String))
	case *Filter:
		e.title = "Filter"
		e.detail("Condition", n.Condition.String())
	case *Project:
		e.title = "Project"
		e.detail("Output", list(n.Outputs, describeOutput))
	case *Aggregate:
		e.title = "Aggregate"
		e.detail("Roll-up", n.Rollup)
		e.detail("Group Key", list(n.Groups, describeOutput))
		e.detail("Calls", list(n.Calls, Call.String))
	case *Sort:
		e.title = "Sort"
		e.detail("Sort Key", list(n.Keys, describeKey))
	case *Window:
		e = describeWindow(n)
	case *Limit:
		if e.title = "Limit"; n.KeepsOffset {
			e.title = "Partial Limit"
		}
		e.detail("Count", optional(n.Count))
		e.detail("Offset", optional(n.Offset))
	case *Join:
		e = describeJoin(n)
	case *Gather:
		e.title = "Gather"
		e.detail("Given", list(n.Given, describeOutput))
	case *Broadcast:
		e.title = "Broadcast"
	case *Union:
		e.title = "Union All"
	case *With:
		e.title = "With " + n.Name
	case *Shared:
		e.title = "Read " + n.Name
	case *Recursive:
		if e.title = "Recursive Union All " + n.Name; n.Distinct {
			e.title = "Recursive Union " + n.Name
		}
	}
	return e
}

var joinNames = [...]string{
	Inner: "Inner", Left: "Left", Right: "Right", Full: "Full", Single: "Single", Semi: "Semi", Anti: "Anti",
	Mark: "Mark", RightSemi: "Right Semi", RightAnti: "Right Anti",
}

func describeJoin(n *Join) entry {
	e := entry{title: joinNames[n.Kind] + " Join"}
	if n.Lateral {
		e.title = "Lateral " + e.title
	}
	e.detail("Keys", list(n.Keys, func(key JoinKey) string {
		if key.NullsMatch {
			return fmt.Sprintf("%s IS NOT DISTINCT FROM %s", key.Left, key.Right)
		}
		return fmt.Sprintf("%s = %s", key.Left, key.Right)
	}))
	e.detail("Condition", optional(n.Condition))
	e.detail("Test", optional(n.MarkTest))
	return e
}

func describeInsert(s *Insert) entry {
	e := entry{title: "Insert on " + s.Table.Name}
	switch c := s.OnConflict; {
	case c == nil:
	case c.Set == nil:
		e.detail("Conflict Resolution", "NOTHING")
	default:
		e.detail("Conflict Resolution", "UPDATE")
		e.detail("Conflict Filter", optional(c.Where))
	}
	return e
}

func describeOutput(o Output) string {
	text := o.Expr.String()
	if text == o.Column.Name || o.Column.Name == "?column?" {
		return text
	}
	return text + " AS " + o.Column.Name
}

func describeKey(key SortKey) string {
	text := key.Column.Name
	if key.Descending {
		text += " DESC"
	}
	switch {
	case key.NullsFirst == key.Descending:
		return text
	case key.NullsFirst:
		return text + " NULLS FIRST"
	}
	return text + " NULLS LAST"
}

func optional(e *expr.Expr) string {
	if e == nil {
		return ""
	}
	return e.String()
}

func list[T any](items []T, describe func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = describe(item)
	}
	return strings.Join(texts, ", ")
}
