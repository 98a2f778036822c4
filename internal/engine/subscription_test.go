package engine_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/stream/streamtest"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

const (
	subscribe = `CREATE SUBSCRIPTION feed CONNECTION 'kafka://ann:hunter2@broker:9092' PUBLICATION events WITH (target = 't'`
	catchUp   = `CALL millrace.wait_for_subscription('feed', '1 minute')`
	accounts  = `SELECT applied, stale, rejected, markers, skipped, lag FROM millrace.subscriptions`
)

// streamSetups have one shard and several, with backlogs in the log and in segments.
var streamSetups = []engine.Options{{Shards: 1}, {Shards: 4}, {Shards: 1, BulkRows: 1}, {Shards: 4, BulkRows: 1}}

// eachBroker runs a test in each setup, and then checks that every offset is accounted for.
func eachBroker(t *testing.T, partitions int, test func(*testing.T, *client, *streamtest.Broker)) {
	for _, opts := range streamSetups {
		t.Run(fmt.Sprint(opts.Shards, " shards, bulk rows ", opts.BulkRows), func(t *testing.T) {
			t.Parallel()
			b := streamtest.NewBroker(partitions)
			opts.FS, opts.Streams = faultfs.New(1), b
			c := connect(t, open(t, "/db", opts))
			test(t, c, b)
			c.wantOffsetsAccountedFor()
		})
	}
	t.Run("cluster", func(t *testing.T) {
		t.Parallel()
		b := streamtest.NewBroker(partitions)
		_, nodes := startCluster(t, 3, engine.Options{BulkRows: 1, Streams: b})
		c := connect(t, nodes[2])
		c.await(balance, "3|t|t|16|8")
		test(t, c, b)
		c.wantOffsetsAccountedFor()
	})
}

// numbered returns the messages {"n":from} to {"n":to}.
func numbered(from, to int) (values []string) {
	for n := from; n <= to; n++ {
		values = append(values, fmt.Sprintf(`{"n":%d}`, n))
	}
	return values
}

func (c *client) wantOffsetsAccountedFor() {
	c.tb.Helper()
	c.play(`SELECT count(*) FROM millrace.subscription_partitions WHERE next_offset - first_offset <> applied + stale + expired + rejected + markers + skipped => 0`)
}

func (c *client) await(query, want string) {
	c.tb.Helper()
	eventually(c.tb, query+" gives "+want, func() bool { return c.answer(query) == want })
}

