package backup

import (
	"bytes"
	"context"
	"io"
	"maps"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/segment"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
	"github.com/millrace-db/millrace/internal/table"
	"github.com/millrace-db/millrace/internal/vector"
)

// A piece is a segment whose bytes are at hand, with the rows of it that count.
type piece struct {
	table.StoredPart
	path string
	data []byte
}

// openPiece returns a segment of a backup that has passed its checksums. The caller releases it.
func openPiece(ctx context.Context, from Place, s table.StoredPart) (_ piece, release func(), _ error) {
	data, release, err := from.open(ctx, s.Name)
	if err != nil {
		return piece{}, nil, err
	}
	s.Indexes, s.IndexBytes = nil, nil // a backup has none
	p := piece{s, from.Prefix + s.Name, data}
	if err := sqlerr.Guard(func() error { return verifySegment(p.path, s.Rows, data) }); err != nil {
		release()
		return piece{}, nil, err
	}
	return p, release, nil
}

// partsOf returns stored segments as parts of a table. Those that files lacks cannot be read.
func partsOf(def *catalog.Table, segments []table.StoredPart, files map[string]*table.File) ([]*table.Part, error) {
	t := table.New(def, segment.MaxRows, 0)
	err := t.Restore(table.Stored{Segments: segments}, func(name string, rows int) *table.File {
		if f := files[name]; f != nil {
			return f
		}
		return table.BrokenFile(name, rows, errMissing)
	})
	if err != nil {
		return nil, err
	}
	return t.Version().Parts(), nil
}

func readable(def *catalog.Table, pieces ...piece) ([]*table.Part, error) {
	segments, files := make([]table.StoredPart, len(pieces)), map[string]*table.File{}
	for i, p := range pieces {
		segments[i], files[p.Name] = p.StoredPart, table.OpenFile(p.path, p.Rows, p.data)
	}
	return partsOf(def, segments, files)
}

// eachBlock visits some columns of a piece, Flat, with the number of the block's first row. Deleted rows are among them.
func (p piece) eachBlock(def *catalog.Table, columns []catalog.ColumnID, visit func(first int, block *vector.Batch)) error {
	parts, err := readable(def, p)
	if err != nil {
		return err
	}
	stored, flat := make([]vector.Vector, len(columns)), make([]vector.Vector, len(columns))
	block := &vector.Batch{Cols: make([]*vector.Vector, len(columns))}
	for first := 0; first < p.Rows; first += vector.BlockRows {
		for i, id := range columns {
			if err := parts[0].Read(id, first/vector.BlockRows, &stored[i]); err != nil {
				return err
			}
			block.Cols[i] = stored[i].Flat(&flat[i])
		}
		block.Len = min(vector.BlockRows, p.Rows-first)
		visit(first, block)
	}
	return nil
}

func (p piece) isDeleted(row int) bool {
	bitmap, at := p.Deleted[row/vector.BlockRows], row%vector.BlockRows
	return at/8 < len(bitmap) && bitmap[at/8]&(1<<(at%8)) != 0
}

// without returns the piece with more rows deleted.
func (p piece) without(unwanted func(row int) bool) piece {
	deleted := map[int][]byte{}
	maps.Copy(deleted, p.Deleted)
	for first := 0; first < p.Rows; first += vector.BlockRows {
		block, bitmap := first/vector.BlockRows, make([]byte, vector.BlockRows/8)
		copy(bitmap, deleted[block])
		for at := range min(vector.BlockRows, p.Rows-first) {
			if unwanted(first + at) {
				bitmap[at/8] |= 1 << (at % 8)
			}
		}
		if bitmap = bytes.TrimRight(bitmap, "\x00"); len(bitmap) > 0 {
			deleted[block] = bitmap
		}
	}
	p.Deleted = deleted
	return p
}

// withoutWhere is without for the rows whose values in some integer columns pass a test.
func (p piece) withoutWhere(def *catalog.Table, columns []catalog.ColumnID, unwanted func(block *vector.Batch, i int) bool) (piece, error) {
	marks := vector.Bitmap(nil).Cleared(p.Rows)
	err := p.eachBlock(def, columns, func(first int, block *vector.Batch) {
		for i := range block.Len {
			if unwanted(block, i) {
				marks.Set(first + i)
			}
		}
	})
	return p.without(marks.Get), err
}

// newPiece returns the segment that write makes, in memory.
func newPiece(rows int, write func(io.Writer) error) (piece, error) {
	var data bytes.Buffer
	err := write(&data)
	name := shard.SegmentObject.NewName()
	return piece{table.StoredPart{Name: name, Rows: rows}, name, data.Bytes()}, err
}

// rewritten returns one segment of the live rows of some pieces. It has no Rows if they have none.
func rewritten(ctx context.Context, def *catalog.Table, pieces []piece) (piece, error) {
	parts, err := readable(def, pieces...)
	if err != nil {
		return piece{}, err
	}
	rewrite := table.NewRewrite(parts)
	if rewrite.Rows() == 0 {
		return piece{}, nil
	}
	return newPiece(rewrite.Rows(), func(w io.Writer) error { return rewrite.Write(ctx, w) })
}

// built returns a segment of rows that have a table's stored columns and then the given ones.
func built(def *catalog.Table, rows *vector.Batch, more ...catalog.Column) (piece, error) {
	builder := segment.NewBuilder(slices.Concat(def.StoredColumns(), more), catalog.IDs(def.KeyColumns()))
	if err := builder.Append(rows); err != nil {
		return piece{}, err
	}
	return newPiece(rows.Len, func(w io.Writer) error {
		_, err := builder.Finish(w)
		return err
	})
}

// install stores a piece in a new shard, with its index files, and returns it as that shard's manifest is to list it:
// not at all if it has no live row. The shard's log starts afresh, so all rows become those of record 0.
func install(ctx context.Context, def *catalog.Table, p piece, to store.Store) ([]table.StoredPart, error) {
	if p.Rows == 0 {
		return nil, nil
	}
	parts, err := readable(def, p)
	if err != nil || parts[0].LiveRows() == 0 {
		return nil, err
	}
	s, err := segment.Open(p.path, p.data)
	if err != nil {
		return nil, err
	}
	stored := table.StoredPart{
		Name: shard.SegmentObject.NewName(), Rows: p.Rows, Deleted: p.Deleted,
		Indexes: map[catalog.ColumnID]string{}, IndexBytes: map[catalog.ColumnID]int{},
	}
	if p.Stamp != nil {
		stored.Stamp = &table.Stamp{Time: p.Stamp.Time}
	}
	stored.Bytes, err = put(ctx, to, stored.Name, func(w io.Writer) error { return s.CopyZeroing(catalog.SequenceColumn, w) })
	if err != nil {
		return nil, err
	}
	for _, column := range parts[0].Unindexed() {
		stored.Indexes[column] = shard.IndexObject.NewName()
		stored.IndexBytes[column], err = put(ctx, to, stored.Indexes[column], func(w io.Writer) error { return parts[0].WriteIndex(ctx, column, w) })
		if err != nil {
			return nil, err
		}
	}
	return []table.StoredPart{stored}, nil
}
