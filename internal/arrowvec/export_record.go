package arrowvec

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// An Exporter copies batches into Arrow record batches. It is for one goroutine.
type Exporter struct {
	schema *arrow.Schema
	fields []arrow.Field
	packed []packedEntries // by column
	flat   vector.Vector
}

// NewExporter returns an exporter for columns that ExportField has described.
func NewExporter(fields []arrow.Field) *Exporter {
	return &Exporter{schema: arrow.NewSchema(fields, nil), fields: fields, packed: make([]packedEntries, len(fields))}
}

// Record copies a batch whose columns may have any form. What lies under a NULL is zero. The memory is Go's, so the
// record needs no Release.
func (e *Exporter) Record(batch *vector.Batch) (arrow.RecordBatch, error) {
	arrays := make([]arrow.Array, len(batch.Cols))
	for i, column := range batch.Cols {
		data, err := e.column(i, column)
		if err != nil {
			return nil, sqlerr.From(err).In("column %s", e.fields[i].Name)
		}
		arrays[i] = array.MakeFromData(data)
	}
	return array.NewRecordBatch(e.schema, arrays, int64(batch.Len)), nil
}

func (e *Exporter) column(i int, v *vector.Vector) (arrow.ArrayData, error) {
	if v.Form == vector.Dict && travelsAsBytes(v.Type) && e.packed[i].follow(v) {
		return e.packed[i].export(v, e.fields[i].Type)
	}
	return exportData(v.Flat(&e.flat), e.fields[i].Type)
}

func travelsAsBytes(t types.Type) bool {
	return t.Kind == types.Text || t.Kind == types.Varchar || t.Kind == types.Char || t.Kind == types.Bytea
}