func TestSubscriptionStatements(t *testing.T) {
	t.Parallel()
	eachBroker(t, 1, func(t *testing.T, c *client, b *streamtest.Broker) {
		b.Produce(0, numbered(1, 3)...)
		c.play(`
			CREATE TABLE t (n int); CREATE VIEW v AS SELECT 1; CREATE TEMP TABLE mine (n int)
			CREATE SUBSCRIPTION feed CONNECTION '' PUBLICATION events => 42P17
			CREATE SUBSCRIPTION feed CONNECTION '' PUBLICATION other WITH (target = t) => 42704
			CREATE SUBSCRIPTION feed CONNECTION '' PUBLICATION events, other WITH (target = t) => 0A000
			CREATE SUBSCRIPTION feed CONNECTION '' PUBLICATION events WITH (target = nothing) => 42P01
			CREATE SUBSCRIPTION feed CONNECTION '' PUBLICATION events WITH (target = v) => 42809
			CREATE SUBSCRIPTION feed CONNECTION '' PUBLICATION events WITH (target = mine) => 0A000
			CREATE SUBSCRIPTION feed CONNECTION '' PUBLICATION events WITH (target = 'millrace.rejects') => 42501
			` + subscribe + `, copy_data = false) => 42601
			` + subscribe + `, copy_data = '') => 42601
			` + subscribe + `, format = 'xml') => 22023
			` + subscribe + `, start = 'soon') => 22023
			` + subscribe + `, format = json, enabled = false, start = latest) => CREATE SUBSCRIPTION
			` + subscribe + `) => 42710
			` + catchUp + ` => 55000
			SELECT name, state, target, topic, connection, consumer_group, options, lag FROM millrace.subscriptions => feed|disabled|t|events|kafka://ann:***@broker:9092|millrace-feed|format = 'json'|NULL`)
		b.Produce(0, numbered(4, 5)...)
		c.play(`
			ALTER SUBSCRIPTION feed ENABLE => ALTER SUBSCRIPTION
			` + catchUp + ` => CALL
			SELECT * FROM t ORDER BY n => 4; 5
			SELECT state, lag FROM millrace.subscriptions => running|0`)
		eventually(t, "the group has the position", func() (told bool) {
			b.Change(func() { told = b.Group[0] == 5 })
			return told
		})
		c.play(`ALTER SUBSCRIPTION feed DISABLE`)
		b.Produce(0, `{"n":6}`, `{"n":7}`, `{"m":8}`)
		c.play(`
			ALTER SUBSCRIPTION feed SKIP (to = 6) => 42601
			ALTER SUBSCRIPTION feed SKIP (lsn = '0/1') => 42601
			ALTER SUBSCRIPTION feed SKIP (partition = 1, to = 6) => 22023
			ALTER SUBSCRIPTION feed SKIP (partition = 0, to = 4) => 22023
			ALTER SUBSCRIPTION feed SKIP (partition = 0, to = 9) => 22023
			ALTER SUBSCRIPTION feed SKIP (partition = 0, to = 6)
			ALTER SUBSCRIPTION feed SKIP (to = '1970-01-01 00:00:07Z')
			ALTER SUBSCRIPTION feed SET (start = 'earliest') => 0A000
			ALTER SUBSCRIPTION feed SET (colums = 'n = m') => 42601
			ALTER SUBSCRIPTION feed REFRESH PUBLICATION => 0A000
			ALTER SUBSCRIPTION feed SET (columns = 'n = m', format = '', "group" = 'g', enabled)
			ALTER SUBSCRIPTION feed CONNECTION 'kafka://elsewhere:9092'
			ALTER SUBSCRIPTION feed RENAME TO food
			` + catchUp + ` => 42704
			CALL millrace.wait_for_subscription('fo' || 'od')
			SELECT * FROM t ORDER BY n => 4; 5; 8`)
		c.await(accounts, "3|0|0|0|2|0") // the lag is unknown until the renamed subscription has connected
		c.play(`
			SELECT connection, consumer_group, options FROM millrace.subscriptions => kafka://elsewhere:9092|g|columns = 'n = m'
			DROP SUBSCRIPTION feed => 42704
			DROP SUBSCRIPTION IF EXISTS feed
			DROP SUBSCRIPTION food => DROP SUBSCRIPTION
			SELECT count(*) FROM millrace.subscriptions => 0`)
	})
}

func TestLongTopicNameIsKeptWhole(t *testing.T) {
	c := connect(t, open(t, "/db", engine.Options{FS: faultfs.New(1), Streams: streamtest.NewBroker(1)}))
	topic := strings.Repeat("Orders.v1-", 20)
	_, err := c.run(t.Context(), `CREATE TABLE t (n int); CREATE SUBSCRIPTION publication CONNECTION '' PUBLICATION "`+topic+`" WITH (target = t)`)
	if got := wantCode(t, err, sqlerr.UndefinedObject).Message; !strings.Contains(got, topic) {
		t.Fatalf("the broker was asked for another topic: %s", got)
	}
}

