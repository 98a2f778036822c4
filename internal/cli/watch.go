package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/fileformat"
)

// clearScreen also moves the cursor to the top.
const clearScreen = "\x1b[H\x1b[2J"

func (o *sqlOptions) checkWatch() error {
	switch {
	case len(o.commands) != 1:
		return errors.New("--watch needs one query, given with -c")
	case o.url == "":
		return errors.New("--watch needs --url: nothing else can write to a directory that this command holds")
	case isBinary(fileformat.Format(o.format)):
		return errors.New("--watch needs --format table, csv or json")
	case o.watch < engine.MinWatchInterval:
		return fmt.Errorf("--watch needs a time of at least %s", engine.MinWatchInterval)
	}
	return nil
}

// runWatch prints a query's result whenever it has changed, until it is interrupted. It asks again and again,
// since the wire protocol has no way to push a result.
func (o *sqlOptions) runWatch() (err error) {
	query := script{sql: o.commands[0], line: 1}
	watch, err := engine.NewWatch(query.sql)
	if err != nil {
		return scriptError{err, query}
	}
	conn, err := o.connect(nil) // a query asks for no data
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, conn.close()) }()
	ctx, stop := untilInterrupted()
	defer stop()
	if err := o.follow(ctx, conn, watch); ctx.Err() == nil {
		return scriptError{err, query}
	}
	return nil
}

func (o *sqlOptions) follow(ctx context.Context, conn connection, watch *engine.Watch) error {
	out := newOutput(watch, fileformat.Format(o.format), isTerminal(os.Stdout))
	out.escapeFormulas = o.escapeFormulas
	before, after := "", "\n" // the empty line tells where a result ends, also one without rows
	if out.onTerminal {
		before, after = clearScreen, ""
	}
	for {
		start := time.Now()
		if err := conn.run(ctx, o.commands[0], out); err != nil {
			return err
		}
		rest := max(o.watch, engine.WatchRest*time.Since(start))
		if lines, isNew := watch.News(); isNew {
			if _, err := fmt.Printf("%s%s%s", before, lines, after); err != nil {
				return err
			}
		}
		select {
		case <-time.After(rest):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
