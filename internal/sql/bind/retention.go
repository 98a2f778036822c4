package bind

import (
	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

func (d *definition) setTimeColumn(o ast.Option) {
	switch column := d.named(text(o), o.Name, o.At()); {
	case isUnknown(column.Type): // that mistake is reported already
	case !catalog.HoldsTimes(column.Type):
		fail(o.At(), sqlerr.New(sqlerr.InvalidTableDefinition, "column %q cannot be the time_column: it has type %s", column.Name, column.Type).
			WithHint("Use a date or a timestamp. A generated column can make one of a number or a text."))
	default:
		d.draft.TimeColumn = column.ID
	}
}

// retentionOf reads an option's interval, whose months stay months.
func retentionOf(o ast.Option) catalog.Retention {
	positiveSpan(o) // which bounds it
	span, _ := datetime.ParseInterval(text(o), datetime.Second)
	if span.Months < 0 || span.Days < 0 || span.Micros < 0 {
		refuseValue(o, "Give an interval with no negative part, such as '30 days'.")
	}
	return catalog.Retention(span)
}

// checkRetention follows all changes to the options, which may come in any order.
func (d *definition) checkRetention() {
	if len(d.mistakes) > 0 {
		return
	}
	if d.draft.Retention != (catalog.Retention{}) && d.draft.TimeColumn == 0 {
		d.note(0, sqlerr.New(sqlerr.InvalidParameterValue, "option retention needs a time_column").
			WithHint("Name the date or timestamp column by which rows expire: time_column = '...'."))
	}
	old := d.Catalog.Table(d.draft.ID)
	if old == nil || old.TimeColumn == 0 || old.TimeColumn == d.draft.TimeColumn {
		return
	}
	if rollups := d.Catalog.RollupsOf(old.ID); len(rollups) > 0 {
		d.note(0, sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot change the time_column of table %q, which has the roll-up %q", old.Name, rollups[0].Name).
			WithDetail("That column keeps rows that have expired from being written and counted again.").
			WithHint("To keep rows from now on, run ALTER TABLE ... RESET (retention)."))
	}
}
