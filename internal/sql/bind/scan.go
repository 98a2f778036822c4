package bind

import (
	"fmt"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A ScanWindow is the query by which a scan reads some digests. It has six parameters, all bigints: the least and the
// greatest digest, the same for the bits below the partition, an offset and a limit.
type ScanWindow struct {
	Table   ast.Name
	Columns []string // nil for all
	Filter  string   // SQL, or ""

	Sliced  bool // or else $3 and $4 are not used
	Ordered bool // by digest and key, with the digest as one more column; or else $5 and $6 are not used
}

const (
	inScanFilter = "a scan's filter"
	inDigests    = "_digest BETWEEN $1 AND $2"
)

var inSlice = fmt.Sprintf("(_digest & %d) BETWEEN $3 AND $4", int64(vector.SliceMask))

// Bind returns a plan that gives the same rows in any session, and the table that it reads.
func (w ScanWindow) Bind(context Context) (node plan.Node, table *catalog.Table, _ error) {
	context.Params = slices.Repeat([]types.Type{types.Int8.Type()}, 6)
	b := newBinder(context)
	err := try(func() {
		table = b.scannable(w.Table)
		b.need(0, table.Object(), catalog.Select)
		node = w.rows(b, b.scanTable(table, ast.Alias{}))
	})
	if err != nil {
		return nil, nil, err
	}
	return node, table, nil
}

func (b *binder) scannable(name ast.Name) *catalog.Table {
	r := b.existing(name)
	checkKind(r, name, ast.TableKind)
	switch {
	case r.Table.ID.IsVirtual():
		fail(0, sqlerr.New(sqlerr.WrongObjectType, "%q is computed, so it cannot be scanned in splits", name).WithHint("Read it with SELECT."))
	case r.Table.Schema == b.TempSchema:
		fail(0, sqlerr.Unsupported("a scan of a temporary table").WithDetail("A scan outlasts its session, and the table does not."))
	}
	return r.Table
}

func (w ScanWindow) rows(b *binder, r *relation) plan.Node {
	s := &scope{binder: b, relations: []*relation{r}, clause: inScanFilter}
	outputs := mapped(w.columns(s, r), func(e *expr.Expr) plan.Output { return b.newOutput(e.Column.Name, e) })
	conditions := []*expr.Expr{s.expr(parseStored(inDigests))}
	if w.Sliced {
		conditions = append(conditions, s.expr(parseStored(inSlice)))
	}
	if w.Filter != "" {
		inStored("the scan's filter", func() { conditions = append(conditions, s.scanFilter(parseStored(w.Filter))) })
	}
	var rows plan.Node = &plan.Filter{Input: r.scan, Condition: expr.AllOf(conditions)}
	if w.Ordered {
		digest := s.column(&ast.ColumnRef{Name: "_digest"})
		keys := []plan.SortKey{{Column: digest.Column}}
		for _, column := range r.key {
			keys = append(keys, plan.SortKey{Column: b.read(column).Column})
		}
		rows = &plan.Limit{Input: &plan.Sort{Input: rows, Keys: keys}, Offset: s.param(&ast.Param{Number: 5}), Count: s.param(&ast.Param{Number: 6})}
		outputs = append(outputs, b.newOutput(digest.Column.Name, digest))
	}
	return &plan.Project{Input: rows, Outputs: outputs}
}

func (w ScanWindow) columns(s *scope, r *relation) []*expr.Expr {
	if w.Columns == nil {
		return mapped(r.columns[:r.visible], s.read)
	}
	columns := make([]*expr.Expr, len(w.Columns))
	for i, name := range w.Columns {
		if _, known := r.index[name]; !known {
			fail(0, noSuchColumn(name, r.name, catalog.Names(r.table.Columns)))
		}
		if slices.Contains(w.Columns[:i], name) {
			fail(0, repeatedColumn(name))
		}
		columns[i] = s.read(r.columns[r.index[name]])
	}
	return columns
}

// scanFilter refuses whatever could choose other rows when a chunk is read again.
func (s *scope) scanFilter(syntax ast.Expr) *expr.Expr {
	filter := s.condition(syntax, "the filter")
	filter.Visit(func(e *expr.Expr) {
		switch {
		case e.Op == expr.Param:
			failf(0, sqlerr.UndefinedParameter, "there is no parameter $%d", e.Index+1)
		case e.Op == expr.Call && e.Func.Volatility != function.Immutable && !e.Func.ReadsOnlyZone():
			fail(0, sqlerr.New(sqlerr.InvalidObjectDefinition, "%s must be immutable, and %s() is not", inScanFilter, e.Func.Name).
				WithDetail("Every chunk must see the same rows, whenever it is read.").WithHint("Write the value into the filter."))
		}
	})
	return plan.InZone(filter, s.Zone)
}
