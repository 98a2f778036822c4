package pgwire

import (
	"errors"
	"os"
	"time"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// nextMessage waits for one, but not for ever while a transaction holds its writes and snapshots.
func (c *conn) nextMessage() (kind byte, err error) {
	if c.in.hasNext() {
		return c.in.next()
	}
	limit := c.session.IdleLimit()
	if limit == 0 {
		return c.in.next()
	}
	c.in.setDeadline(time.Now().Add(limit))
	defer c.in.resume()
	if kind, err = c.in.next(); errors.Is(err, os.ErrDeadlineExceeded) { // if the connection has ended, its own cause stands
		err = sqlerr.New(sqlerr.IdleInTransactionTimeout, "terminating connection due to idle-in-transaction timeout").
			WithDetail("The transaction was rolled back after %v.", limit).WithHint("The limit is the setting idle_in_transaction_session_timeout.")
	}
	return kind, err
}
