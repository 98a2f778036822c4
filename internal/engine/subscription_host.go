package engine

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/cluster"
	"github.com/millrace-db/millrace/internal/ingest/message"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sql/bind"
	"github.com/millrace-db/millrace/internal/sql/parse"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/subscription"
	"github.com/millrace-db/millrace/internal/table"
)

// A host is the subscription.Database. It stays clear of DB.use, since statements wait for runners; Close does too.
type host struct{ *DB }

func (db *DB) newSubscriptions() *subscription.Manager {
	return subscription.NewManager(db.life, host{db}, db.opts.Streams, db.readFile)
}

// homeOf returns the shard whose owner runs a subscription.
func (db *DB) homeOf(id catalog.SubscriptionID) int { return int(id) % len(db.ports) }

func (h host) Runs(id catalog.SubscriptionID) bool {
	r := h.replicas[h.homeOf(id)].Load()
	return r != nil && r.owner
}

var syncRunners = newErrand("sync-subscriptions", cluster.OwnerOnly, func(ctx context.Context, db *DB, _ *replica, _ nothing) (nothing, error) {
	err := db.catchUp(ctx)
	db.subscriptions.Sync()
	return nothing{}, err
})

// syncSubscriptions starts and stops the runners of those that have changed since a catalog, wherever they run.
func (x *execution) syncSubscriptions(before *catalog.Catalog) {
	db, now := x.db, x.db.catalog()
	if db.subscriptions.Sync(); db.cluster == nil {
		return
	}
	for _, sub := range slices.Concat(before.Subscriptions, now.Subscriptions) {
		if before.Subscription(sub.ID) != now.Subscription(sub.ID) {
			_, _ = syncRunners.send(x.ctx, db, db.homeOf(sub.ID), nothing{}) // or else that node notices by itself
		}
	}
}

func (db *DB) readFile(path string) ([]byte, error) {
	if db.opts.Files.AnyPath {
		return os.ReadFile(path)
	}
	name, err := db.opts.Files.Within(path)
	if err != nil {
		return nil, err
	}
	return db.opts.Files.Root.ReadFile(name)
}

func (h host) Catalog() *catalog.Catalog { return h.catalog() }

func (h host) Now() int64 { return h.now() }

func (h host) Positions(ctx context.Context, id catalog.SubscriptionID) ([]shard.Position, error) {
	if err := h.catchUp(ctx); err != nil {
		return nil, err
	}
	return onView(h.snapshot, func(v *view) ([]shard.Position, error) { return v.positions(ctx, id) })
}

// execute runs work as a statement of a session that has the factory's settings.
func (h host) execute(ctx context.Context, work func(*execution) error) error {
	x := (&Session{db: h.DB, user: h.catalog().User(catalog.Administrator), current: factorySettings}).newExecution(ctx, nil)
	defer x.close()
	return h.explain(sqlerr.Guard(func() error { return work(x) }))
}

func (h host) Write(ctx context.Context, sub *catalog.Subscription, def *catalog.Table, partial bool, runs []subscription.Run) error {
	converted := make([]streamRun, len(runs))
	for i, run := range runs {
		converted[i] = streamRunOf(run)
	}
	return h.execute(ctx, func(x *execution) error { return x.writeStream(sub.ID, sub.Name, def, partial, converted) })
}

func streamRunOf(run subscription.Run) streamRun {
	into := streamRun{partition: run.Partition, from: run.From, to: run.To, skip: run.Skip, rejects: run.Rejects}
	rows := run.Rows
	if rows == nil {
		return into
	}
	into.rows = table.Mutations{Rows: &rows.Batch, Deletes: rows.Deletes, Absent: rows.Absent}
	into.kept = rows.Kept
	into.raw = func(row int) []byte { return message.Raw(run.Messages[rows.Messages[row]]) }
	into.offsets = make([]int64, rows.Len)
	for row, at := range rows.Messages {
		into.offsets[row] = run.Messages[at].Offset
	}
	return into
}

func (h host) Evolve(ctx context.Context, def *catalog.Table, added, widened []catalog.Column) error {
	var actions []string
	for _, column := range added {
		actions = append(actions, "ADD COLUMN "+columnText(column))
	}
	for _, column := range widened {
		actions = append(actions, "ALTER COLUMN "+parse.QuoteIdent(column.Name)+" TYPE "+typeText(column.Type))
	}
	statements, err := parse.Parse("ALTER TABLE " + nameText(ast.Name{Schema: def.Schema, Name: def.Name}) + " " + strings.Join(actions, ", "))
	if err != nil {
		return err
	}
	return h.execute(ctx, func(x *execution) error {
		return h.editing(x.ctx, func(current *catalog.Catalog) error {
			if current.Table(def.ID) != def {
				return nil
			}
			d, err := bind.Define(statements[0].(ast.Definition), x.names(current), &x.env)
			if err != nil {
				return err
			}
			return x.apply(current, "ALTER TABLE", d.Edit, nil)
		})
	})
}

func (h host) Pause(ctx context.Context, sub *catalog.Subscription, pause catalog.Pause) error {
	return h.editing(ctx, func(current *catalog.Catalog) error {
		if current.Subscription(sub.ID) != sub {
			return nil
		}
		paused := *sub
		paused.Pause = &pause
		return h.edit(ctx, catalog.Edit{Base: current.Version, Subscriptions: []*catalog.Subscription{&paused}}, nil)
	})
}
