package engine_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/clustertest"
	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

func startCluster(t *testing.T, nodes int, opts engine.Options) (*clustertest.Cluster, []*engine.DB) {
	opts.Files.AnyPath = true
	c := clustertest.New(t, 8, opts)
	c.Config.Lease = 2 * time.Second
	return c, c.Start(nodes)
}

const balance = "SELECT count(*), max(shards) - min(shards) <= 1, max(owned_shards) - min(owned_shards) <= 1, sum(shards), sum(owned_shards) FROM millrace.nodes"

func TestAnyNodeSeesWhatAnotherHasAcknowledged(t *testing.T) {
	_, nodes := startCluster(t, 3, engine.Options{BulkRows: 50})
	clients := []*client{connect(t, nodes[0]), connect(t, nodes[1]), connect(t, nodes[2])}
	for i, step := range []string{
		"CREATE TABLE t (id int PRIMARY KEY, n int)",
		"INSERT INTO t SELECT i, 1 FROM generate_series(1, 1000) i",
		"CREATE MATERIALIZED VIEW totals AS SELECT n, count(*) c FROM t GROUP BY 1",
		"CALL millrace.create_snapshot('before')",
		"UPDATE t SET n = 2 WHERE id <= 10",
		"SELECT n, c FROM totals WHERE n = 2 => 2|10",
		"ALTER TABLE t ADD COLUMN note text DEFAULT 'old'",
		"INSERT INTO t VALUES (1, 5, 'new') ON CONFLICT (id) DO UPDATE SET n = t.n + excluded.n RETURNING n, note => 7|old",
		"CHECKPOINT",
		"SELECT count(*), sum(n) FROM t => 1000|1015",
		"SET millrace.snapshot = 'before'; SELECT sum(n) FROM t => 1000",
	} {
		clients[i%len(clients)].play(step)
	}
}

func TestNoUpdateIsLostOrDoubledAcrossNodes(t *testing.T) {
	t.Parallel()
	const rows, rounds = 20, 25
	_, nodes := startCluster(t, 3, engine.Options{})
	connect(t, nodes[0]).play(fmt.Sprintf("CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t SELECT i, 0 FROM generate_series(1, %d) i", rows))
	var returned sync.Map
	var writers sync.WaitGroup
	for _, node := range nodes {
		c := connect(t, node)
		writers.Go(func() {
			for range rounds {
				answer, err := c.run(t.Context(), "UPDATE t SET n = n + 1 RETURNING id, n")
				lines := strings.Split(answer, ";")
				if err != nil || len(lines) != rows {
					t.Errorf("got %q, %v", answer, err)
				}
				for _, line := range lines {
					if _, twice := returned.LoadOrStore(strings.TrimSpace(line), true); twice {
						t.Errorf("two statements returned %s", line)
					}
				}
			}
		})
	}
	writers.Wait()
	connect(t, nodes[1]).play(fmt.Sprintf("SELECT min(n), max(n) FROM t => %d|%[1]d", rounds*len(nodes)))
}

func TestBulkLoadsAndDefinitionsAreWholeOnEveryNode(t *testing.T) {
	t.Parallel()
	const loads, rows = 15, 400
	_, nodes := startCluster(t, 3, engine.Options{BulkRows: 10})
	connect(t, nodes[0]).play("CREATE TABLE t (n int)")
	var writers sync.WaitGroup
	var busy atomic.Int32
	for i, node := range nodes[:2] {
		c := connect(t, node)
		busy.Add(1)
		writers.Go(func() {
			defer busy.Add(-1)
			for load := range loads {
				c.check(fmt.Sprintf("INSERT INTO t (n) SELECT generate_series(1, %d); SELECT 1", rows), "1")
				c.check(fmt.Sprintf("ALTER TABLE t ADD COLUMN c%d_%d int; SELECT 1", i, load), "1")
			}
		})
	}
	reader := connect(t, nodes[2])
	for busy.Load() > 0 {
		reader.check(fmt.Sprintf("SELECT count(*) %% %d FROM t", rows), "0")
	}
	writers.Wait()
	reader.play(fmt.Sprintf("SELECT count(*) FROM t => %d\nSELECT count(*) FROM millrace.columns WHERE table_name = 't' => %d", 2*loads*rows, 2*loads+1))
}

