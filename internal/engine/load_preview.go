package engine

import (
	"fmt"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/sql/bind"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// preview shows an upload's first rows as they are read, before any default or constraint. It reads on to the end and
// counts, since a file's bad row is often its last.
func (l *loader) preview() error {
	into, err := bind.Load(l.table, l.statement.Columns, l.x.env.Func.Zone)
	if err != nil {
		return err
	}
	columns := make([]Column, len(into.Columns))
	for i, c := range into.Columns {
		columns[i] = Column{c.Name, c.Type}
	}
	whole := vector.NewBatch(catalog.Types(into.Columns))
	wantsMore, err := l.upload.Preview(columns, whole)
	if err != nil {
		return err
	}
	var flat vector.Batch
	var firstBad *sqlerr.Error
	err = l.pass(&ingest.Sink{
		Columns: into.Columns, Unknown: l.unknownField,
		Reject: func(bad ingest.Reject) error {
			if l.loaded.Rejected++; firstBad == nil {
				firstBad = placed(bad, bad.Err)
			}
			return nil
		},
		Emit: func(rows *ingest.Rows) (err error) {
			if l.loaded.Rows += int64(rows.Len); !wantsMore {
				return nil
			}
			whole.Len = rows.Len
			for i, col := range rows.Cols {
				if whole.Cols[i] = col; col == nil {
					whole.Cols[i] = vector.Constant(rows.Len, vector.Null(columns[i].Type))
				}
			}
			flat.Flatten(whole)
			wantsMore, err = l.upload.Preview(columns, &flat)
			return err
		},
	})
	if firstBad != nil {
		l.warnOfBadRows(firstBad)
	}
	return err
}

func (l *loader) warnOfBadRows(first *sqlerr.Error) {
	n, policy := l.loaded.Rejected, l.OnError
	rows, which := fmt.Sprintf("%d rows", n), "The first: "
	if n == 1 {
		rows, which = "1 row", "The reason: "
	}
	fate := "would be set aside"
	if !policy.Ignore {
		fate = "would stop the load unless bad rows are set aside"
	} else if policy.Limit > 0 && n > policy.Limit {
		fate = "would stop the load at its limit of rejects"
	}
	l.note("WARNING", sqlerr.New(sqlerr.Warning, "%s cannot be read, and %s", rows, fate).In("%s", first.Where).WithDetail("%s%s", which, first.Message))
}
