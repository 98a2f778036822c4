package engine_test

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/clustertest"
	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/log"
	"github.com/millrace-db/millrace/internal/registry"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
)

const (
	tappedShards = 4
	control      = tappedShards // its partition
)

// A tap is a node whose way to the topic a test can interfere with.
type tap struct {
	log.Topic
	db       *engine.DB
	paused   atomic.Bool // its replicas get no records
	onAppend atomic.Pointer[appendHook]
}

// An appendHook stands in for an Append, which it can carry out.
type appendHook func(partition int, carryOut func() (uint64, error)) (uint64, error)

func (t *tap) hook(h appendHook) { t.onAppend.Store(&h) }

// pauseBriefly keeps the node behind for long enough that a statement starts meanwhile.
func (t *tap) pauseBriefly() {
	t.paused.Store(true)
	time.AfterFunc(50*time.Millisecond, func() { t.paused.Store(false) })
}

func (t *tap) Log(partition int) log.Log { return tappedLog{t.Topic.Log(partition), t, partition} }

type tappedLog struct {
	log.Log
	tap       *tap
	partition int
}

func (l tappedLog) MaxRecord() int { return 1 << 20 }

func (l tappedLog) Append(ctx context.Context, record []byte) (uint64, error) {
	if len(record) > l.MaxRecord() {
		return 0, sqlerr.New(sqlerr.ProgramLimitExceeded, "the record is too long")
	}
	carryOut := func() (uint64, error) { return l.Log.Append(ctx, record) }
	if hook := l.tap.onAppend.Load(); hook != nil {
		return (*hook)(l.partition, carryOut)
	}
	return carryOut()
}

func (l tappedLog) Read(from uint64) log.Reader { return tappedReader{l.Log.Read(from), l.tap} }

type tappedReader struct {
	log.Reader
	tap *tap
}

func (r tappedReader) Next(ctx context.Context) (uint64, []byte, error) {
	sequence, record, err := r.Reader.Next(ctx)
	for ; err == nil && r.tap.paused.Load(); err = ctx.Err() {
		time.Sleep(time.Millisecond)
	}
	return sequence, record, err
}

// startTapped returns nodes that have shared out the shards, and have a table t with 40 rows.
func startTapped(t *testing.T, nodes int) (*clustertest.Cluster, []*tap) {
	t.Parallel()
	c := clustertest.New(t, tappedShards, engine.Options{BulkRows: 100})
	taps, topic := make([]*tap, nodes), c.Topic
	for i := range taps {
		taps[i] = &tap{Topic: topic}
		c.Topic = taps[i]
		taps[i].db = c.Start(1)[0]
	}
	first := connect(t, taps[0].db)
	first.await(balance, fmt.Sprintf("%d|t|t|%d|%d", nodes, nodes*tappedShards, tappedShards))
	first.play("CREATE TABLE t (id int PRIMARY KEY, n int)\nINSERT INTO t SELECT i, 0 FROM generate_series(1, 40) i\nCHECKPOINT")
	return c, taps
}

func TestATimeoutEndsTheWaitForAnOutcome(t *testing.T) {
	for _, write := range []string{"INSERT INTO t VALUES (41, 0)", "TRUNCATE t"} {
		t.Run(write, func(t *testing.T) {
			_, taps := startTapped(t, 1)
			c := connect(t, taps[0].db)
			c.play("SET statement_timeout = 300")
			taps[0].paused.Store(true)
			defer time.AfterFunc(10*time.Second, func() { taps[0].paused.Store(false) }).Stop()
			c.play(write + " => 40003")
			taps[0].paused.Store(false)
			c.play("RESET statement_timeout\nSELECT count(*) <> 40 FROM t => t")
		})
	}
}

func TestANodeStopsWhileItsLogDeliversNothing(t *testing.T) {
	_, taps := startTapped(t, 1)
	c, node := connect(t, taps[0].db), taps[0]
	c.play("INSERT INTO t VALUES (41, 0)")
	sealed := make(chan struct{}, control+1)
	node.hook(func(_ int, carryOut func() (uint64, error)) (uint64, error) {
		defer func() { sealed <- struct{}{} }()
		node.paused.Store(true)
		return carryOut()
	})
	defer time.AfterFunc(10*time.Second, func() { node.paused.Store(false) }).Stop()
	var checkpoint sync.WaitGroup
	defer checkpoint.Wait()
	checkpoint.Go(func() { c.answer("CHECKPOINT") })
	<-sealed
	if err := node.db.Close(); err != nil || !node.paused.Load() {
		t.Errorf("Close waited for the log, or gave %v", err)
	}
}

