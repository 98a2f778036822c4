package catalog

import (
	"slices"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

// Widen changes the type of a column in a table that is not published, or says why that would take a rewrite.
//
// A date can lie beyond the last timestamp. Whoever widens one checks the rows first, as for a new constraint.
func (t *Table) Widen(id ColumnID, to types.Type) error {
	c := &t.Columns[Position(t.Columns, id)]
	switch {
	case !Widens(c.Type, to):
		return sqlerr.New(sqlerr.FeatureNotSupported, "changing column %q from %s to %s is not supported", c.Name, c.Type, to).
			WithDetail("A column can only change to a type that holds each of its values exactly.").
			WithHint("Add a column of the new type, fill it with UPDATE, and drop the old one.")
	case slices.Contains(t.Key, id) && !keepsDigests(c.Type, to):
		return sqlerr.New(sqlerr.FeatureNotSupported, "changing key column %q from %s to %s is not supported", c.Name, c.Type, to).
			WithDetail("It would alter the digests of the rows.").
			WithHint("Copy the rows into a new table.")
	}
	if c.Type = to; to.Kind == types.Numeric && to.Mod != 0 {
		_, scale := to.PrecisionScale()
		c.Scale = max(scale, 0)
	}
	return nil
}

// Widens reports whether values stored as one type can be read as another: exactly, and in the same order.
func Widens(from, to types.Type) bool {
	switch {
	case from == to:
		return true
	case to.Kind == types.Numeric:
		return fitsNumeric(from, to)
	case from.Kind.IsInteger() && to.Kind.IsInteger():
		return from.Size() < to.Size()
	case to.Kind == types.Float4:
		return from.Kind == types.Int2
	case to.Kind == types.Float8:
		return from.Kind == types.Int2 || from.Kind == types.Int4 || from.Kind == types.Float4
	case from.Kind == types.Date:
		return to.Kind == types.Timestamp
	case isText(from) && isText(to), from.Kind == to.Kind && slices.Contains(timeKinds, to.Kind):
		return to.Mod == 0 || from.Mod != 0 && from.Mod < to.Mod
	}
	return false
}

func isText(t types.Type) bool { return t.Kind == types.Text || t.Kind == types.Varchar }

var (
	timeKinds     = []types.Kind{types.Time, types.Timestamp, types.TimestampTZ}
	integerDigits = map[types.Kind]int{types.Int2: 5, types.Int4: 10, types.Int8: 19}
)

func fitsNumeric(from, to types.Type) bool {
	precision, scale := integerDigits[from.Kind], 0
	switch {
	case !from.Kind.IsInteger() && from.Kind != types.Numeric:
		return false
	case to.Mod == 0:
		return true
	case from.Kind == types.Numeric && from.Mod == 0:
		return false
	case from.Kind == types.Numeric:
		precision, scale = from.PrecisionScale()
	}
	toPrecision, toScale := to.PrecisionScale()
	return toScale >= scale && toPrecision-toScale >= precision-scale
}

// keepsDigests reports whether a widening leaves the canonical form of every value as it was.
func keepsDigests(from, to types.Type) bool {
	return from.Class() == to.Class() && (from.Kind == types.Date) == (to.Kind == types.Date)
}
