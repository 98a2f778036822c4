package engine

import (
	"io"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/ingest/csv"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

func (w *rowWriter) copyFrom(statement *plan.CopyFrom) error {
	x := w.x
	if x.session.client.CopyIn == nil {
		return sqlerr.Unsupported("COPY FROM STDIN without a client that sends data").WithHint("Use millrace load, or psql's \\copy.")
	}
	if txn := x.session.txn; txn == nil || txn.pinned == nil {
		x.release() // a slow client must not keep old files alive
	}
	upsert, err := w.withDefaults(statement.Defaults)
	if err != nil {
		return err
	}
	data, err := x.session.client.CopyIn(x.ctx, len(statement.Columns), statement.Options.Format == plan.CopyBinary)
	if err != nil {
		return err
	}
	positions := make([]int, len(statement.Columns))
	for i, column := range statement.Columns {
		positions[i] = catalog.Position(w.table.Columns, column.ID)
	}
	rows := &vector.Batch{Cols: make([]*vector.Vector, len(w.table.Columns))}
	err = csv.Copy(x.ctx, data, w.table.Name, statement.Columns, statement.Options, x.env.Func.Zone, func(b *vector.Batch) error {
		rows.Len = b.Len
		for i, col := range b.Cols {
			rows.Cols[positions[i]] = col
		}
		return upsert(rows)
	})
	if err == nil {
		_, err = io.Copy(io.Discard, data) // after the end marker, the client may still call the COPY off
	}
	return err
}

// withDefaults returns upsert for batches in which a column is nil if it is to take its default.
func (w *rowWriter) withDefaults(defaults []*expr.Expr) (func(*vector.Batch) error, error) {
	programs, err := w.x.compile(defaults, nil)
	if err != nil {
		return nil, err
	}
	rows := &vector.Batch{Cols: make([]*vector.Vector, len(defaults))}
	return func(b *vector.Batch) (err error) {
		rows.Len = b.Len
		for i, col := range b.Cols {
			if column := &w.table.Columns[i]; col != nil && column.Generated != "" {
				return sqlerr.New(sqlerr.InvalidColumnReference, "column %q is a generated column", column.Name).
					WithHint("Leave it out of the data.")
			}
			if col == nil {
				if col, err = programs[i].Eval(&vector.Batch{Len: b.Len}); err != nil {
					return err
				}
			}
			rows.Cols[i] = col
		}
		if err := w.generate(rows); err != nil {
			return err
		}
		return w.upsert(rows)
	}, nil
}
