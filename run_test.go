package millrace_test

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-db/millrace"
	"github.com/millrace-db/millrace/split"
)

const (
	numberCount = 20_000
	numbers     = "CREATE TABLE numbers (n int PRIMARY KEY); INSERT INTO numbers SELECT generate_series(1, 20000)"
)

// gatherer collects the numbers. It calls before, if that is not nil, ahead of each chunk.
func gatherer(before func(split int, chunk *millrace.Chunk) error) millrace.Processor[[]int] {
	return millrace.Processor[[]int]{
		Add: func(state *[]int, split int, chunk *millrace.Chunk) error {
			if before != nil {
				if err := before(split, chunk); err != nil {
					return err
				}
			}
			more, err := collect(millrace.All[int](chunk.Rows))
			*state = append(*state, more...)
			return err
		},
		Merge: func(into, from *[]int) error { *into = append(*into, *from...); return nil },
	}
}

func wantEachNumberOnce(t *testing.T, got []int) {
	t.Helper()
	read := len(got)
	if slices.Sort(got); read != numberCount || len(slices.Compact(got)) != numberCount {
		t.Errorf("%d numbers were added, not each of %d once", read, numberCount)
	}
}

func sumOf(summaries []millrace.Summary) (all millrace.Summary) {
	for _, s := range summaries {
		all.Splits, all.Chunks, all.Rows, all.Retries = all.Splits+s.Splits, all.Chunks+s.Chunks, all.Rows+s.Rows, all.Retries+s.Retries
	}
	return all
}

func exactly(t *testing.T, n int) []split.Split {
	splits, err := split.Divide(n, split.Exact)
	must(t, err)
	return splits
}

// listed gives worker 1 these splits, and the others none.
func listed(order ...int) millrace.Scheduler {
	return func(int, int) func(int) (int, bool) {
		return func(worker int) (split int, ok bool) {
			if ok = worker == 1 && len(order) > 0; ok {
				split, order = order[0], order[1:]
			}
			return split, ok
		}
	}
}

func TestSchedulersDecideWhoReadsWhat(t *testing.T) {
	db := open(t, numbers)
	whoRead := func(work millrace.Work) (read [][]int) {
		work.Table, work.Splits, read = "numbers", exactly(t, 5), make([][]int, work.Workers)
		var last millrace.Summary
		work.Progress = func(done millrace.Summary, splits int) {
			if done.Chunks != last.Chunks+1 || splits != 5 {
				t.Errorf("progress went from %+v to %+v, of %d", last, done, splits)
			}
			last = done
		}
		state, summaries, err := millrace.Run(t.Context(), db, work, millrace.Processor[int]{
			Init: func(worker int) *int { return &worker },
			Add: func(worker *int, split int, _ *millrace.Chunk) error {
				read[*worker] = append(read[*worker], split)
				return nil
			},
		})
		if must(t, err); state != nil || last.Rows != numberCount || last.Splits != 5 || summaries[1].Splits != len(read[1]) {
			t.Errorf("got %v, %+v and %+v", state, last, summaries)
		}
		return read
	}
	for _, c := range []struct {
		work millrace.Work
		want [][]int
	}{
		{millrace.Work{Workers: 2, Scheduler: millrace.Static}, [][]int{{0, 2, 4}, {1, 3}}},
		{millrace.Work{Workers: 2, Scheduler: listed(4, 0, 3, 1, 2)}, [][]int{nil, {4, 0, 3, 1, 2}}},
		{millrace.Work{Workers: 6, Async: 1 << 30}, [][]int{{0}, {1}, {2}, {3}, {4}, nil}},
	} {
		if got := whoRead(c.work); !slices.EqualFunc(got, c.want, slices.Equal) {
			t.Errorf("got %v, want %v", got, c.want)
		}
	}
}

func TestAFreeWorkerTakesOverFromASlowOne(t *testing.T) {
	others := make(chan struct{})
	work := millrace.Work{Table: "numbers", Splits: exactly(t, 10), Workers: 2, Progress: func(done millrace.Summary, _ int) {
		if done.Splits == 9 {
			close(others)
		}
	}}
	_, summaries, err := millrace.Run(t.Context(), open(t, numbers), work, gatherer(func(split int, _ *millrace.Chunk) error {
		if split == 0 {
			<-others
		}
		return nil
	}))
	if must(t, err); summaries[0].Splits != 1 || summaries[1].Splits != 9 {
		t.Errorf("got %+v", summaries)
	}
}