func TestNodesComeAndGoWithoutAFailedStatement(t *testing.T) {
	t.Parallel()
	c, nodes := startCluster(t, 2, engine.Options{FlushBytes: 20_000})
	watcher := connect(t, nodes[0])
	watcher.play("CREATE TABLE t (n int); CREATE MATERIALIZED VIEW total AS SELECT sum(n) s FROM t")
	var stop atomic.Bool
	var work sync.WaitGroup
	defer work.Wait()
	defer stop.Store(true)
	writer := connect(t, nodes[0])
	work.Go(func() {
		for round := 1; !stop.Load(); round++ {
			writer.check("INSERT INTO t SELECT 1 FROM generate_series(1, 20); SELECT 1", "1")
			writer.check("SELECT count(*), (SELECT s FROM total) FROM t", fmt.Sprintf("%d|%[1]d", 20*round))
			time.Sleep(2 * time.Millisecond)
		}
	})
	added := c.Start(2)
	watcher.await(balance, "4|t|t|16|8")

	connect(t, added[0]).play("CALL millrace.drain()")
	<-added[0].Drained()
	if err := added[0].Close(); err != nil {
		t.Error(err)
	}
	watcher.await(balance, "3|t|t|16|8")

	nodes[1].Crash()
	watcher.await(balance, "2|t|t|16|8")
}

func TestANewSetOfNodesHasEverything(t *testing.T) {
	t.Parallel()
	c, nodes := startCluster(t, 2, engine.Options{BulkRows: 5})
	connect(t, nodes[0]).play(`CREATE TABLE t (n int); CREATE TEMP TABLE scratch (n int)
		INSERT INTO t SELECT generate_series(1, 500)
		CHECKPOINT
		INSERT INTO t SELECT generate_series(1, 500)
		DELETE FROM t WHERE n > 490`)
	nodes[0].Crash()
	c.Close()
	after := connect(t, c.Start(1)[0])
	after.play("INSERT INTO t VALUES (1)\nSELECT count(*) FROM t => 981")
	after.await("SELECT count(*) FROM pg_namespace WHERE nspname LIKE 'pg_temp%'", "0")
}

func TestGarbageGoesAfterTheGracePeriod(t *testing.T) {
	t.Parallel()
	c, nodes := startCluster(t, 2, engine.Options{Grace: 200 * time.Millisecond})
	client := connect(t, nodes[0])
	client.play(`CREATE TABLE kept AS SELECT generate_series(1, 100) n
		CALL millrace.create_snapshot('s')
		CREATE TABLE dropped AS SELECT generate_series(1, 100) n
		CHECKPOINT
		DROP TABLE kept, dropped
		CHECKPOINT`)
	holds := func(want int) func() bool {
		return func() bool {
			names, err := c.Config.Store(0).List(t.Context(), "")
			first, _ := c.Topic.Log(0).First(t.Context())
			return err == nil && len(names) == want && first > c.Topic.Log(0).Seen()
		}
	}
	eventually(t, "two manifests and the snapshot's segment remaining", holds(3))
	c.Close()
	client = connect(t, c.Start(1)[0])
	client.play("SET millrace.snapshot = 's'\nSELECT sum(n) FROM kept => 5050\nRESET millrace.snapshot\nCALL millrace.drop_snapshot('s')\nCHECKPOINT")
	eventually(t, "one manifest remaining", holds(1))
}

