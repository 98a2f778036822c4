package window

import (
	"strings"

	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

// A Unit is what the offsets of a frame measure.
type Unit uint8

// The units.
const (
	Range  Unit = iota // the value of the one sort key
	Rows               // rows
	Groups             // groups of peers, which are rows that tie in every sort key
)

// A Bound is one end of a frame.
type Bound uint8

// The bounds, in order. Preceding and Following have an offset.
const (
	UnboundedPreceding Bound = iota
	Preceding
	CurrentRow
	Following
	UnboundedFollowing
)

// An Exclusion takes rows around the current one out of its frame.
type Exclusion uint8

// The exclusions.
const (
	ExcludeNoOthers Exclusion = iota
	ExcludeCurrentRow
	ExcludeGroup // the row and its peers
	ExcludeTies  // its peers, but not the row
)

// A Frame says which rows of its partition a call sees from each row.
type Frame struct {
	Unit       Unit
	Start, End Bound
	Exclude    Exclusion
}

// DefaultFrame is the frame of a window that names none.
var DefaultFrame = Frame{Unit: Range, Start: UnboundedPreceding, End: CurrentRow}

// Describe returns the frame as SQL, given the text of its offsets.
func (f Frame) Describe(startOffset, endOffset string) string {
	units := [...]string{"RANGE", "ROWS", "GROUPS"}
	bounds := [...]string{"UNBOUNDED PRECEDING", "PRECEDING", "CURRENT ROW", "FOLLOWING", "UNBOUNDED FOLLOWING"}
	exclusions := [...]string{"", " EXCLUDE CURRENT ROW", " EXCLUDE GROUP", " EXCLUDE TIES"}
	return units[f.Unit] + " BETWEEN " + strings.TrimSpace(startOffset+" "+bounds[f.Start]) +
		" AND " + strings.TrimSpace(endOffset+" "+bounds[f.End]) + exclusions[f.Exclude]
}

// RangeOffset returns the type to which an offset of a RANGE frame is cast, for a sort key of the given type.
func RangeOffset(key, offset types.Type) (types.Type, error) {
	var wanted types.Kind
	switch key.Kind {
	case types.Int2, types.Int4, types.Int8:
		wanted = types.Int8
	case types.Float4, types.Float8:
		wanted = types.Float8
	case types.Numeric:
		wanted = types.Numeric
	case types.Date, types.Time, types.Timestamp, types.TimestampTZ, types.Interval:
		wanted = types.Interval
	default:
		return types.Type{}, sqlerr.New(sqlerr.FeatureNotSupported,
			"RANGE with offset PRECEDING/FOLLOWING is not supported for column type %s", key.Plain())
	}
	if !function.CanCast(offset, wanted.Type(), function.Implicit) {
		return types.Type{}, sqlerr.New(sqlerr.FeatureNotSupported,
			"RANGE with offset PRECEDING/FOLLOWING is not supported for column type %s and offset type %s", key.Plain(), offset.Plain()).
			WithHint("Cast the offset value to an appropriate type.")
	}
	return wanted.Type(), nil
}