func TestRunRefusals(t *testing.T) {
	db, halves := open(t, numbers), exactly(t, 2)
	for name, work := range map[string]millrace.Work{
		"nothing":           {},
		"table and tokens":  {Table: "numbers", Tokens: []millrace.Token{""}},
		"filter and tokens": {ScanOptions: millrace.ScanOptions{Filter: "n > 0"}, Tokens: []millrace.Token{""}},
		"damaged token":     {Tokens: []millrace.Token{"x"}},
		"many workers":      {Table: "numbers", Workers: 5001},
		"negative chunk":    {Table: "numbers", ChunkRows: -2},
		"negative bound":    {Table: "numbers", InFlight: -1},
		"no splits":         {Table: "numbers", Splits: []split.Split{}},
		"gap":               {Table: "numbers", Splits: halves[:1]},
		"overlap":           {Table: "numbers", Splits: append(halves, halves[0])},
		"scheduled twice":   {Table: "numbers", Splits: halves, Workers: 2, Scheduler: listed(0, 1, 0)},
		"never scheduled":   {Table: "numbers", Splits: halves, Workers: 2, Scheduler: listed(1)},
		"unknown split":     {Table: "numbers", Splits: halves, Workers: 2, Scheduler: listed(2)},
	} {
		if state, _, err := millrace.Run(t.Context(), db, work, gatherer(nil)); codeOf(err) != "22023" || state != nil {
			t.Errorf("%s gave %v", name, err)
		}
	}
	_, _, err := millrace.Run(t.Context(), db, millrace.Work{Table: "numbers"}, millrace.Processor[int]{})
	wantCode(t, err, "22023")
	wantAll(t, db, "SELECT count(*) FROM millrace.snapshots", 0)
}

// A cutting listener's connections break in the middle of every so many bytes that they send.
type cutting struct {
	net.Listener
	sent *atomic.Int64
}

type cuttingConn struct {
	net.Conn
	sent *atomic.Int64
}

func (l cutting) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return cuttingConn{conn, l.sent}, err
}

func (c cuttingConn) Write(p []byte) (int, error) {
	const every = 250_000
	if over := int(c.sent.Add(int64(len(p))) % every); over < len(p) {
		defer c.Close()
		p = p[:len(p)-over]
	}
	return c.Conn.Write(p)
}

func TestNoRowIsAddedTwiceThroughCutsAndARestart(t *testing.T) {
	t.Parallel()
	var sent atomic.Int64
	s := (&server{wrap: func(l net.Listener) net.Listener { return cutting{l, &sent} }}).start(t)
	db := connect(t, s.url(), numbers)
	for _, work := range []millrace.Work{
		{Workers: 1, Splits: exactly(t, 2), ChunkRows: millrace.WholeSplit}, // the second is cut after some thousand rows
		{Workers: 3, Async: 2, ChunkRows: 500},
	} {
		sent.Store(0)
		work.Table = "numbers"
		got, summaries, err := millrace.Run(t.Context(), db, work, gatherer(nil))
		must(t, err)
		if wantEachNumberOnce(t, *got); sumOf(summaries).Retries == 0 {
			t.Errorf("nothing was retried in %+v", work)
		}
	}

	sent.Store(0)
	var restarted sync.WaitGroup
	restart := sync.OnceFunc(func() {
		s.stop()
		restarted.Go(func() { s.start(t) })
	})
	got, _, err := millrace.Run(t.Context(), db, millrace.Work{Table: "numbers", Workers: 4, ChunkRows: 500},
		gatherer(func(int, *millrace.Chunk) error { restart(); return nil }))
	restarted.Wait()
	must(t, err)
	wantEachNumberOnce(t, *got)

	sent.Store(0)
	_, summaries, err := millrace.Run(t.Context(), db, millrace.Work{Table: "numbers", Workers: 1, Patience: 20 * time.Millisecond},
		gatherer(func(int, *millrace.Chunk) error { s.stop(); return nil }))
	if wantCode(t, err, "08006"); summaries[0].Retries == 0 || summaries[0].Chunks != 1 {
		t.Errorf("without a server: %+v", summaries)
	}
}

