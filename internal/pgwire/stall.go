package pgwire

import (
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A stallAlarm rings when one read or write has waited too long for the client. Without it a client that is alive
// but stuck would keep its statement's memory and snapshot for ever. The zero value never rings.
type stallAlarm struct {
	limit atomic.Int64 // a time.Duration; a COPY may read on another goroutine than the session's
	ring  func(limit time.Duration)
	timer *time.Timer
}

func (a *stallAlarm) start() {
	switch limit := time.Duration(a.limit.Load()); {
	case limit == 0:
	case a.timer == nil:
		a.timer = time.AfterFunc(limit, func() { a.ring(time.Duration(a.limit.Load())) })
	default:
		a.timer.Reset(limit)
	}
}

func (a *stallAlarm) stop() {
	if a.timer != nil {
		a.timer.Stop()
	}
}

// setStallLimit follows the session's setting, which any statement may have changed.
func (c *conn) setStallLimit() {
	limit := int64(c.session.StallLimit())
	c.in.stall.limit.Store(limit)
	c.out.stall.limit.Store(limit)
}

// endStalled also logs, since a client that reads nothing cannot be told.
func (c *conn) endStalled(limit time.Duration) {
	if c.ctx.Err() != nil {
		return
	}
	slog.Warn("ending a stalled connection", "client", c.in.socket.RemoteAddr().String(), "after", limit)
	c.end(sqlerr.New(sqlerr.ConnectionFailure, "terminating connection because the client has stalled").
		WithDetail("It neither sent nor took any data for %v in the middle of a statement.", limit).
		WithHint("The limit is the setting millrace.stall_timeout."))
}
