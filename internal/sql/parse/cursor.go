package parse

import (
	pg "github.com/sqlc-dev/oliphant"

	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// The grammar's bits for the options of DECLARE.
const (
	cursorBinary = 0x01
	cursorScroll = 0x02
	cursorHold   = 0x20
)

// declare accepts INSENSITIVE and ASENSITIVE: a cursor reads one snapshot.
func (c *converter) declare(s *pg.DeclareCursorStmt) *ast.Declare {
	refuseIf(s.Options&cursorBinary != 0, nowhere, "a BINARY cursor")
	refuseIf(s.Options&cursorScroll != 0, nowhere, "a SCROLL cursor")
	return &ast.Declare{Name: s.Portalname, Hold: s.Options&cursorHold != 0, Query: c.query(s.Query.GetSelectStmt())}
}

func fetch(s *pg.FetchStmt) *ast.Fetch {
	if s.Direction != pg.FetchDirection_FETCH_FORWARD || s.HowMany < 0 {
		fail(sqlerr.Unsupported("moving a cursor backward or to a position").WithHint("Use NEXT, ALL, or FORWARD with a count."))
	}
	return &ast.Fetch{Cursor: s.Portalname, Count: s.HowMany, Move: s.Ismove}
}
