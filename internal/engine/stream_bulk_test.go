package engine_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/stream/streamtest"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

func TestBacklogComesToTheSameInBulk(t *testing.T) {
	t.Parallel()
	const (
		keyed   = "(id int PRIMARY KEY, rev int, n int DEFAULT 7 CHECK (n < 95), twice int GENERATED ALWAYS AS (2 * n) STORED)"
		version = "version_column = 'rev'"
		timed   = `(id int PRIMARY KEY, rev int, n int, day date GENERATED ALWAYS AS (CASE WHEN n < 20 THEN date '2000-01-01' END) STORED)`
		expires = "time_column = 'day', retention = '1 day'"
		totals  = "SELECT rev, count(*), sum(n), max(n), count(DISTINCT n) AS kinds FROM t GROUP BY 1"
	)
	for _, c := range []struct {
		table, options string
		deletes, bulk  bool
	}{
		{table: "(id int, rev int, n int CHECK (n < 95))", bulk: true},
		{table: keyed, bulk: true},
		{table: keyed + " WITH (order_by = 'n')", bulk: true},
		{table: keyed + " WITH (" + version + ")", bulk: true},
		{table: keyed + " WITH (" + version + ")", deletes: true, bulk: true},
		{table: timed + " WITH (" + expires + ")", bulk: true},
		{table: timed + " WITH (order_by = 'n', " + expires + ")", bulk: true},
		{table: timed + " WITH (" + version + ", " + expires + ")", bulk: true},
		{table: keyed + " WITH (order_by = 'n', " + version + ")"},
		{table: keyed + " WITH (changes = '1 hour')"},
		{table: keyed, options: ", partial"},
	} {
		var want string
		for i, opts := range streamSetups {
			b := randomTopic(c.deletes)
			opts.FS, opts.Streams = faultfs.New(1), b
			client := connect(t, open(t, "/db", opts))
			client.play("CREATE TABLE t " + c.table + "; CREATE MATERIALIZED VIEW totals AS " + totals + "; SET enable_rollups = off")
			for id := range 3 { // one at a time, or they would make a segment themselves
				client.play(fmt.Sprintf("INSERT INTO t (id, rev) VALUES (%d, 8)", id))
			}
			client.play(subscribe + c.options + ")\n" + catchUp)
			client.wantOffsetsAccountedFor()
			segments := client.answer(`SELECT segments FROM millrace.tables WHERE table_name = 't'`)
			if bulk := c.bulk && opts.BulkRows > 0; bulk != (segments != "0") {
				t.Errorf("%+v with %d shards and bulk rows %d has %s segments", c, opts.Shards, opts.BulkRows, segments)
			}
			client.play("TABLE totals ORDER BY 1 => " + client.answer(totals+" ORDER BY 1"))
			got := client.answer(`SELECT * FROM t ORDER BY id, rev, n`) + "\n" +
				client.answer(`SELECT partition, line, sqlstate, raw FROM millrace.rejects ORDER BY 1, 2`) + "\n" +
				client.answer(`SELECT partition, applied, stale, expired, rejected, markers FROM millrace.subscription_partitions ORDER BY 1`) + "\n" +
				client.answer(`SELECT ignored_fields, last_error FROM millrace.subscriptions`)
			if i == 0 {
				want = got
			} else if got != want {
				t.Errorf("%+v with %d shards and bulk rows %d:\n%s\nwant:\n%s", c, opts.Shards, opts.BulkRows, got, want)
			}
		}
	}
}

// randomTopic returns the same messages each time, with every key in one of three partitions.
func randomTopic(deletes bool) *streamtest.Broker {
	b, random := streamtest.NewBroker(3), rand.New(rand.NewPCG(1, 2))
	b.PollSize = 40
	for i := range 900 {
		id := random.IntN(60)
		switch kind := random.IntN(20); {
		case deletes && i > 600 && i%50 == 0:
			b.Push(id%3, fmt.Append(nil, id), nil)
		case kind == 0:
			b.Produce(id%3, streamtest.Marker, "bad")
		case kind == 1:
			b.Produce(id%3, fmt.Sprintf(`{"id":%d,"extra":1}`, id))
		default:
			b.Produce(id%3, fmt.Sprintf(`{"id":%d,"rev":%d,"n":%d}`, id, random.IntN(10), random.IntN(100)))
		}
	}
	return b
}

func TestBulkWritesStayWithinTheMemoryLimit(t *testing.T) {
	b := streamtest.NewBroker(1)
	for i := range 3000 {
		b.Produce(0, fmt.Sprintf(`{"v":"%02000d"}`, i))
	}
	connect(t, open(t, "/db", engine.Options{FS: faultfs.New(1), MemoryLimit: 16 << 20, BulkRows: 10, Streams: b})).play(
		"CREATE TABLE t (v text); " + subscribe + ")\n" + catchUp + `
		SELECT count(DISTINCT right(v, 4)), count(DISTINCT _written_at) > 1 FROM t => 3000|t`)
}
