package engine_test

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/clustertest"
	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/registry"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/stream/streamtest"
	"github.com/millrace-db/millrace/internal/vfs"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

var freeze = flag.String("freeze", "", "the name of a new sample for TestFreeze to add to "+frozenFolder)

// sampleTypes has each type with an ordinary value and an extreme one. Each also gets a column of arrays.
var sampleTypes = [][3]string{
	{"boolean", "true", "false"},
	{"smallint", "12", "-32768"},
	{"integer", "123456", "-2147483648"},
	{"bigint", "12345678901", "9223372036854775807"},
	{"real", "1.5", "NaN"},
	{"double precision", "0.1", "-Infinity"},
	{"numeric", "1.50", "-123456789012345678901234567890.000000001"},
	{"numeric(12,2)", "19.99", "NaN"},
	{"text", "Tromsø", ""},
	{"varchar(8)", "abc", "日本語"},
	{"char(4)", "ab", "abcd"},
	{"bytea", `\x00ff`, `\x`},
	{"date", "2026-06-15", "0044-03-15 BC"},
	{"time(3)", "12:34:56.789", "24:00"},
	{"timestamp", "2026-06-15 12:00:00.000001", "infinity"},
	{"timestamptz", "2026-06-15 12:00+02", "-infinity"},
	{"interval", "1 year 2 days 03:04:05.6", "-1 month"},
	{"uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "ffffffff-0000-0000-0000-000000000001"},
	{"jsonb", `{"a": [1, 2.50, null, true], "b": {"c": "d"}}`, `[1e30, -7, "", {}]`},
	{"oid", "26", "4294967295"},
	{"name", "pg", "x"},
	{`"char"`, "r", "z"},
}

// typesScript stores every type in a column, an index and a key.
func typesScript() (create, reads string) {
	var columns, plain, first, second, keys, indexes, searches []string
	for i, t := range sampleTypes {
		a, b := fmt.Sprintf("'%s'::%s", t[1], t[0]), fmt.Sprintf("'%s'::%s", t[2], t[0])
		columns, plain = append(columns, fmt.Sprintf("v%d %s, a%[1]d %[2]s[]", i, t[0])), append(plain, fmt.Sprintf("v%d %s", i, t[0]))
		first, second = append(first, a+", ARRAY["+a+", NULL, "+b+"]"), append(second, b+", '{}'")
		keys, indexes = append(keys, fmt.Sprint("v", i)), append(indexes, fmt.Sprintf("CREATE INDEX ON every_type (v%d)", i))
		searches = append(searches, fmt.Sprintf("(SELECT sum(id) FROM every_type WHERE v%d = %s)", i, a))
	}
	join := func(list []string) string { return strings.Join(list, ", ") }
	return `CREATE TABLE every_type (id int PRIMARY KEY, ` + join(columns) + `)
		` + strings.Join(indexes, "; ") + `; CREATE INDEX ON every_type USING gin (a8, a18)
		INSERT INTO every_type VALUES (1, ` + join(first) + `), (2, ` + join(second) + `); INSERT INTO every_type (id) VALUES (4)
		CREATE TABLE every_key (` + join(plain) + `, a8 text[], PRIMARY KEY (` + join(keys) + `, a8))
		INSERT INTO every_key SELECT ` + join(keys) + `, a8 FROM every_type WHERE id < 4`,
		`SELECT * FROM every_type ORDER BY id
		SELECT ` + join(searches) + `, (SELECT sum(id) FROM every_type WHERE a8 @> '{Tromsø}')
		INSERT INTO every_key SELECT ` + join(keys) + `, a8 FROM every_type WHERE v0 IS NOT NULL ON CONFLICT DO NOTHING
		SELECT v1, _digest FROM every_key ORDER BY 1`
}

// statesScript makes a roll-up of every aggregate that has a stored state.
func statesScript(t *testing.T) string {
	var columns, calls []string
	for _, kind := range stateKinds {
		columns = append(columns, fmt.Sprintf("c_%s %s", kind.Type().ShortName(), kind))
	}
	all := storedAggregates(t)
	for i, identity := range slices.Sorted(maps.Keys(all)) {
		calls = append(calls, fmt.Sprintf("%s AS %s_%d", all[identity], identity[:strings.Index(identity, "[")], i))
	}
	return `CREATE TABLE measures (id int PRIMARY KEY, g int, at date, ` + strings.Join(columns, ", ") + `) WITH (time_column = 'at', retention = '3 days')
		CREATE MATERIALIZED VIEW states AS SELECT g, sample_mean(id), ` + strings.Join(calls, ", ") + ` FROM measures GROUP BY g`
}

func addMeasures(from, to int, date string) string {
	return fmt.Sprintf(`INSERT INTO measures SELECT i, i %% 2, '%s', i, i * i, i * 100000000000000000, i * 1.25 + CASE WHEN i = 3 THEN 0.001 ELSE 0 END, i / 2.0, `+
		`i * i / 4.0, i * interval '1 month 1 day 1 second', i %% 3 = 0, 'w' || i, (SELECT hll_sketch_agg(j) FROM generate_series(1, i) j) FROM generate_series(%d, %d) i`, date, from, to)
}

const sampleDefinitions = `
	CREATE ROLE analysts; CREATE USER ann PASSWORD 'secret' IN ROLE analysts; CREATE USER boss SUPERUSER; CREATE ROLE leaver
	CREATE SCHEMA sales AUTHORIZATION ann; COMMENT ON SCHEMA sales IS 'of ann'; CREATE SCHEMA passing
	ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT ON TABLES TO analysts
	CREATE TABLE orders (id int CONSTRAINT order_id PRIMARY KEY, city text NOT NULL DEFAULT 'Oslo', cents int CHECK (cents <> 13), twice int GENERATED ALWAYS AS (cents * 2) STORED, price numeric(6,1), gone text) WITH (order_by = 'city DESC', changes = '2 days', date_order = 'dmy')
	CREATE INDEX by_cents ON orders (cents); CREATE UNIQUE INDEX ON orders (id, city DESC)
	COMMENT ON TABLE orders IS 'table'; COMMENT ON COLUMN orders.id IS 'column'; COMMENT ON INDEX by_cents IS 'index'
	GRANT ALL ON orders TO ann; GRANT INSERT ON orders TO PUBLIC
	INSERT INTO orders (id, city, cents, price) SELECT i, 'city ' || i % 3, i * 10, i / 2.0 FROM generate_series(1, 90) i
	CREATE MATERIALIZED VIEW by_city AS SELECT city, count(*) AS n, sum(cents) FILTER (WHERE id > 5) AS cents, count(DISTINCT cents % 7) AS kinds FROM orders GROUP BY 1 HAVING count(*) > 1
	CREATE VIEW sales.dear AS SELECT id, city FROM orders WHERE cents > 870; COMMENT ON VIEW sales.dear IS 'view'; ALTER VIEW sales.dear OWNER TO ann
	CREATE VIEW listing AS SELECT * FROM millrace.rollups
	CREATE TABLE visits (at timestamptz, n int) WITH (time_column = 'at', retention = '10 days 1 hour')
	SET TimeZone = 'Europe/Paris'
	CREATE MATERIALIZED VIEW daily WITH (retention = '1 month') AS SELECT date_trunc('day', at) AS day, sum(n) AS total, max(n) AS most FROM visits GROUP BY 1
	RESET TimeZone
	INSERT INTO visits SELECT timestamptz '2026-06-15 10:00Z' - i * interval '3 hours', i FROM generate_series(1, 70) i
	CREATE TABLE parcels (id int PRIMARY KEY, rev int, state text) WITH (version_column = 'rev', tombstone_ttl = '30 days')
	INSERT INTO parcels VALUES (1, 5, 'shipped'), (2, 5, 'paid')
	CREATE TABLE notes (n int); INSERT INTO notes VALUES (1), (1); CREATE TABLE emptied AS SELECT 1 AS n; CREATE TABLE dropped (n int)
	CREATE TABLE blocks (id int PRIMARY KEY, serial int, run int, flag boolean, word text, own text, wide bigint, tenths float8, rough float8, single real, exact numeric, long numeric, span interval, same uuid, unique_id uuid, nothing int, sparse int) WITH (order_by = 'id')
	INSERT INTO blocks SELECT i, 0, i / 200, i % 3 = 0, 'w' || i % 5, 'o' || i, i::bigint * i * i * i * i + i % 7, i / 10.0, sqrt(i), sqrt(i), i * 0.25, i * 1e25 + 0.5, i * interval '1 day 1 second', md5((i % 4)::text)::uuid, md5(i::text)::uuid, NULL, nullif(i % 4, 0) FROM generate_series(1, 600) i
	UPDATE blocks SET serial = n FROM (SELECT id AS k, row_number() OVER (PARTITION BY _partition / 2048 ORDER BY id) AS n FROM blocks) r WHERE id = k
	CREATE TABLE long (n int PRIMARY KEY, word text); CREATE INDEX ON long (word); INSERT INTO long SELECT i, 'w' || i / 100 FROM generate_series(1, 17000) i
	CREATE TABLE t (id int PRIMARY KEY, n int, note text); CREATE TABLE u (id int, n int, note text)
	CREATE SUBSCRIPTION late CONNECTION 'kafka://broker:9092' PUBLICATION events WITH (target = 'u', enabled = false)
	` + subscribe + `, partial = true)
	` + catchUp + `
	VACUUM
	ALTER TABLE orders ADD COLUMN rate float8 DEFAULT 0.5; ALTER TABLE orders DROP COLUMN gone; ALTER TABLE orders ALTER COLUMN price TYPE numeric(12,3)
	ALTER TABLE parcels ALTER COLUMN id TYPE bigint; ALTER TABLE parcels ALTER COLUMN state SET NOT NULL; ALTER TABLE orders RENAME COLUMN cents TO amount`

// These come five days later, before the last checkpoint.
const sampleSaved = `
	CREATE TABLE v (id int PRIMARY KEY, n int, note text, at date DEFAULT '2026-06-20') WITH (version_column = 'n', time_column = 'at', retention = '1 year')
	CREATE SUBSCRIPTION guarded CONNECTION 'kafka://broker:9092' PUBLICATION events WITH (target = 'v', enabled = false)
	ALTER SUBSCRIPTION guarded SKIP (partition = 0, to = 4); ALTER SUBSCRIPTION guarded ENABLE
	CALL millrace.wait_for_subscription('guarded', '1 minute'); ALTER SUBSCRIPTION guarded DISABLE
	CHECKPOINT
	ALTER MATERIALIZED VIEW daily SET (retention = '1 year')
	DELETE FROM long WHERE n % 1000 = 0
	CALL millrace.create_snapshot('saved', '1 day')
	UPDATE orders SET amount = 1 WHERE id = 90
	CREATE TEMP TABLE mine AS SELECT 1 AS n`

// These stay in the log.
const sampleTail = `
	CALL millrace.create_snapshot('logged'); CALL millrace.create_snapshot('passing')
	CALL millrace.extend_snapshot('logged', '2 days'); CALL millrace.drop_snapshot('passing')
	ALTER TABLE every_type RENAME COLUMN id TO old; ALTER TABLE every_type RENAME COLUMN old TO id
	UPDATE every_type SET id = id WHERE id = 2
	INSERT INTO orders (id, amount) VALUES (91, 5) ON CONFLICT DO NOTHING; DELETE FROM orders WHERE id = 3
	UPDATE parcels SET state = 'lost' WHERE id = 2; INSERT INTO parcels VALUES (1, 4, 'stale')
	INSERT INTO notes SELECT i FROM generate_series(1, 300) i
	DELETE FROM measures WHERE id = 12
	TRUNCATE emptied; DROP TABLE dropped; DROP SCHEMA passing; DROP ROLE leaver; CREATE ROLE newcomer; CREATE SCHEMA fresh
	CREATE MATERIALIZED VIEW note_count AS SELECT count(*), min(n) FROM notes
	CREATE SUBSCRIPTION brief CONNECTION 'kafka://broker:9092' PUBLICATION events WITH (target = 'u', enabled = false); DROP SUBSCRIPTION brief`

const sampleReads = `
	SELECT * FROM states ORDER BY g
	SELECT count(*), sum(amount), sum(twice), sum(price), sum(rate), max(_written_at) FROM orders
	SELECT * FROM orders WHERE amount IN (1, 5, 20) ORDER BY id
	SELECT * FROM by_city ORDER BY 1
	SELECT * FROM sales.dear ORDER BY 1
	SELECT rollup_name, time_zone, retention FROM listing ORDER BY 1
	SELECT count(*), sum(n) FROM visits
	SELECT * FROM daily ORDER BY 1
	SELECT * FROM parcels ORDER BY 1
	SELECT count(*), sum(n), count(DISTINCT _digest), (SELECT count FROM note_count), (SELECT count(*) FROM emptied) FROM notes
	SELECT count(*), md5(string_agg(concat_ws(',', id, serial, run, flag, word, own, wide, tenths, rough, single, exact, long, span, same, unique_id, nothing, sparse), ';' ORDER BY id)) FROM blocks
	SELECT count(*), sum(n), (SELECT sum(n) FROM long WHERE word = 'w160'), (SELECT word FROM long WHERE n = 16999) FROM long
	SELECT * FROM t ORDER BY id
	SELECT name, partition, first_offset, next_offset, applied, stale, expired, rejected, markers, skipped FROM millrace.subscription_partitions WHERE name <> 'late' ORDER BY 1, 2
	SELECT line, raw FROM millrace.rejects ORDER BY 1, 2`

const sampleWrites = `
	SELECT has_table_privilege('ann', 'orders', 'TRUNCATE'), has_table_privilege('ann', 'notes', 'SELECT'), has_table_privilege('ann', 'notes', 'INSERT'), has_schema_privilege('ann', 'sales', 'CREATE')
	SELECT obj_description('orders'::regclass), col_description('orders'::regclass, 1), obj_description('sales.dear'::regclass)
	INSERT INTO orders (id, amount) VALUES (92, 13)
	INSERT INTO orders (id, amount) VALUES (2, 20), (93, 900)
	INSERT INTO parcels VALUES (1, 4, 'stale'), (2, 6, 'found'), (3, 4, 'deleted')
	INSERT INTO notes SELECT i FROM generate_series(1, 400) i
	UPDATE long SET word = 'new' WHERE n = 16999
	DELETE FROM visits WHERE n = 35
	DELETE FROM measures WHERE id = 11
	ALTER SUBSCRIPTION feed ENABLE
	` + catchUp + `
	VACUUM`

// A maker fills a database with the sample's rows.
type maker struct {
	daysAgo atomic.Int64
	opts    engine.Options
	broker  *streamtest.Broker
}

func newMaker() *maker {
	m := &maker{opts: sampleOptions(10)}
	m.daysAgo.Store(5)
	m.opts.Clock = func() time.Time { return sampleTime.AddDate(0, 0, -int(m.daysAgo.Load())) }
	m.broker = m.opts.Streams.(*streamtest.Broker)
	return m
}

func (m *maker) fill(t *testing.T, db *engine.DB, lastCheckpointDone func()) []byte {
	c := connect(t, db)
	everyType, _ := typesScript()
	c.play(everyType + "\n" + statesScript(t) + "\n" + addMeasures(1, 6, "2026-06-15") + "\n" + addMeasures(7, 12, "2026-06-20") + sampleDefinitions)
	m.broker.Change(func() { m.broker.Logs[0].First = 2 })
	c.play("ALTER SUBSCRIPTION late ENABLE")
	eventually(t, "it pauses", func() bool {
		return c.answer("SELECT count(*) FROM millrace.subscriptions WHERE state = 'paused'") == "1"
	})
	m.daysAgo.Store(0)
	uploadOnce(c)
	_, _, err := c.Delete(t.Context(), "parcels", []string{"3"}, new("5")) // which leaves a marker
	must(t, err)
	var given handouts
	_, given.Position = changesFrom(c, "now")
	c.play(sampleSaved)
	ann, err := db.Logins().Password(netip.Addr{}, "ann", "secret")
	must(t, err)
	hers, err := db.NewSession(engine.Client{User: ann.ID})
	must(t, err)
	defer hers.Close()
	token := (&client{Session: hers, tb: t}).answer(`SELECT token FROM millrace.start_scan('orders', splits => 2, columns => '{id,amount}', filter => 'id <= 20') WHERE split = 1`)
	token = c.answer(`SELECT max(_token) FROM millrace.chunk('` + token + `', 3)`)
	c.play("CHECKPOINT")
	lastCheckpointDone()

	c.play(sampleTail)
	c.sending("7\n8\n9\n", copyOnce)
	produceSample(m.broker, 10, 20)
	c.play(catchUp + "\nALTER SUBSCRIPTION feed DISABLE")
	c.answer("CHECKPOINT") // in the directory it fails, and leaves its records in the log
	produceSample(m.broker, 20, sampleMessages)

	given.Answers = record(c, `SELECT id, amount FROM millrace.chunk('`+token+`', 100)
		SET millrace.snapshot = 'saved'; SELECT count(*), sum(amount) FROM orders
		SET millrace.snapshot = 'logged'; SELECT count(*), sum(amount) FROM orders
		RESET millrace.snapshot; SELECT name, expires_at FROM millrace.snapshots WHERE name NOT LIKE 'scan%' ORDER BY 1`)
	given.Changes, _ = changesFrom(c, given.Position)
	given.Bearer, _ = db.Logins().Token(ann, time.Hour)
	return toJSON(t, given)
}

func toJSON(t *testing.T, value any) []byte {
	t.Helper()
	data, err := json.Marshal(value)
	must(t, err)
	return data
}

// record returns a script for play that expects the answers which it gets now.
func record(c *client, script string) string {
	var recorded strings.Builder
	for line := range strings.Lines(script) {
		if line = strings.TrimSpace(line); line != "" {
			answer, err := c.run(context.Background(), line)
			if sqlerr.Is(err, sqlerr.CheckViolation) {
				answer, err = string(sqlerr.CheckViolation), nil
			}
			must(c.tb, err)
			fmt.Fprintln(&recorded, line, "=>", answer)
		}
	}
	return recorded.String()
}

// A stuckDisk can be made to refuse manifests.
type stuckDisk struct {
	vfs.FS
	stuck atomic.Bool
}

func (d *stuckDisk) Create(path string) (vfs.File, error) {
	if d.stuck.Load() && strings.Contains(path, ".manifest") {
		return nil, syscall.EIO
	}
	return d.FS.Create(path)
}

func makeDirectory(t *testing.T, files map[string][]byte) {
	m, disk := newMaker(), &stuckDisk{FS: faultfs.New(1)}
	m.opts.FS, m.opts.Shards = disk, 2
	db := open(t, "/db", m.opts)
	files["db.json"] = m.fill(t, db, func() { disk.stuck.Store(true) })
	db.Crash()
	maps.Copy(files, filesOf(t, disk, "/db"))
}

// makeBackup also returns the answers, which so come from a database that has read none of its files back.
func makeBackup(t *testing.T, files map[string][]byte) (answers string) {
	m, disk := newMaker(), faultfs.New(1)
	m.opts.FS, m.opts.Shards = faultfs.New(1), 2
	db := open(t, "/db", m.opts)
	m.fill(t, db, func() {})
	takeBackup(t, db, disk)
	maps.Copy(files, filesOf(t, disk, backups))
	_, typeReads := typesScript()
	return record(connect(t, db), typeReads+sampleReads+"\n"+addMeasures(13, 14, "2026-06-20")+sampleWrites+sampleReads)
}

func makeCluster(t *testing.T, files map[string][]byte) {
	const shards = 2
	m, ctx := newMaker(), t.Context()
	c := clustertest.New(t, shards, m.opts)
	db := c.Start(1)[0]
	held := services{TopicID: c.Topic.ID(), Keys: map[string][]byte{}, Records: make([][][]byte, shards+1)}
	keep := func(chosen func(key string) bool) {
		watching, stop := context.WithCancel(ctx)
		defer stop()
		c.Config.Registry.Watch(watching, func(entries map[string]registry.Entry) {
			for key, entry := range entries {
				if held.Revision = max(held.Revision, entry.Revised); entry.Lease == 0 && chosen(key) {
					held.Keys[key] = []byte(entry.Value)
				}
			}
			stop()
		})
	}
	// With the heads of an earlier checkpoint, the records after it are applied again.
	isHead := func(key string) bool { return strings.HasPrefix(key, "head/") }
	files["cluster.json"] = m.fill(t, db, func() { keep(isHead) })
	db.Crash()
	keep(func(key string) bool { return !isHead(key) })
	for shard := range held.Records {
		reader := c.Topic.Log(shard).Read(1)
		for range c.Topic.Log(shard).Seen() {
			_, record, err := reader.Next(ctx)
			must(t, err)
			held.Records[shard] = append(held.Records[shard], record)
		}
		names, err := c.Config.Store(shard).List(ctx, "")
		must(t, errors.Join(err, reader.Close()))
		for _, name := range names {
			data, release, err := c.Config.Store(shard).Open(ctx, name)
			must(t, err)
			files[fmt.Sprintf("cluster/%d/%s", shard, name)] = slices.Clone(data)
			release()
		}
	}
	files["cluster/services.json"] = toJSON(t, held)
}

func TestFreeze(t *testing.T) {
	if *freeze == "" {
		t.Skip("it adds a sample, when -freeze names one")
	}
	files := map[string][]byte{}
	makeDirectory(t, files)
	makeCluster(t, files)
	answers := makeBackup(t, files)

	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		w, err := archive.Create(name)
		must(t, err)
		_, err = w.Write(files[name])
		must(t, err)
	}
	must(t, archive.Close())
	folder := filepath.Join(frozenFolder, *freeze)
	must(t, os.Mkdir(folder, 0o750)) // a sample is never made again
	must(t, os.WriteFile(filepath.Join(folder, "files.zip"), packed.Bytes(), 0o600))
	must(t, os.WriteFile(filepath.Join(folder, "answers.txt"), []byte(answers), 0o600))
}