func TestCall(t *testing.T) {
	c := connect(t, open(t, "/db", engine.Options{FS: faultfs.New(1), Streams: streamtest.NewBroker(1)}))
	c.play(`
		CREATE TABLE t (n int); ` + subscribe + `)
		CALL millrace.nothing() => 42883
		CALL wait_for_subscription('feed') => 42883
		CALL millrace.wait_for_subscription() => 42883
		CALL millrace.wait_for_subscription(1) => 42883
		CALL millrace.wait_for_subscription('feed', '1s', 3) => 42883
		CALL millrace.wait_for_subscription(NULL) => 22004
		CALL millrace.wait_for_subscription((SELECT 'feed')) => 0A000
		SET search_path = millrace; CALL wait_for_subscription('feed') => CALL`)
	name := vector.NewBatch([]types.Type{types.Text.Type()}).Cols[0]
	vector.Push(name, "feed")
	if tag := c.execute(c.prepare("", `CALL millrace.wait_for_subscription($1)`), name).Tag(); tag != "CALL" {
		t.Fatalf("got tag %q", tag)
	}
}

func TestBadMessagesAreSetAside(t *testing.T) {
	eachBroker(t, 2, func(_ *testing.T, c *client, b *streamtest.Broker) {
		b.Produce(1, `{"id":1,"rev":5,"n":4}`, `{"id":2,"n":"four"}`, `{"id":3,"n":`, "\xff\xfe\x00", streamtest.Marker, `{"n":1}`, `{"id":4,"n":-1}`,
			`{"id":5,"n":0}`, `{"id":6,"n":null}`, `{"id":1,"rev":4,"n":9}`, `{"id":7,"extra":1}`, `{"id":8,"n":1}`)
		b.Change(func() { b.Push(1, []byte(`8`), nil) })
		b.Produce(1, streamtest.Marker)
		c.play(`
			CREATE TABLE t (id int PRIMARY KEY, rev int, n int NOT NULL DEFAULT 2 CHECK (n >= 0), share int GENERATED ALWAYS AS (100 / n) STORED) WITH (version_column = 'rev')
			` + subscribe + `)
			` + catchUp + `
			SELECT id, n, share FROM t ORDER BY id => 1|4|25; 7|2|50
			SELECT DISTINCT source, partition FROM millrace.rejects => feed|1
			SELECT line FROM millrace.rejects ORDER BY line => 1; 2; 3; 5; 6; 7; 8
			SELECT sqlstate, raw FROM millrace.rejects WHERE line > 5 ORDER BY line => 23514|{"id":4,"n":-1}; 22012|{"id":5,"n":0}; 23502|{"id":6,"n":null}
			` + accounts + ` => 4|1|7|2|0|0
			SELECT ignored_fields FROM millrace.subscriptions => extra`)
	})
}

func TestRejectsCanBeTrimmedWhileMoreArrive(t *testing.T) {
	eachBroker(t, 1, func(t *testing.T, c *client, b *streamtest.Broker) {
		b.Produce(0, "a", "b", "c")
		c.play(`CREATE TABLE t (n int)
			` + subscribe + `)
			` + catchUp + `
			DELETE FROM millrace.rejects WHERE source = 'feed' AND line < 2 => DELETE 2`)
		b.Produce(0, "d")
		c.play(catchUp + `
			SELECT line, raw FROM millrace.rejects ORDER BY 1 => 2|c; 3|d
			SELECT rejected FROM millrace.subscriptions => 4`)
	})
}

