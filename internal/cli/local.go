package cli

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// local is a connection to a database in this process.
type local struct {
	db      *engine.DB
	session *engine.Session
}

func openLocal(dir storage, copyIn dataSource) (connection, error) {
	db, err := dir.open()
	if err != nil {
		return nil, err
	}
	if db.Created() {
		say("Created a database in %s", visible(dir.data))
	}
	session, err := db.NewSession(engine.Client{
		Notice: func(n engine.Notice) { printNotice(n.Severity, n.Error) },
		CopyIn: func(ctx context.Context, _ int, _ bool) (io.Reader, error) { return copyIn(ctx), nil },
	})
	if err != nil {
		_ = db.Close() // nothing was written
		return nil, err
	}
	return &local{db, session}, nil
}

func printNotice(severity string, notice *sqlerr.Error) {
	fmt.Fprint(os.Stderr, describe(severity, notice, script{}))
}

func (l *local) run(ctx context.Context, sql string, out *output) error {
	return l.session.Run(ctx, sql, func(result *engine.Result) error {
		if result.Columns != nil {
			if err := l.printRows(result, out); err != nil {
				return err
			}
		}
		return out.end(result.Tag())
	})
}

func (l *local) printRows(result *engine.Result, out *output) error {
	batch, err := result.Next()
	if err != nil {
		return err // before any heading
	}
	if err := out.start(result.Columns); err != nil {
		return err
	}
	printers, cells := make([]format.Printer, len(result.Columns)), make([][]byte, len(result.Columns))
	for i, c := range result.Columns {
		printers[i] = format.TextPrinter(c.Type, l.session.Zone())
	}
	texts := make([]byte, 0, 1024) // never nil, which would make an empty string NULL
	for ; batch != nil; batch, err = result.Next() {
		for row := range batch.Len {
			texts = texts[:0]
			for i, column := range batch.Cols {
				if cells[i] = nil; !column.IsNull(row) {
					start := len(texts)
					texts = printers[i](texts, column, row)
					cells[i] = texts[start:]
				}
			}
			if err := out.row(cells); err != nil {
				return err
			}
		}
	}
	return err
}

func (l *local) load(ctx context.Context, load engine.Load) (*engine.Loaded, error) {
	return l.session.Load(ctx, load)
}

func (l *local) inTransaction() bool { return l.session.Status() != engine.Idle }

func (l *local) alive() bool { return true }

func (l *local) close() error {
	l.session.Close()
	return l.db.Close()
}
