package httpapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/export"
	"github.com/millrace-db/millrace/internal/fileformat"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

const defaultWatchInterval = 100 * time.Millisecond

// A lane runs a few watched queries at a time, each for a limited time. A turn rests as its query does, so all of a
// lane's watchers together keep the machine busy for at most turns/(1+engine.WatchRest) of the time.
//
// There is one for quick queries and one for those that have proved too slow for it, which so delay only each other.
type lane struct {
	turns   *semaphore.Weighted
	runTime time.Duration
}

func newLane(turns int64, runTime time.Duration) *lane {
	return &lane{semaphore.NewWeighted(turns), runTime}
}

// restAfter counts no more than the lane allows a run. One that took longer was held up, as by a paused machine, and
// resting for all of that would keep every watcher waiting long after.
func (l *lane) restAfter(took time.Duration) time.Duration {
	return engine.WatchRest * min(took, l.runTime)
}

var errTooSlow = sqlerr.New(sqlerr.QueryCanceled, "the query takes too long to be watched")

// A watcher follows one query, in a session of its own.
type watcher struct {
	*engine.Watch
	server   *server
	request  *request
	session  *engine.Session
	interval time.Duration
	params   func(wanted []types.Type, zone *time.Location) ([]*vector.Vector, error)

	mark engine.Mark   // of the last run
	took time.Duration // likewise
	next time.Time     // before which it does not run again
}

// watch sends a query's result, and each later one that differs. A result is complete, and its snapshot released,
// before any of it is sent. So a slow client holds nothing but those bytes, and gets fewer results.
func (s *server) watch(w *response, r *request) (err error) {
	r.sql = r.query.Get("sql")
	c := &watcher{server: s, request: r, params: func(wanted []types.Type, zone *time.Location) ([]*vector.Vector, error) {
		return bindParams(wanted, r.query["param"], zone, textParam)
	}}
	if c.interval, err = r.watchInterval(); err != nil {
		return err
	}
	if err := c.open(); err != nil {
		return err
	}
	defer c.session.Close()
	if err := c.run(); err != nil {
		return err
	}
	if w.stream(eventsType); r.Method == http.MethodHead {
		return w.flush()
	}
	defer w.keepAlive(":\n\n")()
	return c.follow(w, "")
}

// open takes the query from the request. The caller closes the session.
func (c *watcher) open() (err error) {
	if c.Watch, err = engine.NewWatch(c.request.sql); err != nil {
		return err
	}
	c.request.readOnly = true
	c.session, err = c.server.session(c.request)
	return err
}

// follow sends the result of the first run, and goes on until something fails. Each result begins with the given fields.
func (c *watcher) follow(w *response, fields string) error {
	for {
		if lines, isNew := c.News(); isNew {
			if err := w.send(appendEvent(nil, "result", resultOf(fields, lines))); err != nil {
				return err
			}
		}
		if err := c.wait(); err != nil {
			return err
		}
		if err := c.run(); err != nil {
			return err
		}
	}
}

func (r *request) watchInterval() (time.Duration, error) {
	if !r.query.Has("interval") {
		return defaultWatchInterval, nil
	}
	interval, err := time.ParseDuration(r.query.Get("interval"))
	if err != nil || interval < engine.MinWatchInterval {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "interval must be a time of at least %s, not %q", engine.MinWatchInterval, r.query.Get("interval")).
			WithHint("Write it as 250ms, 5s or 1m.")
	}
	return interval, nil
}

func (c *watcher) wait() error {
	ctx := c.request.Context()
	if err := c.mark.AwaitChange(ctx); err != nil {
		return err
	}
	select {
	case <-time.After(time.Until(c.next)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// run gives the Watch the query's present result.
func (c *watcher) run() error {
	quick, slow := c.server.quickWatch, c.server.slowWatch
	if c.took < quick.runTime {
		if err := c.runIn(quick); !errors.Is(err, errTooSlow) {
			return err
		}
		c.Discard()
	}
	err := c.runIn(slow)
	if errors.Is(err, errTooSlow) {
		return errTooSlow.WithDetail("One run may take %s.", slow.runTime).WithHint("Narrow it, or send it to /v1/sql now and then.")
	}
	return err
}

func (c *watcher) runIn(l *lane) error {
	if err := l.turns.Acquire(c.request.Context(), 1); err != nil {
		return err
	}
	start := time.Now()
	defer func() {
		c.took = time.Since(start)
		rest := l.restAfter(c.took)
		c.next = time.Now().Add(max(c.interval, rest))
		time.AfterFunc(rest, func() { l.turns.Release(1) })
	}()
	ctx, stop := context.WithTimeout(c.request.Context(), l.runTime)
	defer stop()
	err := c.query(ctx)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return errTooSlow
	}
	return err
}

// query writes a line of the columns to the Watch, and one for each row.
func (c *watcher) query(ctx context.Context) error {
	p, err := c.session.Prepare(ctx, "", c.Statement, nil) // each time, so that the columns may change
	if err != nil {
		return err
	}
	params, err := c.params(p.Params, c.session.Zone())
	if err != nil {
		return err
	}
	c.mark = c.server.db.Mark(p)
	result, err := c.session.Execute(ctx, p, params)
	if err != nil {
		return err
	}
	defer result.Close()
	if _, err := c.Write(append(columnsJSON(result.Columns), '\n')); err != nil {
		return err
	}
	out, err := export.New(c.Watch, exported(result.Columns), export.Options{Format: fileformat.JSON, Zone: c.session.Zone(), Arrays: true})
	if err != nil {
		return err
	}
	return drain(result, out)
}

// resultOf puts what query wrote on one line.
func resultOf(fields string, lines []byte) []byte {
	newline := []byte("\n")
	columns, rows, _ := bytes.Cut(bytes.TrimSuffix(lines, newline), newline)
	return fmt.Appendf(nil, `{%s"columns":%s,"rows":[%s]}`, fields, columns, bytes.ReplaceAll(rows, newline, comma))
}
