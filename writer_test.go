package millrace_test

import (
	"bytes"
	"context"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-db/millrace"
)

type event struct {
	N    int
	Text string
}

const events = "CREATE TABLE events (n int CHECK (n >= 0), text text)"

func TestWriterTakesRowsFromManyGoroutines(t *testing.T) {
	t.Parallel()
	onBoth(t, events, func(t *testing.T, db *millrace.DB) {
		w, padding := openTable[event](t, db, "events").NewWriter(t.Context()), strings.Repeat("x", 2000) // several full batches
		var all sync.WaitGroup
		for g := range 10 {
			all.Go(func() {
				for i := range 1000 {
					wantCode(t, w.Put(event{g*1000 + i, padding}), "")
				}
			})
		}
		all.Wait()
		must(t, w.Close())
		wantAll(t, db, "SELECT ARRAY[count(*), count(DISTINCT n)] FROM events", []int64{10000, w.Written()})
		wantCode(t, w.Put(event{}), "55000")
	})
}

func TestWriterKeepsOrderAndSendsUnasked(t *testing.T) {
	t.Parallel()
	type row struct{ ID, N int }
	onBoth(t, counter, func(t *testing.T, db *millrace.DB) {
		w := openTable[row](t, db, "t").NewWriter(t.Context())
		for round := 1; round <= 2; round++ {
			for n := range 1000 {
				must(t, w.Put(row{1, round * n}))
			}
			for w.Written() < int64(round*1000) {
				time.Sleep(time.Millisecond)
			}
			wantAll(t, db, "SELECT n FROM t", round*999)
		}
		must(t, w.Close())
	})
}

func TestWriterStopsAtItsFirstFailure(t *testing.T) {
	onBoth(t, events, func(t *testing.T, db *millrace.DB) {
		table := openTable[event](t, db, "events")
		w := table.NewWriter(t.Context())
		must(t, w.Put(event{N: 1}))
		must(t, w.Flush())
		must(t, w.Put(event{N: -1}))
		wantCode(t, w.Flush(), "23514")
		wantCode(t, w.Put(event{N: 2}), "23514")
		wantCode(t, w.Close(), "23514")
		wantAll(t, db, "SELECT count(*) FROM events", w.Written())

		w = table.NewWriter(t.Context())
		must(t, db.Close())
		must(t, w.Put(event{}))
		wantCode(t, w.Close(), "57P01")
	})
}

// A forgetful listener's connections break instead of acknowledging two of every three COPYs.
type forgetful struct {
	net.Listener
	answers *atomic.Int64
}

type forgetfulConn struct {
	net.Conn
	answers *atomic.Int64
}

func (l forgetful) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return forgetfulConn{conn, l.answers}, err
}

func (c forgetfulConn) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte("COPY ")) && c.answers.Add(1)%3 != 0 {
		c.Close()
	}
	return c.Conn.Write(p)
}

func TestWriterStoresEachRowOnceThroughLostAnswersAndARestart(t *testing.T) {
	t.Parallel()
	var answers atomic.Int64
	s := (&server{wrap: func(l net.Listener) net.Listener { return forgetful{l, &answers} }}).start(t)
	db := connect(t, s.url(), events)
	w := openTable[event](t, db, "events").NewWriter(t.Context())
	for n := range 100 {
		if must(t, w.Put(event{N: n})); n%10 == 9 {
			must(t, w.Flush())
		}
	}
	s.stop()
	must(t, w.Put(event{N: 100}))
	flushed := make(chan error)
	go func() { flushed <- w.Close() }()
	s.start(t)
	must(t, <-flushed)
	wantAll(t, db, "SELECT ARRAY[count(*), count(DISTINCT n)] FROM events", []int{101, 101})
	if answers.Load() < 33 {
		t.Errorf("only %d batches were answered", answers.Load())
	}
}

func TestWriterGivesUpWithItsContext(t *testing.T) {
	s := serve(t)
	table := openTable[event](t, connect(t, s.url(), events), "events")
	s.stop()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	w := table.NewWriter(ctx)
	must(t, w.Put(event{}))
	wantCode(t, w.Close(), "57014")
}
