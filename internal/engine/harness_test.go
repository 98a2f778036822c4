package engine_test

import (
	"context"
	"io"
	"log/slog"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler)) // the disks here fail on purpose
	goleak.VerifyTestMain(m)
}

// layouts are ways to store a database. No answer may depend on them.
var layouts = map[string]engine.Options{
	"plain":  {},
	"bulk":   {BulkRows: 2, FlushBytes: 2000, BatchRows: 3},
	"shards": {Shards: 4, BulkRows: 20, FlushBytes: 2000},
}

// eachLayout runs a test on a new database of each layout, in memory, and on a cluster.
func eachLayout(t *testing.T, test func(*testing.T, *engine.DB)) {
	t.Helper()
	eachLocalLayout(t, test)
	t.Run("cluster", func(t *testing.T) {
		_, nodes := startCluster(t, 3, engine.Options{BulkRows: 20, FlushBytes: 20_000})
		test(t, nodes[0])
	})
}

// eachLocalLayout is for tests that need a statement to be atomic across shards, or sessions to be numbered from one.
func eachLocalLayout(t *testing.T, test func(*testing.T, *engine.DB)) {
	t.Helper()
	for name, opts := range layouts {
		t.Run(name, func(t *testing.T) {
			opts.FS = faultfs.New(1)
			test(t, open(t, "/db", opts))
		})
	}
}

func open(tb testing.TB, dir string, opts engine.Options) *engine.DB {
	tb.Helper()
	opts.Files.AnyPath = opts.Files.Root == nil
	db, err := engine.Open(dir, opts)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := db.Close(); err != nil {
			tb.Error(err)
		}
	})
	return db
}

func openInMemory(tb testing.TB) *engine.DB {
	tb.Helper()
	return open(tb, "/db", engine.Options{FS: faultfs.New(1)})
}

type client struct {
	*engine.Session
	tb      testing.TB
	stdin   io.Reader
	notices []string
}

func connect(tb testing.TB, db *engine.DB) *client {
	tb.Helper()
	c := &client{tb: tb}
	session, err := db.NewSession(engine.Client{
		Notice: func(n engine.Notice) { c.notices = append(c.notices, n.Severity+" "+n.Message) },
		CopyIn: func(context.Context, int, bool) (io.Reader, error) { return c.stdin, nil },
	})
	if err != nil {
		tb.Fatal(err)
	}
	c.Session = session
	tb.Cleanup(session.Close)
	return c
}

// run returns the last statement's rows as "a|b; c|d", or its tag if it has no columns.
func (c *client) run(ctx context.Context, script string) (answer string, err error) {
	err = c.Run(ctx, script, func(r *engine.Result) (err error) {
		answer, err = c.read(r)
		return err
	})
	return answer, err
}

func (c *client) read(r *engine.Result) (string, error) {
	if r.Columns == nil {
		return r.Tag(), nil
	}
	var rows []string
	for {
		batch, err := r.Next()
		if batch == nil {
			return strings.Join(rows, "; "), err
		}
		for row := range batch.Len {
			rows = append(rows, c.print(batch, row))
		}
	}
}

func (c *client) print(batch *vector.Batch, row int) string {
	cells := make([]string, len(batch.Cols))
	for i, col := range batch.Cols {
		if cells[i] = "NULL"; !col.IsNull(row) {
			cells[i] = string(format.TextPrinter(col.Type, c.Zone())(nil, col, row))
		}
	}
	return strings.Join(cells, "|")
}

// answer is run with an error as its SQLSTATE.
func (c *client) answer(script string) string {
	answer, err := c.run(context.Background(), script)
	if err != nil {
		return string(sqlerr.From(err).Code)
	}
	return answer
}

// play runs a script for each line. A line that ends in "=> answer" must give that answer, tag or SQLSTATE;
// any other must succeed.
func (c *client) play(lines string) {
	c.tb.Helper()
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		script, want, checked := strings.Cut(strings.TrimSpace(line), "=>")
		got, err := c.run(context.Background(), script)
		if err != nil {
			got = string(sqlerr.From(err).Code)
		}
		if want = strings.TrimSpace(want); checked && got != want || !checked && err != nil {
			c.tb.Fatalf("%s\ngot %q (error: %v), want %q", script, got, err, want)
		}
	}
}

func (c *client) wantNotices(want ...string) {
	c.tb.Helper()
	if got := strings.Join(c.notices, "\n"); got != strings.Join(want, "\n") {
		c.tb.Fatalf("got notices %q, want %q", c.notices, want)
	}
	c.notices = nil
}

func (c *client) prepare(name, sql string) *engine.Prepared {
	c.tb.Helper()
	statements, err := engine.Parse(sql)
	if err != nil {
		c.tb.Fatal(err)
	}
	p, err := c.Prepare(context.Background(), name, statements[0], nil)
	if err != nil {
		c.tb.Fatal(err)
	}
	return p
}

func (c *client) execute(p *engine.Prepared, params ...*vector.Vector) *engine.Result {
	c.tb.Helper()
	r, err := c.Execute(context.Background(), p, params)
	if err != nil {
		c.tb.Fatal(err)
	}
	return r
}

func wantCode(t *testing.T, err error, code sqlerr.Code) sqlerr.Error {
	t.Helper()
	if !sqlerr.Is(err, code) {
		t.Fatalf("got error %v, want SQLSTATE %s", err, code)
	}
	return *sqlerr.From(err)
}

func eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting until %s", what)
		}
	}
}