func TestLossPausesUntilOneStatement(t *testing.T) {
	for name, test := range map[string]struct {
		lose         func(*streamtest.Broker)
		cause, after string
	}{
		"replaced": {func(b *streamtest.Broker) {
			b.Change(func() { b.ID, b.Logs = 1, make([]streamtest.Log, 1) })
			b.Produce(0, numbered(101, 250)...)
		}, "was replaced", "251|251|0"},
		"expired": {func(b *streamtest.Broker) {
			b.Produce(0, numbered(101, 200)...)
			b.Change(func() { b.Logs[0].First = 160 })
		}, "offsets 100..159", "141|141|60"},
		"truncated": {func(b *streamtest.Broker) {
			b.Change(func() { b.Logs[0] = streamtest.Log{End: 90, Messages: b.Logs[0].Between(0, 90)} })
		}, "offsets 90..99", "101|101|0"},
	} {
		for _, shards := range []int{1, 4} {
			t.Run(fmt.Sprint(name, shards), func(t *testing.T) {
				b, disk := streamtest.NewBroker(2), faultfs.New(1)
				b.Produce(0, numbered(1, 100)...)
				restart := func(db *engine.DB, meanwhile func(*streamtest.Broker)) *engine.DB {
					db.Crash()
					meanwhile(b)
					disk = disk.Reboot()
					return open(t, "/db", engine.Options{FS: disk, Streams: b})
				}
				db := open(t, "/db", engine.Options{FS: disk, Shards: shards, Streams: b})
				connect(t, db).play("CREATE TABLE t (n int); " + subscribe + ")\n" + catchUp)
				db = restart(db, test.lose)
				_, err := connect(t, db).run(t.Context(), catchUp)
				failure := wantCode(t, err, sqlerr.ObjectNotInPrerequisiteState)

				c := connect(t, restart(db, func(*streamtest.Broker) {}))
				resume := c.answer(`SELECT resume FROM millrace.subscriptions WHERE state = 'paused' AND last_error LIKE '%` + test.cause + `%'`)
				if resume == "" || !strings.Contains(failure.Message, test.cause) || !strings.HasSuffix(failure.Hint, resume) {
					t.Fatalf("waiting gave %q and %q, and the view %q", failure.Message, failure.Hint, resume)
				}
				c.play("ALTER SUBSCRIPTION feed ENABLE\n" + catchUp + " => 55000\nSELECT count(*) FROM t => 100\n" + resume)
				b.Produce(0, `{"n":999}`)
				c.play(catchUp + "\nSELECT count(*), count(DISTINCT n), (SELECT skipped FROM millrace.subscriptions) FROM t => " + test.after)
				c.wantOffsetsAccountedFor()
			})
		}
	}
}

func TestNewPartitionsAreReadFromTheirStart(t *testing.T) {
	eachBroker(t, 1, func(_ *testing.T, c *client, b *streamtest.Broker) {
		b.Produce(0, `{"n":1}`)
		c.play("CREATE TABLE t (n int); " + subscribe + ", start = 'latest', enabled = false)")
		b.Change(func() { b.Logs = append(b.Logs, streamtest.Log{}, streamtest.Log{}) })
		b.Produce(2, `{"n":2}`)
		c.play(`
			ALTER SUBSCRIPTION feed ENABLE; ` + catchUp + `
			SELECT * FROM t => 2
			SELECT partition, first_offset, next_offset, lag FROM millrace.subscription_partitions => 0|1|1|0; 1|0|0|0; 2|0|1|0`)
	})
}

func TestFailuresAreShownAndRetried(t *testing.T) {
	t.Parallel()
	eachBroker(t, 1, func(t *testing.T, c *client, b *streamtest.Broker) {
		b.Failure = sqlerr.New(sqlerr.ConnectionFailure, "the broker is away")
		b.Produce(0, `{"n":1}`)
		c.play("CREATE TABLE t (n int); " + subscribe + ")")
		c.await(`SELECT state, last_error, last_error_at IS NOT NULL FROM millrace.subscriptions`, "retrying|the broker is away|t")
		// On a busy machine a short wait can end before it has looked at the subscription.
		for ms, said := 5, ""; !strings.Contains(said, "the broker is away"); ms *= 10 {
			if ms > 5000 {
				t.Fatalf("the timeout says %q", said)
			}
			_, err := c.run(t.Context(), fmt.Sprintf(`CALL millrace.wait_for_subscription('feed', '%d ms')`, ms))
			said = wantCode(t, err, sqlerr.QueryCanceled).Detail
		}
		ctx, cancel := context.WithCancel(t.Context())
		defer time.AfterFunc(5*time.Millisecond, cancel).Stop()
		_, err := c.run(ctx, catchUp)
		wantCode(t, err, sqlerr.QueryCanceled)

		b.Change(func() { b.Failure, b.Panics = nil, 1 })
		c.play(catchUp + "\nSELECT * FROM t => 1")
		c.await(`SELECT state FROM millrace.subscriptions`, "running")
	})
}

