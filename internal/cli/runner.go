package cli

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/fileformat"
	"github.com/millrace-db/millrace/internal/shell"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A runner feeds SQL and backslash commands to a connection, and prints what comes back.
type runner struct {
	conn     connection
	out      *output
	data     dataSource // for the running statement
	timing   bool
	included int // how deeply \i is nested
}

// errQuit is how \q ends a run.
var errQuit = errors.New("quit")

func (r *runner) copyIn(ctx context.Context) io.Reader { return r.data(ctx) }

func (r *runner) run(ctx context.Context, s script) (err error) {
	start := time.Now()
	if strings.HasPrefix(s.sql, `\`) {
		err = r.runBackslash(ctx, s)
	} else if err = r.conn.run(ctx, s.sql, r.out); err == nil && r.timing {
		say("Time: %.1f ms", time.Since(start).Seconds()*1000)
	}
	if err == nil {
		return nil
	}
	r.out.abandon()
	if _, placed := errors.AsType[scriptError](err); placed { // in an included file
		return err
	}
	return scriptError{err, s}
}

func (r *runner) runCommands(commands []string) error {
	ctx, stop := untilInterrupted()
	defer stop()
	input := newInterruptible(ctx, os.Stdin)
	for _, sql := range commands {
		r.data = func(ctx context.Context) io.Reader {
			input.ctx = ctx
			return input
		}
		if err := r.run(ctx, script{sql: sql, line: 1}); err != nil {
			return err
		}
	}
	return nil
}

// runStream runs statements up to the first error. The data of a COPY follows it in the stream.
func (r *runner) runStream(ctx context.Context, source io.Reader, file string) error {
	input := newInterruptible(ctx, source)
	for statements := newSplitter(input, file); ; {
		input.ctx = ctx // a COPY leaves its own there
		s, err := statements.next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		r.data = func(ctx context.Context) io.Reader {
			input.ctx = ctx
			return &inlineData{splitter: statements}
		}
		if err == nil {
			err = r.run(ctx, s)
		}
		if err != nil {
			return err
		}
	}
}

// querier runs the queries that the program asks for itself.
func (r *runner) querier(ctx context.Context) shell.Querier {
	return func(sql string) ([]byte, error) {
		var lines bytes.Buffer
		err := r.conn.run(ctx, sql, newOutput(&lines, fileformat.JSON, false))
		return lines.Bytes(), err
	}
}

// checkCommitted keeps a script that forgot its COMMIT from passing for a success.
func (r *runner) checkCommitted() error {
	if r.conn.status() != engine.Idle {
		return sqlerr.New(sqlerr.ActiveTransaction, "the input ended inside a transaction, which was rolled back").
			WithHint("End it with COMMIT or ROLLBACK.")
	}
	return nil
}