func TestAShardWhoseLogIsCutSaysWhatIsLost(t *testing.T) {
	t.Parallel()
	c, nodes := startCluster(t, 1, engine.Options{})
	connect(t, nodes[0]).play("CREATE TABLE t AS SELECT generate_series(1, 100) n")
	c.Close()
	if err := c.Topic.Log(3).Truncate(t.Context(), 100); err != nil {
		t.Fatal(err)
	}
	client := connect(t, c.Start(1)[0])
	_, err := client.run(t.Context(), "SELECT count(*) FROM t")
	if message := wantCode(t, err, sqlerr.ObjectNotInPrerequisiteState).Message; !strings.Contains(message, "shard 3 has stopped: records 1 to 1 ") {
		t.Errorf("got %s", message)
	}
	client.play("SELECT shard FROM millrace.shards WHERE state = 'stopped' => 3")
}

func TestAKeyCannotChangeItsShard(t *testing.T) {
	_, nodes := startCluster(t, 1, engine.Options{})
	c := connect(t, nodes[0])
	c.play("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 50)\nUPDATE t SET id = id")
	_, err := c.run(t.Context(), "UPDATE t SET id = id + 100")
	wantCode(t, err, sqlerr.FeatureNotSupported)
	c.play("SELECT sum(id) FROM t => 1275")
}

// copyAround loads so many rows in two halves, between which it runs a step.
func (c *client) copyAround(rows int, step func()) string {
	half := strings.Repeat(strings.Repeat("x", 99)+"\n", rows/2)
	c.stdin = io.MultiReader(strings.NewReader(half), hook(step), strings.NewReader(half))
	return c.answer("COPY t FROM STDIN")
}

func TestOtherNodesBuildALoadsSegments(t *testing.T) {
	t.Parallel()
	const rows = 400_000 // enough to be under way on every node by its middle
	_, nodes := startCluster(t, 3, engine.Options{BulkRows: 100})
	c := connect(t, nodes[0])
	c.play("CREATE TABLE t (s text)")
	c.await(balance, "3|t|t|16|8")
	if got := c.copyAround(rows, func() {
		connect(t, nodes[1]).check("CALL millrace.drain()", "CALL")
		select {
		case <-nodes[1].Drained():
			t.Error("a node was to stop while it built segments")
		case <-time.After(time.Second):
		}
	}); got != fmt.Sprint("COPY ", rows) {
		t.Fatalf("with a node drained meanwhile: %s", got)
	}
	<-nodes[1].Drained()
	if got := c.copyAround(rows, nodes[2].Crash); got != string(sqlerr.ConnectionFailure) {
		t.Fatalf("with a node lost meanwhile: %s", got)
	}
	c.play(fmt.Sprint("SELECT count(*) FROM t => ", rows))
}

func TestFeedsAndWatchesFollowOtherNodesWrites(t *testing.T) {
	c := clustertest.New(t, 4, engine.Options{})
	c.Config.Replicas = 1
	nodes := c.Start(3)
	writer, reader := connect(t, nodes[0]), connect(t, nodes[1])
	writer.play("CREATE TABLE t (id int PRIMARY KEY) WITH (changes = '1 day'); CREATE TABLE other (n int); INSERT INTO t VALUES (0)")
	feed, err := reader.Changes(t.Context(), "t", "now", true)
	if err != nil {
		t.Fatal(err)
	}
	sum := func() (total int64) {
		for {
			page, err := feed.Read(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			if len(page.Events) == 0 {
				return total
			}
			for _, id := range page.Rows.Cols[0].Ints {
				total += id
			}
		}
	}
	if total := sum(); total != 0 {
		t.Errorf("the feed began with ids that sum to %d", total)
	}
	writer.play("INSERT INTO other SELECT generate_series(1, 50)")
	brief, stop := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer stop()
	if err := feed.Wait(brief); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("another table ended the wait with %v", err)
	}
	writer.play("INSERT INTO t SELECT generate_series(1, 100)")
	if err, total := feed.Wait(t.Context()), sum(); err != nil || total != 5050 {
		t.Errorf("got ids that sum to %d, and %v", total, err)
	}
}
