package optimize

import (
	"iter"
	"slices"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
)

// A RollupSource is a Source that offers roll-ups in place of their tables.
type RollupSource interface {
	// Zone is the time zone in which the plan will run.
	Zone() *time.Location
	// Rollups yields those of a table, the best first.
	Rollups(table catalog.TableID) iter.Seq[*plan.Rollup]
	// Mirrors reports whether a roll-up counts just the rows that its table holds. If since is not nil, it reads no
	// column, and only the rows from that time on matter, by the column of the roll-up's time bucket.
	Mirrors(r *plan.Rollup, since *expr.Expr) bool
}

// useRollups answers an Aggregate from the first roll-up that gives the same rows.
func (ids *idSource) useRollups(source plan.Source) rule {
	return func(node plan.Node) plan.Node {
		offers, offered := source.(RollupSource)
		query, aggregates := node.(*plan.Aggregate)
		if !offered || !aggregates {
			return node
		}
		scan := soleScan(query.Input)
		if scan == nil {
			return node
		}
		names := &commonNames{ids: ids, columns: map[origin]expr.Column{}}
		var wanted *summary
		for r := range offers.Rollups(scan.Table) {
			if wanted == nil {
				if wanted = names.summarize(query, offers.Zone()); wanted == nil {
					break
				}
			}
			kept := names.summarize(r.Query, r.Zone)
			if kept == nil {
				continue
			}
			if answer, since := ids.answer(wanted, kept, r); answer != nil && offers.Mirrors(r, since) {
				answer = &plan.Project{Input: answer, Outputs: plan.Renaming(query.Columns(), answer.Columns())}
				return pushFilters(everywhere(simplifyExprs)(normalize(answer)))
			}
		}
		return node
	}
}

// answer returns a node whose columns are those of the wanted summary, or nil if the roll-up, whose own
// summary is kept, cannot give them. It also returns a time before which no row matters, or nil.
func (ids *idSource) answer(wanted, kept *summary, r *plan.Rollup) (_ plan.Node, since *expr.Expr) {
	if !slices.EqualFunc(wanted.sets, kept.sets, expr.Equal) ||
		slices.ContainsFunc(kept.terms, func(term *expr.Expr) bool { return indexOf(wanted.terms, term) < 0 }) {
		return nil, nil
	}
	var chosen []int
	places := make([]int, len(wanted.calls)) // in chosen, or -1 for the count of rows
	for i, call := range wanted.calls {
		if at := slices.IndexFunc(kept.calls, call.Repeats); at >= 0 {
			places[i], chosen = len(chosen), append(chosen, at)
		} else if places[i] = -1; !call.Repeats(r.Ledgers[0].Query.Calls[0]) {
			return nil, nil
		}
	}
	totals := r.Totals(ids.column, chosen)
	totals.Rollup = r.View.Name
	groups := newRegrouping(kept.groups, totals.Groups, r.Zone, wanted.zone)

	var terms []*expr.Expr
	for _, term := range wanted.terms {
		if indexOf(kept.terms, term) >= 0 {
			continue
		}
		over := groups.translate(term)
		if over == nil {
			return nil, nil
		}
		terms = append(terms, over)
		if r.Bucket >= 0 && (term.Op == expr.Ge || term.Op == expr.Gt) && len(term.Args[1].Columns()) == 0 {
			if column := plan.BucketedColumn(kept.groups[r.Bucket]); column != nil && expr.Equal(term.Args[0], column.Ref()) {
				since = term.Args[1]
			}
		}
	}
	totals.Input, totals.Groups = filtered(totals.Input, terms), nil
	for _, group := range wanted.groups {
		over := groups.translate(group)
		if over == nil {
			return nil, nil
		}
		totals.Groups = append(totals.Groups, ids.output(over))
	}

	count, columns := totals.Calls[len(chosen)].Column, totals.Columns()[:len(totals.Groups)]
	for _, at := range places {
		if at < 0 {
			at = len(chosen)
		}
		columns = append(columns, totals.Calls[at].Column)
	}
	var rows plan.Node = totals
	if len(totals.Groups) > 0 {
		rows = plan.WithRows(rows, count)
	}
	return &plan.Project{Input: rows, Outputs: plan.Renaming(ids.columnsLike(columns), columns)}, since
}

