package pgwire

import (
	"context"
	"math"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/vector"
)

const noLimit = math.MaxInt

// cancellable runs a statement, which a cancel request or the departure of its client can stop.
func (c *conn) cancellable(cancel context.CancelFunc, work func() error) error {
	c.running.Store(&cancel)
	defer c.running.Store(nil)
	c.in.watch()
	defer c.in.unwatch()
	return work()
}

// query runs a simple query.
func (c *conn) query(message *pgproto3.Query) error {
	c.script, c.unnamed = message.String, nil
	c.closePortal("")
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	return c.cancellable(cancel, func() error {
		empty := true
		err := c.session.Run(ctx, c.script, func(result *engine.Result) error {
			empty = false
			c.in.watch() // again, if a COPY was reading
			if result.Columns != nil {
				c.out.describe(result.Columns, result.Origins, nil)
			}
			return c.sendResult(&cursor{result: result}, nil, noLimit)
		})
		if err == nil && empty {
			c.complete("")
		}
		return err
	})
}

// A cursor is a place in a result.
type cursor struct {
	result *engine.Result
	batch  *vector.Batch
	row    int  // the next of batch to send
	done   bool // the last row has been sent

	fetches bool // the result is a FETCH that stands for an Execute
}

// sendResult sends up to limit rows, and then says whether the statement is complete or suspended.
func (c *conn) sendResult(at *cursor, f formats, limit int) (err error) {
	printers := printersFor(at.result.Columns, f, c.session.Zone())
	sent := 0
	for !at.done {
		switch {
		case sent == limit:
			c.out.send(&pgproto3.PortalSuspended{})
			return nil
		case at.batch == nil && limit == noLimit:
			at.done, err = true, at.result.Each(func(batch *vector.Batch) error {
				sent += batch.Len
				return c.out.sendRows(batch, 0, batch.Len, printers)
			})
		case at.batch == nil || at.row >= at.batch.Len: // a result that the session has closed empties its batch
			at.batch, err = at.result.Next()
			at.row, at.done = 0, at.batch == nil
		default:
			n := min(at.batch.Len-at.row, limit-sent)
			err = c.out.sendRows(at.batch, at.row, at.row+n, printers)
			at.row, sent = at.row+n, sent+n
		}
		if err != nil {
			return err
		}
	}
	tag := at.result.Tag()
	if at.fetches || strings.HasPrefix(tag, "SELECT ") && at.result.Columns != nil {
		tag = "SELECT " + strconv.Itoa(sent) // a portal counts each Execute on its own
	}
	c.complete(tag)
	return nil
}

// complete reports a statement's success. One that ends a transaction takes its portals along.
func (c *conn) complete(tag string) {
	if tag == "" {
		c.out.send(&pgproto3.EmptyQueryResponse{})
	} else {
		c.out.send(&pgproto3.CommandComplete{CommandTag: []byte(tag)})
	}
	c.setStallLimit()
	wasInBlock := c.inBlock
	if c.inBlock = c.session.Status() != engine.Idle; wasInBlock && !c.inBlock {
		c.closePortals()
	}
}