func TestMessageThatBreaksALimitIsSetAside(t *testing.T) {
	t.Parallel()
	eachBroker(t, 1, func(_ *testing.T, c *client, b *streamtest.Broker) {
		b.Produce(0, append(numbered(1, 20), streamtest.Marker, `{"n":2000000000}`, streamtest.Marker, `{"n":21}`)...)
		c.play(`
			CREATE TABLE t (n int, bar text GENERATED ALWAYS AS (repeat('x', n)) STORED); ` + subscribe + `)
			` + catchUp + `
			SELECT count(*), sum(length(bar)) FROM t => 21|231
			SELECT line, sqlstate, raw FROM millrace.rejects => 21|54000|{"n":2000000000}
			` + accounts + ` => 21|0|1|2|0|0`)
	})
}

func TestSubscriptionWaitsForAStalledDisk(t *testing.T) {
	t.Parallel()
	b, disk := streamtest.NewBroker(1), stalledDisk{faultfs.New(1), make(chan struct{})}
	b.Produce(0, slices.Repeat([]string{`{"v":"` + strings.Repeat("x", 4000) + `"}`}, 10000)...)
	c := connect(t, open(t, "/db", engine.Options{FS: disk, MemoryLimit: 16 << 20, Streams: b}))
	flow := sync.OnceFunc(func() { close(disk.flowing) })
	defer flow()
	c.play("CREATE TABLE t (v text); " + subscribe + ")")
	c.await(`SELECT state FROM millrace.subscriptions`, "throttled")
	c.play(`
		CALL millrace.wait_for_subscription('feed', '20 ms') => 57014
		ALTER SUBSCRIPTION feed DISABLE; ALTER SUBSCRIPTION feed ENABLE
		SELECT count(*) < 5000 FROM t => t`)
	flow()
	c.play(catchUp + "\nSELECT count(*) FROM t => 10000")
}

func TestIdleSubscriptionLeavesTheDiskAlone(t *testing.T) {
	b, disk := streamtest.NewBroker(2), faultfs.New(1)
	b.Produce(0, `{"n":1}`)
	c := connect(t, open(t, "/db", engine.Options{FS: disk, Streams: b}))
	c.play("CREATE TABLE t (n int); " + subscribe + ")\n" + catchUp)
	before := disk.Ops()
	c.play(catchUp)
	time.Sleep(50 * time.Millisecond)
	if ops := disk.Ops() - before; ops > 0 {
		t.Fatalf("%d disk operations", ops)
	}
}

func TestSubscriptionFollowsItsTable(t *testing.T) {
	eachBroker(t, 1, func(_ *testing.T, c *client, b *streamtest.Broker) {
		c.play(`
			CREATE SCHEMA s; CREATE TABLE t (n int, at bigint); ` + subscribe + `, columns = 'at = @offset')
			DROP TABLE t => 2BP01
			ALTER TABLE t DROP at => 2BP01
			ALTER TABLE t RENAME n TO m => 2BP01
			ALTER TABLE t RENAME TO u; ALTER TABLE u SET SCHEMA s; ALTER TABLE s.u ADD city text, ADD CHECK (n > 0)`)
		b.Produce(0, `{"n":1,"city":"Oslo"}`, `{"n":0}`)
		c.play(catchUp + `
			SELECT schema_name, target, applied, rejected FROM millrace.subscriptions => s|u|1|1
			ALTER SUBSCRIPTION feed DISABLE; ALTER TABLE s.u RENAME at TO place
			ALTER SUBSCRIPTION feed ENABLE => 42703
			ALTER SUBSCRIPTION feed SET (columns = 'place = @offset', enabled = true)`)
		b.Produce(0, `{"n":2}`)
		c.play(catchUp + `
			SELECT * FROM s.u ORDER BY n => 1|0|Oslo; 2|2|NULL
			DROP SCHEMA s CASCADE
			SELECT count(*) FROM millrace.subscriptions => 0`)
		c.wantNotices("NOTICE drop cascades to table u, subscription feed")
	})
}

