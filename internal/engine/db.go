// Package engine runs a database: sessions, transactions, DDL, writes and loads. Every door goes through it.
//
// A statement reads one snapshot and takes effect in one log record on each shard that it writes to; so does a
// transaction. When it returns, its effects are synced and visible. Readers take no locks. A statement that
// reads before it writes logs what it expects to replace, and runs again if that has changed.
//
// Every error that a Session or Result returns is a *sqlerr.Error.
//
// # The way through
//
// A statement is bound in prepare.go and dispatched in execute.go, as an execution (execution.go) on a view (view.go).
// A query's rows leave by result.go. A write goes on through write.go, which retries it, rowwriter.go, which checks
// its rows, and effects.go, which deals them to the shards, to commit.go.
//
// # The other files
//
//	db, open, replica, pressure, maintenance     the database and its shards
//	session, settings, command, transaction      what a session keeps; also cursor, portal and lookup
//	access, read_only                            who may do what
//	conflict, constraint, moves, requests        ON CONFLICT, checks, changes of key and request ids
//	ddl, tighten, indexes, rollup_*              definitions, and the work that follows from them
//	load*, upload*, copy*, intake, rejects       rows from files and clients; read_files for queries on them
//	subscription_*, stream_*, mutator            rows from topics
//	snapshot*, scan*, chunk, backup*             named snapshots and their readers
//	changes, watch, by_key                       the change feed, watched queries, and single rows for HTTP
//	virtual, *_tables, pg_catalog, procedures    system tables and routines
//	activity*, metrics                           what is running, and its telemetry
//	cluster*, commit_cluster, operation, redo    a node's life and its commits
//	errand, hold, spread, sites, build_remote    work that may run on another node
package engine

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"golang.org/x/sync/semaphore"

	"github.com/millrace-db/millrace/internal/auth"
	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/datadir"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/memory"
	"github.com/millrace-db/millrace/internal/pgcatalog"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sql/bind"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/stream"
	"github.com/millrace-db/millrace/internal/subscription"
	"github.com/millrace-db/millrace/internal/telemetry"
	"github.com/millrace-db/millrace/internal/udf"
	"github.com/millrace-db/millrace/internal/vfs"
)

// Name is that of the one database, and of its administrator.
const Name = "millrace"

// Options configure Open. The zero value is right for real use.
type Options struct {
	FS     vfs.FS           // default: the real disk
	Clock  func() time.Time // default: time.Now
	Shards int              // of a new directory: a power of two, 1 by default

	// MemoryLimit is the bytes that all queries together may hold. Default: DefaultMemoryLimit.
	MemoryLimit int64

	// Files says which files statements may read and write. Default: none.
	Files ingest.Access

	// Streams connects subscriptions to their brokers. Without it they are kept, and do not run.
	Streams stream.Dialer

	// Functions are what SQL can call besides the built-in ones.
	Functions []udf.Function

	// Telemetry says where traces and slow statements go. Default: nowhere.
	Telemetry telemetry.Options

	FlushBytes  int64 // memtables of this size are flushed
	BulkRows    int   // a statement that writes more rows than this bypasses the log
	SegmentRows int   // the most rows in a segment

	// Grace is how long a cluster keeps files and records after a checkpoint has made them needless. Default: an hour.
	Grace time.Duration

	// No answer depends on these, and tests check that.
	BatchRows      int  // rows in each of the executor's batches
	NoOptimizer    bool // run plans as they were bound
	SerializePlans bool // pass each plan through its wire form
}

var errClosed = sqlerr.New(sqlerr.AdminShutdown, "the database is closed")