func TestAnAppendThatMayHaveBeenStoredSaysSo(t *testing.T) {
	_, taps := startTapped(t, 1)
	taps[0].hook(func(_ int, carryOut func() (uint64, error)) (uint64, error) {
		_, _ = carryOut()
		return 0, fmt.Errorf("%w: %w", log.ErrUnknownOutcome, sqlerr.New(sqlerr.ConnectionFailure, "no answer came"))
	})
	connect(t, taps[0].db).play("INSERT INTO t VALUES (41, 0) => 40003\nSELECT count(*) FROM t => 41")
}

// beforeAppending runs a step once, before any of the node's next records is logged.
func (t *tap) beforeAppending(step func()) {
	step = sync.OnceFunc(step)
	t.hook(func(_ int, carryOut func() (uint64, error)) (uint64, error) {
		step()
		return carryOut()
	})
}

func TestAStatementDoesNotReadItsOwnCommittedPart(t *testing.T) {
	_, taps := startTapped(t, 2)
	c, rival := connect(t, taps[0].db), connect(t, taps[1].db)
	overwrite := func() { rival.check("INSERT INTO t VALUES (1, 0); SELECT 1", "1") }
	taps[0].beforeAppending(overwrite)
	c.play("UPDATE t SET n = n + g FROM generate_series(1, 1) g => UPDATE 40")
	taps[0].beforeAppending(overwrite)
	c.play(`DELETE FROM t WHERE id IN (SELECT id FROM t ORDER BY id LIMIT 20) => 40003
		SELECT count(*) FROM t WHERE id > 20 => 20`)
}

func TestACancelDoesNotHideThatAPartWasCommitted(t *testing.T) {
	_, taps := startTapped(t, 2)
	c, rival := connect(t, taps[0].db), connect(t, taps[1].db)
	ctx, cancel := context.WithCancel(t.Context())
	taps[0].beforeAppending(func() {
		rival.check("INSERT INTO t VALUES (1, 0); SELECT 1", "1")
		cancel()
	})
	_, err := c.run(ctx, "UPDATE t SET n = n + 1")
	wantCode(t, err, sqlerr.StatementCompletionUnknown)
	c.play("SELECT min(n), max(n) FROM t => 0|1")
}

func TestARoleLosesItsPowersOnEveryNodeAtOnce(t *testing.T) {
	_, taps := startTapped(t, 2)
	admin := connect(t, taps[1].db)
	admin.play("CREATE ROLE ann SUPERUSER LOGIN PASSWORD 'secret'")
	user, err := taps[0].db.Logins().Password(netip.Addr{}, "ann", "secret")
	if err != nil {
		t.Fatal(err)
	}
	session, err := taps[0].db.NewSession(engine.Client{User: user.ID})
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	truncate := (&client{Session: session, tb: t}).prepare("", "TRUNCATE t")
	taps[0].paused.Store(true)
	admin.play("ALTER ROLE ann NOSUPERUSER")
	taps[0].pauseBriefly()
	_, err = session.Execute(t.Context(), truncate, nil)
	wantCode(t, err, sqlerr.InsufficientPrivilege)
}

func TestAWriteNeverReadsStaleRows(t *testing.T) {
	_, taps := startTapped(t, 2)
	stale, other := connect(t, taps[0].db), connect(t, taps[1].db)
	stale.play("SET millrace.consistency = 'stale'")
	taps[0].paused.Store(true)
	other.play("INSERT INTO t SELECT i, 1 FROM generate_series(41, 80) i")
	taps[0].pauseBriefly()
	stale.play("DELETE FROM t WHERE n = 1 => DELETE 40")
}

