package engine

import (
	"context"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/feed"
	"github.com/millrace-db/millrace/internal/telemetry"
)

// A ChangePage is a run of a feed's events.
type ChangePage = feed.Page

// A ChangeReader reads a table's feed. Between calls it holds no snapshot, and it needs no closing.
// It is for its session's goroutine.
type ChangeReader struct {
	session *Session
	table   *catalog.Table
	reader  *feed.Reader
	seen    Mark // from just before the last Read
}

// Changes opens the feed of a table, which is named as SQL would name it, from "earliest", "now" or a position.
// Unless it follows, the reader ends with the changes committed so far. The session must not be in a transaction.
func (s *Session) Changes(ctx context.Context, table, from string, follow bool) (*ChangeReader, error) {
	r := &ChangeReader{session: s}
	err := s.execute(ctx, doing(telemetry.Query, "open changes of", table), nil, func(x *execution) error {
		if err := x.readAll(); err != nil {
			return err
		}
		def, err := x.findTable(x.view.catalog(), table, catalog.Select)
		if err == nil {
			r.table = def
			r.reader, err = feed.Open(feedShards{x}, def, from, follow)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

// Read returns the next events, or a page without any if there are no more now. It never waits for one.
func (r *ChangeReader) Read(ctx context.Context) (page *ChangePage, err error) {
	err = r.session.execute(ctx, doing(telemetry.Query, "read changes of", r.table.Name), nil, func(x *execution) error {
		if err := x.ctx.Err(); err != nil {
			return err
		}
		r.seen = x.db.markTables(r.table.ID)
		if err := x.readAll(); err != nil {
			return err
		}
		if x.view.catalog().Table(r.table.ID) != nil { // or else the reader says that it is gone
			if err := x.authorizeOn(r.table, catalog.Select); err != nil {
				return err
			}
		}
		page, err = r.reader.Read(feedShards{x})
		return err
	})
	return page, err
}

// Wait returns when there may be more than the last Read found, or else with ctx's error.
func (r *ChangeReader) Wait(ctx context.Context) error { return r.seen.AwaitChange(ctx) }

var (
	lookInFeed   = newQuestion("feed-look", feed.Look)
	takeFromFeed = newQuestion("feed-take", feed.Take)
)

// feedShards implements feed.Shards on a statement's view.
type feedShards struct{ x *execution }

func (f feedShards) Catalog() *catalog.Catalog { return f.x.view.catalog() }

func (f feedShards) Count() int { return f.x.view.count() }

func (f feedShards) Look(requests []feed.Request) ([]feed.Outlook, error) {
	return lookInFeed.ask(f.x.ctx, f.x.view, numbersBelow(len(requests)), func(i int) feed.Request { return requests[i] })
}

func (f feedShards) Take(shard int, request feed.Request) (feed.Run, error) {
	runs, err := takeFromFeed.ask(f.x.ctx, f.x.view, []int{shard}, func(int) feed.Request { return request })
	if err != nil {
		return feed.Run{}, err
	}
	return runs[0], nil
}
