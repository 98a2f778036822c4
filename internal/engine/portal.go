package engine

import (
	"context"

	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/vector"
)

// In PostgreSQL a query's named portal and a cursor are one thing: drivers open it by the protocol and move it by SQL,
// or the other way round.

// IsQuery reports whether the statement only returns rows, so that OpenCursor can take it.
func (p *Prepared) IsQuery() bool {
	_, ok := p.plan.(*plan.Query)
	return ok
}

// OpenCursor does what DECLARE does, and begins an implicit transaction if there is none. The cursor keeps the format
// codes of its rows for the door.
func (s *Session) OpenCursor(ctx context.Context, name string, p *Prepared, params []*vector.Vector, formats []int16) error {
	if s.BeginImplicit(); s.txn == nil {
		s.begin()
	}
	return s.execute(ctx, p.opening(), p.arguments(params), func(x *execution) error {
		if err := s.admit(p.tree); err != nil {
			return err
		}
		if err := x.readFor(p); err != nil {
			return err
		}
		return x.openCursor(p, &plan.Declare{Query: *p.plan.(*plan.Query), Name: name}, formats)
	})
}

// Fetching returns the statement that fetches up to so many rows of a cursor, and the formats that OpenCursor was
// given. It returns nil if there is no such cursor.
func (s *Session) Fetching(name string, rows int64) (fetch *Prepared, formats []int16) {
	c := s.cursors[name]
	if c == nil {
		return nil, nil
	}
	return &Prepared{Columns: c.columns, Origins: c.origins, tree: &ast.Fetch{Cursor: name, Count: rows}, label: c.label}, c.formats
}

// CloseCursor closes a cursor, if there is one of that name.
func (s *Session) CloseCursor(name string) {
	if closed := s.cursors[name]; closed != nil {
		s.closeCursors(func(open *cursor) bool { return open == closed })
	}
}
