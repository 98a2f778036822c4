package engine

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/cluster"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

const (
	// MinWatchInterval is the least time that may be asked for between two runs of a watched query.
	MinWatchInterval = 10 * time.Millisecond
	// WatchRest is how many times as long as it ran a watched query then rests.
	WatchRest = 3
	// MaxWatchedBytes is the size of the largest result that can be watched.
	MaxWatchedBytes = 4 << 20

	// watchTick is the time between runs of a query whose result can change without a commit.
	watchTick = time.Second
)

// A Watch follows the result of a query that a door runs again and again. The door writes each result to it, as
// lines of text, and then asks whether that is News.
type Watch struct {
	Statement Statement

	ordered bool
	lines   []byte
	shown   *uint64 // the digest of the last news
}

// NewWatch refuses all but a single query.
func NewWatch(sql string) (*Watch, error) {
	statements, err := Parse(sql)
	if err != nil {
		return nil, err
	}
	if len(statements) == 1 {
		if query, ok := statements[0].tree.(*ast.Query); ok {
			return &Watch{Statement: statements[0], ordered: query.OrderBy != nil}, nil
		}
	}
	return nil, sqlerr.Unsupported("watching anything but one query").WithHint("Give one SELECT, VALUES or TABLE statement.")
}

// Write adds to the current result.
func (w *Watch) Write(p []byte) (int, error) {
	if len(w.lines)+len(p) > MaxWatchedBytes {
		return 0, sqlerr.New(sqlerr.ProgramLimitExceeded, "the result is larger than the %d MiB that can be watched", MaxWatchedBytes>>20).
			WithHint("Aggregate it, or add a LIMIT. To follow a table's rows, read its changes.")
	}
	w.lines = append(w.lines, p...)
	return len(p), nil
}

// Discard forgets what has been written of the current result.
func (w *Watch) Discard() { w.lines = nil }

// News ends the current result, and returns it if it differs from the one before. Without ORDER BY the order of the
// rows is chance, and makes no difference.
func (w *Watch) News() (lines []byte, isNew bool) {
	lines, w.lines = w.lines, nil
	var digest uint64
	if w.ordered {
		digest = xxh3.Hash(lines)
	} else {
		for line := range bytes.Lines(lines) {
			digest += xxh3.Hash(line)
		}
	}
	if w.shown != nil && *w.shown == digest {
		return nil, false
	}
	w.shown = &digest
	return lines, true
}

// A Mark is how all that a query reads stood at one moment. It holds no snapshot.
type Mark struct {
	awaits []func(context.Context) error // by shard
	ticks  bool                          // the result can change without a commit
	stale  bool                          // the query was bound to older definitions, in which its names may have meant other tables
}

// Mark comes between the Prepare and the Execute of a query.
func (db *DB) Mark(p *Prepared) Mark {
	ticks := p.files
	var tables []catalog.TableID
	plan.Visit(*p.plan.Rows(), func(node plan.Node) {
		if scan, ok := node.(*plan.Scan); ok && scan.Table.IsVirtual() {
			ticks = true
		} else if ok {
			tables = append(tables, scan.Table)
		}
		ticks = ticks || slices.ContainsFunc(node.Exprs(), func(e **expr.Expr) bool { return (*e).Contains(changesByItself) })
	})
	m := db.markTables(tables...)
	m.ticks, m.stale = ticks, p.version != db.catalog().Version
	return m
}

func (db *DB) markTables(tables ...catalog.TableID) (m Mark) {
	for _, s := range db.shards {
		m.awaits = append(m.awaits, s.Mark(tables).AwaitChange)
	}
	if db.cluster == nil {
		return m
	}
	version := db.catalog().Version
	for i, end := range db.cluster.ends() {
		m.awaits = append(m.awaits, func(ctx context.Context) error {
			_, err := awaitEdit.send(ctx, db, i, editRequest{tables, end, version})
			return err
		})
	}
	return m
}

type editRequest struct {
	Tables            []catalog.TableID
	Sequence, Catalog uint64
}

var awaitEdit = newErrand("await-edit", cluster.NearFirst, func(ctx context.Context, _ *DB, r *replica, q editRequest) (nothing, error) {
	return nothing{}, r.AwaitEdit(ctx, q.Tables, q.Sequence, q.Catalog)
})

// changesByItself tells now() and age(t) from the other Stable functions, which depend only on the session.
func changesByItself(e *expr.Expr) bool {
	return e.Op == expr.Call && (e.Func.Volatility == function.Volatile ||
		e.Func.Volatility == function.Stable && (len(e.Args) == 0 || e.Func.Name == "age"))
}

// AwaitChange returns when the query is worth running again.
func (m Mark) AwaitChange(ctx context.Context) error {
	if m.stale {
		return nil
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	woken := make(chan error, len(m.awaits))
	for _, await := range m.awaits {
		go func() { woken <- sqlerr.Guard(func() error { return await(ctx) }) }()
	}
	var tick <-chan time.Time
	if m.ticks {
		tick = time.After(watchTick)
	}
	select {
	case err := <-woken:
		return err
	case <-tick:
		return nil
	}
}
