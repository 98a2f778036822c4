package bind

import (
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

func (d *definition) setVersionColumn(o ast.Option) {
	column := d.named(text(o), o.Name, o.At())
	refuse := func(why string) *sqlerr.Error {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "column %q cannot be the version_column: %s", column.Name, why)
	}
	switch {
	case isUnknown(column.Type): // that mistake is reported already
	case len(d.draft.Key) == 0:
		fail(o.At(), refuse("the table has no primary key").WithHint("Versions decide between writes of one key."))
	case slices.Contains(d.draft.Key, column.ID):
		fail(o.At(), refuse("it is in the primary key"))
	case column.Generated != "":
		fail(o.At(), refuse("it is generated").WithDetail("A stream's delete would have no version."))
	case !catalog.HoldsVersions(column.Type):
		fail(o.At(), refuse("it has type "+column.Type.String()).WithHint("Use an integer, a date or a timestamp."))
	default:
		d.draft.VersionColumn = column.ID
	}
}

// checkTombstoneTTL follows all changes to the options, which may come in any order.
func (d *definition) checkTombstoneTTL() {
	if d.draft.TombstoneTTL != 0 && d.draft.VersionColumn == 0 && len(d.mistakes) == 0 {
		d.note(0, sqlerr.New(sqlerr.InvalidParameterValue, "option tombstone_ttl needs a version_column").
			WithDetail("Only a delete that carries a version leaves a marker."))
	}
}