func TestAnExpiredTokenIsNotRetried(t *testing.T) {
	t.Parallel()
	onBoth(t, numbers, func(t *testing.T, db *millrace.DB) {
		_, summaries, err := millrace.Run(t.Context(), db, millrace.Work{Table: "numbers", Workers: 1, ChunkRows: 10},
			gatherer(func(_ int, chunk *millrace.Chunk) error { return db.EndScan(t.Context(), chunk.Token()) }))
		if wantCode(t, err, "72000"); sumOf(summaries) != (millrace.Summary{Chunks: 1, Rows: 10}) {
			t.Errorf("got %+v", summaries)
		}
	})
}

func TestAStoppedRunGoesOnFromItsTokens(t *testing.T) {
	t.Parallel()
	onBoth(t, numbers, func(t *testing.T, db *millrace.DB) {
		scan, err := db.StartScan(t.Context(), "numbers", millrace.ScanOptions{})
		must(t, err)
		exec(t, db, "TRUNCATE numbers")
		var tokens []millrace.Token
		for _, s := range exactly(t, 9) {
			tokens = append(tokens, scan.For(s))
		}
		var (
			mu      sync.Mutex
			got     []int
			errFull = errors.New("full")
		)
		for round := 0; slices.Max(tokens) != ""; round++ {
			ctx, cancel := context.WithCancel(t.Context())
			chunks, stopped := 0, []error{errFull, context.Canceled}[round%2]
			work := millrace.Work{Tokens: slices.Clone(tokens), Workers: 3, Async: round % 3, ChunkRows: 300 + round}
			_, _, err := millrace.Run(ctx, db, work, millrace.Processor[int]{Add: func(_ *int, split int, chunk *millrace.Chunk) error {
				mu.Lock()
				defer mu.Unlock()
				if chunks++; chunks == 8 && round%2 == 0 {
					return errFull
				} else if chunks == 8 {
					cancel()
				}
				more, err := collect(millrace.All[int](chunk.Rows))
				got, tokens[split] = append(got, more...), chunk.Token()
				return err
			}})
			if cancel(); !errors.Is(err, stopped) && (err != nil || slices.Max(tokens) != "") {
				t.Fatalf("round %d gave %v", round, err)
			}
		}
		wantEachNumberOnce(t, got)
	})
}

// Each chunk waits in its filter, so requests pile up as far as they may.
func TestRequestsInFlightReachTheirBoundAndNoMore(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ workers, async, inFlight, want int }{{3, 0, 0, 3}, {2, 3, 0, 6}, {50, 4, 5, 5}} {
		var entered atomic.Int64
		gate := make(chan struct{})
		db, err := millrace.Open(t.TempDir(), millrace.WithFunctions(millrace.Scalar("gate", func(int32) (bool, error) {
			entered.Add(1)
			<-gate
			return true, nil
		})))
		must(t, err)
		defer db.Close()
		exec(t, db, "CREATE TABLE one (n int PRIMARY KEY); INSERT INTO one VALUES (1)")
		scan, err := db.StartScan(t.Context(), "one", millrace.ScanOptions{Filter: "gate(n)"})
		must(t, err)
		ended := make(chan error, 1)
		go func() {
			work := millrace.Work{Tokens: slices.Repeat([]millrace.Token{scan}, 20), Workers: c.workers, Async: c.async, InFlight: c.inFlight}
			_, _, err := millrace.Run(t.Context(), db, work, gatherer(nil))
			ended <- err
		}()
		for start := time.Now(); entered.Load() < int64(c.want) && time.Since(start) < time.Minute; {
			time.Sleep(time.Millisecond)
		}
		if time.Sleep(20 * time.Millisecond); entered.Load() != int64(c.want) {
			t.Errorf("%+v had %d requests under way", c, entered.Load())
		}
		close(gate)
		must(t, <-ended)
	}
}

func TestAddMayUseTheOnlyConnection(t *testing.T) {
	db := connect(t, serve(t).url()+"?pool_max_conns=1", numbers)
	got, _, err := millrace.Run(t.Context(), db, millrace.Work{Table: "numbers", Splits: exactly(t, 2), Workers: 2, ChunkRows: 20_000},
		gatherer(func(int, *millrace.Chunk) error { return db.QueryRow(t.Context(), "SELECT 1").Scan(new(int)) }))
	must(t, err)
	wantEachNumberOnce(t, *got)
}