// A DB is an open database. It is safe for concurrent use.
type DB struct {
	described pgcatalog.Cache

	opts      Options
	functions udf.Set

	ports    []*shard.Port             // by shard
	replicas []atomic.Pointer[replica] // likewise; see eachReplica
	cluster  *clustered                // nil on one machine

	// On one machine.
	dir    *datadir.Dir
	shards []*shard.Shard

	subscriptions *subscription.Manager
	scans         scanCache
	rollups       atomic.Pointer[boundRollups]
	logins        *auth.Logins

	memory   *memory.Pool
	spillDir string
	sessions atomic.Int64 // numbers them

	telemetry *telemetry.Recorder
	roster    roster
	settings  *settings // that sessions begin with

	ddl    *semaphore.Weighted // held from binding a definition until it is committed
	gates  sync.Map            // by table id; see gate
	across sync.RWMutex        // with several shards, hides a commit that has reached only some of them

	pinning   sync.Mutex // held from looking at the snapshots until one is added or extended
	recovered uint64     // the last record of the first shard that came before Open

	// The rows of keyless tables are numbered (batch, ordinal). The batch is how many records had been logged at
	// Open, which no earlier Open that went on to log a row can have seen, so no number is ever used twice.
	batch   int64
	ordinal atomic.Int64

	life    context.Context // ends, with the reason, when statements may no longer run
	end     context.CancelCauseFunc
	inUse   sync.RWMutex // shared by each call into a session
	closing sync.Once
}

func newDB(opts Options) (*DB, error) {
	if opts.MemoryLimit < 0 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the memory limit is negative")
	}
	if opts.FS == nil {
		opts.FS = vfs.OS
	}
	if opts.Clock == nil {
		opts.Clock = time.Now
	}
	functions, err := udf.NewSet(opts.Functions, bind.CheckFunctionName)
	if err != nil {
		return nil, err
	}
	db := &DB{opts: opts, functions: functions, ddl: semaphore.NewWeighted(1), memory: memory.NewPool(cmp.Or(opts.MemoryLimit, DefaultMemoryLimit()))}
	db.telemetry, db.settings = telemetry.New(opts.Telemetry), factorySettings.withSlowQuery(opts.Telemetry.SlowQuery)
	db.roster.numberFrom(0)
	db.logins = auth.NewLogins(func() *catalog.Catalog {
		db.tryToCatchUp(db.life)
		return db.catalog()
	}, opts.Clock)
	db.life, db.end = context.WithCancelCause(context.Background())
	return db, nil
}

// DefaultMemoryLimit is half of the memory of the machine, or of the process's cgroup if that has less.
var DefaultMemoryLimit = sync.OnceValue(func() int64 {
	available := uint64(math.MaxInt64)
	for _, provider := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		if bytes, err := provider(); err == nil {
			available = min(available, bytes)
		}
	}
	return int64(available / 2)
})

// Telemetry is for doors to count in. It may be nil, and then does nothing.
func (db *DB) Telemetry() *telemetry.Recorder { return db.telemetry }

// Created reports whether Open made the database.
func (db *DB) Created() bool { return db.dir != nil && db.dir.Created }

// Err returns why the database can take no more writes, or nil if it can.
func (db *DB) Err() error {
	err := context.Cause(db.life)
	for _, s := range db.leads() {
		err = cmp.Or(err, s.Err())
	}
	return err
}

// Advertise tells those who find the directory locked where they can connect instead.
func (db *DB) Advertise(url string) error {
	if db.dir == nil {
		return nil
	}
	return db.dir.Advertise(url)
}

// Close cancels running statements, waits for them, flushes and unlocks the directory.
// A Result that is still open fails from then on, but its last batch stays readable until it is closed.
func (db *DB) Close() error { return db.stop(true) }

// Crash is Close without the flush, so that the next Open recovers from the log as after kill -9.
func (db *DB) Crash() {
	_ = db.stop(false) // a crash has nobody to tell
}

func (db *DB) stop(clean bool) error {
	var errs []error
	db.closing.Do(func() {
		db.end(errClosed)
		db.inUse.Lock()
		defer db.inUse.Unlock()
		if db.subscriptions != nil {
			db.subscriptions.Close()
		}
		if db.cluster != nil {
			errs = append(errs, db.cluster.leave(clean))
			return
		}
		db.finishFolds(clean)
		for _, s := range db.shards {
			if clean {
				errs = append(errs, s.Close())
			} else {
				s.Stop()
			}
		}
		if db.dir != nil {
			errs = append(errs, db.dir.Close())
		}
	})
	return errors.Join(errs...)
}

// use runs work under sqlerr.Guard, and keeps Close waiting meanwhile. Calls must not nest.
func (db *DB) use(work func() error) error {
	db.inUse.RLock()
	defer db.inUse.RUnlock()
	if db.life.Err() != nil {
		return context.Cause(db.life)
	}
	return db.explain(sqlerr.Guard(work))
}

func (db *DB) now() int64 { return db.opts.Clock().UnixMicro() }
