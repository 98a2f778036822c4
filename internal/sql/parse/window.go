package parse

import (
	pg "github.com/sqlc-dev/oliphant"

	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/window"
)

// The grammar's frame options. The bit for a frame's end is the one after that for its start.
const frameWritten = 1

var (
	frameUnits  = map[int32]window.Unit{1 << 1: window.Range, 1 << 2: window.Rows, 1 << 3: window.Groups}
	frameStarts = map[int32]window.Bound{
		1 << 5: window.UnboundedPreceding, 1 << 7: window.UnboundedFollowing, 1 << 9: window.CurrentRow,
		1 << 11: window.Preceding, 1 << 13: window.Following,
	}
	frameExclusions = map[int32]window.Exclusion{
		1 << 15: window.ExcludeCurrentRow, 1 << 16: window.ExcludeGroup, 1 << 17: window.ExcludeTies,
	}
)

func (c *converter) window(w *pg.WindowDef) *ast.Window {
	if w == nil {
		return nil
	}
	converted := &ast.Window{
		Pos: pos(w.Location), Name: w.Name, Copies: w.Refname,
		PartitionBy: each(w.PartitionClause, c.expr), OrderBy: each(w.OrderClause, c.order),
		StartOffset: c.optional(w.StartOffset), EndOffset: c.optional(w.EndOffset),
	}
	if options := w.FrameOptions; options&frameWritten != 0 {
		converted.Frame = &window.Frame{
			Unit: chosen(frameUnits, options), Exclude: chosen(frameExclusions, options),
			Start: chosen(frameStarts, options), End: chosen(frameStarts, options>>1),
		}
	}
	return converted
}

// chosen returns the choice whose bit is set, or the zero one.
func chosen[T any](choices map[int32]T, options int32) (none T) {
	for bit, choice := range choices {
		if options&bit != 0 {
			return choice
		}
	}
	return none
}