func TestAnOperationThatCouldNotBeFinishedIsRefused(t *testing.T) {
	cluster, taps := startTapped(t, 1)
	c := connect(t, taps[0].db)
	c.play("CREATE TABLE wide (id int PRIMARY KEY, s text)\nBEGIN; TRUNCATE wide")
	for range 4 { // each stays inline, and the query keeps them apart
		c.play("INSERT INTO wide VALUES (1, repeat('x', 300000)); SELECT count(*) FROM t")
	}
	c.play("COMMIT => 54000\nCREATE TABLE next (n int)")

	if _, err := cluster.Config.Registry.Commit(t.Context(), registry.Transaction{Delete: []string{"operation"}}); err != nil {
		t.Fatal(err)
	}
	c.play("CREATE TABLE ignored (n int) => XX001")
}

func TestAConstraintIsTakenBackButNotAnotherNodesChange(t *testing.T) {
	for columns, alsoAlter := range map[string]string{"2": "", "3": "ALTER TABLE t ADD COLUMN later int"} {
		t.Run(columns, func(t *testing.T) {
			_, taps := startTapped(t, 2)
			c, rival := connect(t, taps[0].db), connect(t, taps[1].db)
			slipIn := sync.OnceFunc(func() { rival.check("INSERT INTO t VALUES (41, -1); SELECT 1", "1") })
			taps[0].hook(func(partition int, carryOut func() (uint64, error)) (uint64, error) {
				slipIn()
				sequence, err := carryOut()
				if partition == control && alsoAlter != "" {
					taps[0].onAppend.Store(nil)
					rival.check(alsoAlter, "ALTER TABLE")
				}
				return sequence, err
			})
			_, err := c.run(t.Context(), "ALTER TABLE t ADD CHECK (n >= 0)")
			if detail := wantCode(t, err, sqlerr.CheckViolation).Detail; strings.Contains(detail, "could not be undone") != (alsoAlter != "") {
				t.Errorf("the detail is %q", detail)
			}
			c.play("SELECT count(*) FROM millrace.columns WHERE table_name = 't' => " + columns)
			if alsoAlter == "" {
				c.play("INSERT INTO t VALUES (42, -1)")
			}
		})
	}
}

func TestABulkWriteOutlastsItsStatement(t *testing.T) {
	_, taps := startTapped(t, 2)
	// Its only batch fills a parcel for each shard, which is still on its way when the statement ends.
	connect(t, taps[0].db).play(`CREATE TABLE wide (s text)
		BEGIN
		INSERT INTO wide SELECT repeat('x', 3000) || i FROM generate_series(1, 2000) i
		COMMIT
		SELECT count(*) FROM wide => 2000`)
}

// stalling is a store that takes a while to refuse each new object.
type stalling struct {
	store.Store
	down     *atomic.Bool
	attempts *atomic.Int32
}

func (s stalling) Create(ctx context.Context, name string) (store.Writer, error) {
	if !s.down.Load() {
		return s.Store.Create(ctx, name)
	}
	s.attempts.Add(1)
	time.Sleep(300 * time.Millisecond)
	return nil, sqlerr.New(sqlerr.IOError, "the store does not answer")
}

func TestCheckpointsThatWaitShareAFailure(t *testing.T) {
	t.Parallel()
	const waiters = 8
	var down atomic.Bool
	var attempts atomic.Int32
	c := clustertest.New(t, 1, engine.Options{})
	stores := c.Config.Store
	c.Config.Store = func(shard int) store.Store {
		if shard == 0 {
			return stalling{stores(shard), &down, &attempts}
		}
		return stores(shard)
	}
	db := c.Start(1)[0]
	connect(t, db).play("CREATE TABLE t (n int)\nCHECKPOINT\nINSERT INTO t VALUES (1)")
	down.Store(true)
	var waiting sync.WaitGroup
	for range waiters {
		client := connect(t, db)
		waiting.Go(func() {
			if got := client.answer("CHECKPOINT"); got != string(sqlerr.IOError) {
				t.Errorf("got %s", got)
			}
		})
	}
	if waiting.Wait(); attempts.Load() > waiters/2 {
		t.Errorf("%d checkpoints asked the store %d times", waiters, attempts.Load())
	}
	down.Store(false)
	connect(t, db).play("CHECKPOINT")
}
