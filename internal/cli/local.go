package cli

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// local is a connection to a database in this process.
type local struct {
	db      *engine.DB
	session *engine.Session
	out     *output // of the running script
}

func openLocal(dir storage, copyIn dataSource) (connection, error) {
	db, err := dir.open(ownFiles())
	if err != nil {
		return nil, err
	}
	if db.Created() && !dir.scratch {
		say("Created a database in %s", visible(dir.data))
	}
	l := &local{db: db}
	l.session, err = db.NewSession(engine.Client{
		CopyOut: l.copyOut,
		Notice:  func(n engine.Notice) { printNotice(n.Severity, n.Error) },
		CopyIn:  func(ctx context.Context, _ int, _ bool) (io.Reader, error) { return copyIn(ctx), nil },
	})
	if err != nil {
		_ = db.Close() // nothing was written
		return nil, err
	}
	return l, nil
}

func printNotice(severity string, notice *sqlerr.Error) {
	bar.clear()
	fmt.Fprint(os.Stderr, describe(severity, notice, script{}))
}

func (l *local) run(ctx context.Context, sql string, out *output) error {
	l.out = out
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
	if err := out.start(result.Columns, l.session.Zone()); err != nil {
		return err
	}
	for ; batch != nil; batch, err = result.Next() {
		if err := out.result.Write(batch); err != nil {
			return err
		}
	}
	return err
}

func (l *local) copyOut(_ int, binary bool) (io.WriteCloser, error) {
	w, err := l.out.copyOut(binary)
	return unclosed{w}, err
}

// unclosed leaves the flushing to the end of the statement.
type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }

func (l *local) load(ctx context.Context, load engine.Load) (*engine.Loaded, error) {
	return l.session.Load(ctx, load)
}

func (l *local) status() engine.Status { return l.session.Status() }

func (l *local) alive() bool { return true }

func (l *local) close() error {
	l.session.Close()
	return l.db.Close()
}
