package httpapi

import (
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

const (
	// maxWatchedTogether is how many queries one request may watch.
	maxWatchedTogether = 64
	// maxWatchedInAll is how many all such requests may.
	maxWatchedInAll = 2048
)

// watchMany follows several queries on one connection, as a browser gives a host only six. Each runs, rests and
// fails on its own, and its events carry its place in the list.
func (s *server) watchMany(w *response, r *request) error {
	interval, err := r.watchInterval()
	if err != nil {
		return err
	}
	queries, err := r.readQueries(s.watchBodies)
	if err != nil {
		return err
	}
	if !s.watched.TryAcquire(int64(len(queries))) {
		return retryLater(w, 0, sqlerr.New(sqlerr.TooManyConnections, "too many queries are being watched"))
	}
	defer s.watched.Release(int64(len(queries)))
	w.stream(eventsType)
	defer w.keepAlive(":\n\n")()
	var running sync.WaitGroup
	for i, query := range queries {
		own := *r // for its notices
		own.sql = query.SQL
		c := &watcher{server: s, request: &own, interval: interval, params: func(wanted []types.Type, zone *time.Location) ([]*vector.Vector, error) {
			return bindParams(wanted, query.Params, zone, jsonParam)
		}}
		running.Go(func() { c.followAs(w, i) })
	}
	running.Wait()
	return r.interruption()
}

func (r *request) readQueries(limit *bodyLimit) ([]script, error) {
	text, err := r.readText(limit)
	if err != nil {
		return nil, err
	}
	var list struct {
		Queries []script `json:"queries"`
	}
	if err := decodeBody(text, &list, `{"queries": [{"sql": "SELECT $1 + 1", "params": [41]}]}`); err != nil {
		return nil, err
	}
	if n := len(list.Queries); n == 0 || n > maxWatchedTogether {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "a request watches 1 to %d queries, not %d", maxWatchedTogether, n)
	}
	return list.Queries, nil
}

// followAs sends one query's results, and then its error unless the whole request has ended.
func (c *watcher) followAs(w *response, place int) {
	fields := fmt.Sprintf(`"query":%d,`, place)
	failure := sqlerr.From(sqlerr.Guard(func() error {
		if err := c.open(); err != nil {
			return err
		}
		defer c.session.Close()
		if err := c.run(); err != nil {
			return err
		}
		return c.follow(w, fields)
	}))
	if c.request.interruption() != nil {
		return
	}
	event := fmt.Appendf(nil, `{%s"error":%s}`, fields, marshal(messageOf(failure, c.request.sql)))
	if err := w.send(appendEvent(nil, "error", event)); err == nil && failure.Code == sqlerr.InternalError {
		slog.Error("a watched query failed", "cause", failure)
	}
}
