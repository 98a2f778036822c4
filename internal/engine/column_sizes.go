package engine

import (
	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/types"
)

var columnSizesTable = virtualTable{"column_sizes", []catalog.Column{
	virtualColumn("schema_name", types.Text),
	virtualColumn("table_name", types.Text),
	virtualColumn("column_name", types.Text),
	virtualColumn("rows", types.Int8),
	virtualColumn("bytes", types.Int8),
	virtualColumn("plain_bytes", types.Int8),
}, columnSizeRows}

type columnSize struct{ Rows, Bytes int64 }

type columnSizes map[catalog.ColumnID]columnSize

func (s columnSizes) add(id catalog.ColumnID, more columnSize) {
	s[id] = columnSize{s[id].Rows + more.Rows, s[id].Bytes + more.Bytes}
}

// measureColumns is no part of a summary, as it needs the footer of each segment, which may be far away.
// It passes over what cannot be read, which must not hide the rest.
var measureColumns = newQuestion("measure columns", func(s *shard.Snapshot, tables []catalog.TableID) ([]columnSizes, error) {
	all := make([]columnSizes, len(tables))
	for n, id := range tables {
		all[n] = columnSizes{}
		stored, err := s.Version(id)
		if err != nil {
			continue
		}
		for _, part := range stored.Parts() {
			sizes, _ := part.ColumnBytes()
			for column, bytes := range sizes {
				all[n].add(column, columnSize{int64(part.Rows()), bytes})
			}
		}
	}
	return all, nil
})

func columnSizeRows(s *tableSource, add addRow) error {
	tables := s.storedTables()
	ids := make([]catalog.TableID, len(tables))
	for n, t := range tables {
		ids[n] = t.ID
	}
	shards, err := measureColumns.askAll(s.context(), s.view, ids)
	if err != nil {
		return err
	}
	for n, t := range tables {
		for _, c := range t.Columns {
			total := columnSizes{}
			for _, sizes := range shards {
				total.add(c.ID, sizes[n][c.ID])
			}
			size, width := total[c.ID], int64(c.Type.Size())
			add(t.Schema, t.Name, c.Name, size.Rows, size.Bytes, onlyIf(width > 0, size.Rows*width))
		}
	}
	return nil
}
