package engine

import (
	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

const (
	glancedRows  = 256 // of each batch, until a column has shown a code
	sampledParts = 8   // of the table, of each of which one block is read
)

// A codeWatch looks for padded and unpadded codes, such as 008 and 8, in the text columns of a load.
type codeWatch struct {
	columns []catalog.Column
	codes   []ingest.Codes
	flat    vector.Vector
}

func newCodeWatch(columns []catalog.Column) *codeWatch {
	return &codeWatch{columns: columns, codes: make([]ingest.Codes, len(columns))}
}

func (c *codeWatch) observe(rows *vector.Batch) {
	var first vector.Vector
	for i, col := range rows.Cols {
		if col == nil || isTyped(c.columns[i]) {
			continue
		}
		if !c.codes[i].Any() {
			first.Slice(col, 0, min(rows.Len, glancedRows))
			c.codes[i].Observe(first.Flat(&c.flat).Strings)
		}
		if c.codes[i].Any() {
			c.codes[i].Observe(col.Flat(&c.flat).Strings)
		}
	}
}

// warnings also compares the load's codes with a sample of those that its table, if not nil, already holds.
func (c *codeWatch) warnings(v *view, table *catalog.Table) (warnings []*sqlerr.Error) {
	var parts []plan.Part
	if table != nil {
		parts, _ = v.Parts(table.ID) // a table that cannot be read fails the commit, with a better message
	}
	for i, column := range c.columns {
		codes := &c.codes[i]
		if codes.Any() && codes.Warning(column.Name) == nil && len(parts) > 0 && catalog.Position(table.Columns, column.ID) >= 0 {
			c.sample(parts, column.ID, codes)
		}
		if warning := codes.Warning(column.Name); warning != nil {
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

func (c *codeWatch) sample(parts []plan.Part, column catalog.ColumnID, codes *ingest.Codes) {
	var block vector.Vector
	for n := range min(len(parts), sampledParts) {
		part := parts[n*len(parts)/min(len(parts), sampledParts)]
		if part.Rows() == 0 || part.Read(column, 0, &block) != nil { // damage is for a query to report
			continue
		}
		texts, deleted := block.Flat(&c.flat), part.Deleted(0)
		for row := range texts.Len {
			if !texts.IsNull(row) && (deleted == nil || !deleted.Get(row)) {
				codes.Observe(texts.Strings[row : row+1])
			}
		}
	}
}
