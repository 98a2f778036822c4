package bind

import (
	"slices"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

// A Tightening is a change to a table's definition that its rows may not fit.
type Tightening struct {
	Was    *catalog.Table // the rows are known to fit this
	Now    *catalog.Table
	Stored *catalog.Table // as the snapshot to be searched has it: one of the two
	Since  uint64         // if not 0, only rows written after this sequence number are searched
}

// Violations returns a search for each constraint that is new.
func (t Tightening) Violations(zone *time.Location) (violations []plan.Violation, _ error) {
	b := newBinder(Context{Zone: zone})
	add := func(fails *expr.Expr, code sqlerr.Code, format string, name string) {
		violations = append(violations, plan.Violation{Rows: t.search(b, fails), Error: sqlerr.New(code, format, name, t.Now.Name)})
	}
	err := try(func() {
		row := rowByID(t.Now)
		for i, column := range t.Now.Columns {
			var was catalog.Column
			if j := catalog.Position(t.Was.Columns, column.ID); j >= 0 {
				was = t.Was.Columns[j]
			}
			isNull := expr.NewPredicate(expr.IsNull, row[i].Ref())
			if column.NotNull && !was.NotNull && (was.ID != 0 || column.Fill == "") {
				add(isNull, sqlerr.NotNullViolation, "column %q of relation %q contains null values", column.Name)
			}
			if was.Type.Kind == types.Date && column.Type.Kind != types.Date {
				infinity := b.parse("infinity", column.Type, 0) // no row is later, but the cast on the way may fail
				add(expr.NewPredicate(expr.Gt, row[i].Ref(), infinity), sqlerr.DatetimeFieldOverflow, "column %q of relation %q is out of range", column.Name)
			}
		}
		known := b.checksOf(t.Was, rowByID(t.Was))
		for _, c := range b.checksOf(t.Now, row) {
			if !slices.ContainsFunc(known, func(k plan.Check) bool { return expr.Equal(k.Fails, c.Fails) }) {
				add(c.Fails, sqlerr.CheckViolation, "check constraint %q of relation %q is violated by some row", c.Name)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return violations, nil
}

// search returns the stored rows that, read as the table is now defined, meet a condition.
func (t Tightening) search(b *binder, condition *expr.Expr) plan.Node {
	scan, stored := &plan.Scan{Table: t.Now.ID, Name: t.Now.Name}, rowByID(t.Stored)
	for _, wanted := range condition.Columns() {
		id := catalog.ColumnID(wanted.ID)
		value := expr.NewConst(t.Now.Columns[catalog.Position(t.Now.Columns, id)].Filling())
		if i := expr.Position(stored, wanted.ID); i >= 0 {
			scan.Read, value = append(scan.Read, plan.ScanColumn{Column: stored[i], Stored: id}), stored[i].Ref()
		}
		value = b.convert(operand{Expr: value}, wanted.Type, function.Assignment)
		condition = condition.Rewrite(func(e *expr.Expr) *expr.Expr {
			if e.Op == expr.Ref && e.Column.ID == wanted.ID {
				return value
			}
			return e
		})
	}
	if t.Since > 0 {
		sequence := expr.Column{ID: expr.ColumnID(t.Now.LastColumnID + 1), Type: types.Int8.Type()}
		scan.FilterOnly = []plan.ScanColumn{{Column: sequence, Stored: catalog.SequenceColumn}}
		scan.Filters = []*expr.Expr{expr.NewPredicate(expr.Gt, sequence.Ref(), expr.NewInt(types.Int8, int64(t.Since)))}
	}
	return &plan.Filter{Input: scan, Condition: condition}
}