func TestCSVFieldsKeepTheirColumns(t *testing.T) {
	eachBroker(t, 1, func(_ *testing.T, c *client, b *streamtest.Broker) {
		c.play(`
			CREATE TABLE t (a int, b int); ` + subscribe + `, format = csv)
			ALTER TABLE t ADD c int => 2BP01
			ALTER TABLE t DROP a, ADD c int => 2BP01
			ALTER TABLE t ALTER b TYPE bigint
			ALTER SUBSCRIPTION feed SET (columns = 'a, b'); ALTER TABLE t ADD c int`)
		b.Produce(0, "1,2")
		c.play(catchUp + "\nSELECT * FROM t => 1|2|NULL")
	})
}

func TestSubscriptionEvolvesItsTable(t *testing.T) {
	eachBroker(t, 1, func(_ *testing.T, c *client, b *streamtest.Broker) {
		b.Produce(0, `{"n":1,"held":1}`, `{"n":5000000000,"isRobot":true}`, `{"n":3,"held":5000000000,"city":"Oslo"}`, `{"n":4}`)
		c.play(`
			CREATE TABLE t (n int, held int); CREATE VIEW v AS SELECT held FROM t; ` + subscribe + `, evolve)
			` + catchUp + `
			SELECT n, held, is_robot, city FROM t ORDER BY n => 1|1|NULL|NULL; 4|NULL|NULL|NULL; 5000000000|NULL|t|NULL
			SELECT line, column_name FROM millrace.rejects => 2|held
			SELECT state, last_error FROM millrace.subscriptions => running|cannot alter type of a column used by view "v"`)
	})
}

func TestAlteringTheTableLosesNoMessage(t *testing.T) {
	t.Parallel()
	eachBroker(t, 2, func(_ *testing.T, c *client, b *streamtest.Broker) {
		b.PollSize = 7
		c.play("CREATE TABLE t (n int); " + subscribe + ")")
		for i := range 20 {
			b.Produce(i%2, numbered(100*i+1, 100*i+100)...)
			c.play(fmt.Sprintf(`ALTER TABLE t ADD c%[1]d int DEFAULT 1, ADD CHECK (n > -%[1]d); ALTER TABLE t DROP IF EXISTS c%[2]d`, i+1, i))
			if i%5 == 0 {
				c.play(`ALTER SUBSCRIPTION feed DISABLE; ALTER SUBSCRIPTION feed ENABLE`)
			}
		}
		c.play(catchUp + "\nSELECT count(*), count(DISTINCT n), sum(c20) FROM t => 2000|2000|2000")
	})
}

func TestWithoutDialerSubscriptionsRest(t *testing.T) {
	disk := faultfs.New(1)
	db := open(t, "/db", engine.Options{FS: disk, Streams: streamtest.NewBroker(1)})
	connect(t, db).play("CREATE TABLE t (n int); " + subscribe + ")")
	db.Crash()
	connect(t, open(t, "/db", engine.Options{FS: disk.Reboot()})).play(`
		SELECT state, last_error FROM millrace.subscriptions => stopped|subscriptions run only in a server
		` + catchUp + ` => 55000
		DROP SUBSCRIPTION feed
		` + subscribe + `) => 55000`)
}

func TestWithSeveralShardsAMessageMustBringItsKey(t *testing.T) {
	for shards, want := range map[int]string{1: "2|0", 4: "1|1"} {
		b := streamtest.NewBroker(1)
		b.Produce(0, `{"n":1}`, `{"id":"00000000-0000-0000-0000-000000000001","n":2}`)
		connect(t, open(t, "/db", engine.Options{FS: faultfs.New(1), Shards: shards, Streams: b})).play(`
			CREATE TABLE t (id uuid DEFAULT gen_random_uuid(), part int DEFAULT 7, n int, PRIMARY KEY (id, part))
			` + subscribe + `)
			` + catchUp + `
			SELECT count(*), (SELECT count(*) FROM millrace.rejects WHERE column_name = 'id') FROM t => ` + want)
	}
}
