package table

import (
	"context"
	"io"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/segment"
	"github.com/millrace-db/millrace/internal/vector"
)

// A Builder makes one segment of rows that have no stamp yet, for an Edit's Files. It is for one goroutine
// at a time.
type Builder struct {
	maxRows int
	direct  *segment.Builder

	// With order_by the rows wait in a table of their own. That drops all but the winning row of each key, which
	// could not be told from the others once they are sorted.
	unsorted *Table
	now      int64
	dropped  Effect
}

// NewBuilder returns a builder for at most maxRows rows of def's stored columns, to be committed after now.
// Reached is the table's held horizon: a row that the commit would skip must not win over another here.
func NewBuilder(def *catalog.Table, maxRows int, reached, now int64) *Builder {
	if len(def.OrderBy) > 0 {
		unsorted := New(def, maxRows, 0)
		unsorted.reached = reached
		return &Builder{maxRows: maxRows, unsorted: unsorted, now: now}
	}
	l := newLayout(def)
	return &Builder{maxRows: maxRows, direct: segment.NewBuilder(l.stored, l.keyIDs)}
}

// Heritage is segment.Builder's. A sorted segment leaves none.
func (b *Builder) Heritage() segment.Heritage {
	if b.direct == nil {
		return nil
	}
	return b.direct.Heritage()
}

// Inherit is segment.Builder's, for a Heritage under the same definition.
func (b *Builder) Inherit(heritage segment.Heritage) {
	if b.direct != nil {
		b.direct.Inherit(heritage)
	}
}

// Room returns the most rows that the next Append may bring.
func (b *Builder) Room() int {
	switch {
	case b.direct != nil:
		return min(b.direct.Room(), b.maxRows-b.direct.Rows())
	case b.unsorted.open != nil:
		return b.unsorted.open.room(b.maxRows)
	}
	return b.maxRows
}

// Bytes returns the memory that the rows take.
func (b *Builder) Bytes() int64 {
	switch {
	case b.direct != nil:
		return b.direct.Bytes()
	case b.unsorted.open != nil:
		return b.unsorted.open.rows.Bytes()
	}
	return 0
}

// Append adds rows, and keeps nothing that they borrow.
func (b *Builder) Append(rows *vector.Batch) error {
	if b.direct != nil {
		return b.direct.Append(rows)
	}
	effect, err := b.unsorted.Apply(Edit{Batch: rows}, Stamp{Time: b.now})
	b.dropped.Stale, b.dropped.Expired = b.dropped.Stale+effect.Stale, b.dropped.Expired+effect.Expired
	return err
}

// Dropped returns how many rows were left out because an earlier one had a higher version, or for their time.
func (b *Builder) Dropped() (stale, expired int64) { return b.dropped.Stale, b.dropped.Expired }

// Rows returns the number of rows that the segment will have.
func (b *Builder) Rows() int {
	if b.direct != nil {
		return b.direct.Rows()
	}
	return int(b.unsorted.live)
}

// Write writes the segment, which must have a row.
func (b *Builder) Write(ctx context.Context, out io.Writer) error {
	if b.direct != nil {
		_, err := b.direct.Finish(out)
		return err
	}
	return NewRewrite(b.unsorted.parts).write(ctx, b.unsorted.stored, out)
}