func indexOf(list []*expr.Expr, e *expr.Expr) int {
	return slices.IndexFunc(list, func(item *expr.Expr) bool { return expr.Equal(item, e) })
}

// soleScan returns the Scan under a node that only filters, expands and computes from its rows, or nil.
func soleScan(node plan.Node) *plan.Scan {
	switch n := node.(type) {
	case *plan.Scan:
		return n
	case *plan.Filter, *plan.Project, *plan.Expand:
		return soleScan(*n.Inputs()[0])
	}
	return nil
}

// A summary is an Aggregate over one table, written so that those that mean the same compare equal.
type summary struct {
	zone   *time.Location
	sets   []*expr.Expr // the calls of each Expand, and then nil
	terms  []*expr.Expr
	groups []*expr.Expr
	calls  []plan.Call
}

// commonNames gives all summaries the same column for the same origin.
type commonNames struct {
	ids     *idSource
	columns map[origin]expr.Column
}

// An origin is a column of the table, or else one that an Expand adds.
type origin struct {
	stored          catalog.ColumnID
	expand, ordinal int
}

func (c *commonNames) of(from origin, like expr.Column) *expr.Expr {
	if known, ok := c.columns[from]; !ok || known.Type != like.Type {
		c.columns[from] = c.ids.column(like.Name, like.Type)
	}
	return c.columns[from].Ref()
}

// summarize takes an Aggregate that has a soleScan. It returns nil if that is volatile, or too large to inline.
func (c *commonNames) summarize(query *plan.Aggregate, zone *time.Location) *summary {
	s, d, fits := &summary{zone: zone}, definitions{}, !plan.IsVolatile(query)
	common := func(e *expr.Expr) *expr.Expr {
		if fits = fits && d.canInline(e); !fits {
			return e
		}
		return simplify(d.inline(e).Rewrite(func(part *expr.Expr) *expr.Expr {
			// What reads no column is left to the run, since text such as 'now' needs more than a zone.
			if part.Op == expr.Call && part.Func.ReadsOnlyZone() && len(part.Columns()) > 0 {
				return expr.NewCall(part.Func.InZone(zone), part.Type, part.Args...)
			}
			return part
		}))
	}
	var read func(node plan.Node)
	read = func(node plan.Node) {
		for _, input := range node.Inputs() {
			read(*input)
		}
		switch n := node.(type) {
		case *plan.Scan:
			for _, column := range n.Scanned() {
				d[column.Column.ID] = c.of(origin{stored: column.Stored}, column.Column)
			}
			for _, filter := range n.Filters {
				s.terms = append(s.terms, conjuncts(common(filter))...)
			}
		case *plan.Filter:
			s.terms = append(s.terms, conjuncts(common(n.Condition))...)
		case *plan.Project:
			for _, output := range n.Outputs {
				d[output.Column.ID] = common(output.Expr)
			}
		case *plan.Expand:
			for _, call := range n.Calls {
				s.sets = append(s.sets, common(expr.NewCall(call.Func, call.Func.Result, call.Args...)))
			}
			s.sets = append(s.sets, nil)
			for i, column := range n.Columns()[len(n.Input.Columns()):] {
				d[column.ID] = c.of(origin{expand: len(s.sets), ordinal: i}, column)
			}
		}
	}
	read(query.Input)

	own := &plan.Aggregate{Calls: slices.Clone(query.Calls)}
	for i, call := range own.Calls {
		own.Calls[i].Args, own.Calls[i].Order = slices.Clone(call.Args), slices.Clone(call.Order)
	}
	for _, e := range own.Exprs() {
		*e = common(*e)
	}
	for _, group := range query.Groups {
		s.groups = append(s.groups, common(group.Expr))
	}
	if s.calls = own.Calls; !fits {
		return nil
	}
	return s
}
