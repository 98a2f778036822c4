package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/scan"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

// startScan returns the token of each split.
func (c *client) startScan(arguments string) []string {
	c.tb.Helper()
	tokens, err := c.run(c.tb.Context(), "SELECT token FROM millrace.start_scan("+arguments+")")
	if err != nil {
		c.tb.Fatal(err)
	}
	return strings.Split(tokens, "; ")
}

// scanRows reads splits to their ends, and returns the rows sorted and without tokens.
func (c *client) scanRows(tokens []string, size int64) (rows []string) {
	c.tb.Helper()
	for _, token := range tokens {
		for token != "NULL" {
			r, err := c.Chunk(c.tb.Context(), token, size)
			var text string
			if err == nil {
				text, err = c.read(r)
			}
			if err != nil {
				c.tb.Fatal(err)
			}
			token = "NULL"
			for row := range strings.SplitSeq(text, "; ") {
				if end := strings.LastIndex(row, "|"); end >= 0 {
					rows, token = append(rows, row[:end]), row[end+1:]
				}
			}
		}
	}
	slices.Sort(rows)
	return rows
}

func TestScansAgreeWithQueries(t *testing.T) {
	t.Parallel()
	eachLayout(t, func(t *testing.T, db *engine.DB) {
		c := connect(t, db)
		for i, key := range []string{", PRIMARY KEY (n)", ", PRIMARY KEY (s, d)", ""} {
			table := fmt.Sprint("t", i)
			c.play(strings.ReplaceAll(`
				CREATE TABLE $t (n int, s text, d numeric, v int`+key+`); CREATE INDEX ON $t (v)
				INSERT INTO $t SELECT n, 's' || n % 9, n / 4.0, nullif(n % 50, 7) FROM generate_series(1, 200) n
				CHECKPOINT
				INSERT INTO $t SELECT n, 's' || n % 9, n / 4.0, n FROM generate_series(190, 220) n
				DELETE FROM $t WHERE n % 11 = 0`, "$t", table))
			var scans [][]string
			var wants [][]string
			for j, filter := range []string{"true", "v = 3", "n % 2 = 0 OR v IS NULL", "_partition < 1000", "false"} {
				scheme := []string{"3, 'sliced'", "2, 'exact'", "5, 'single_range'", "7, 'at_least'", "1"}[(i+j)%5]
				scans = append(scans, c.startScan(fmt.Sprintf("'%s', %s, columns => '{v,_digest,s}', filter => '%s'", table, scheme, filter)))
				want := strings.FieldsFunc(c.answer("SELECT v, _digest, s FROM "+table+" WHERE "+filter), func(r rune) bool { return r == ';' || r == ' ' })
				slices.Sort(want)
				wants = append(wants, want)
			}
			for _, step := range []struct {
				change string
				size   int64
			}{{"UPDATE $t SET v = 3", 1}, {"ALTER TABLE $t DROP v", 0}, {"VACUUM", 7}, {"DROP TABLE $t", 1000}} {
				c.play(strings.ReplaceAll(step.change, "$t", table))
				for j, tokens := range scans {
					if got := c.scanRows(tokens, step.size); !slices.Equal(got, wants[j]) {
						t.Fatalf("scan %d of %s after %s:\n got %v\nwant %v", j, table, step.change, got, wants[j])
					}
				}
			}
		}
	})
}

func TestBadScansTakeNoSnapshot(t *testing.T) {
	connect(t, openInMemory(t)).play(`
		CREATE TABLE t (id int PRIMARY KEY, at timestamptz); CREATE VIEW v AS TABLE t; CREATE TEMP TABLE temp (n int)
		SELECT * FROM millrace.start_scan('none') => 42P01
		SELECT * FROM millrace.start_scan('t; DROP TABLE t') => 42601
		SELECT * FROM millrace.start_scan('v') => 42809
		SELECT * FROM millrace.start_scan('millrace.tables') => 42809
		SELECT * FROM millrace.start_scan('temp') => 0A000
		SELECT * FROM millrace.start_scan(NULL) => 22004
		SELECT * FROM millrace.start_scan() => 42883
		SELECT * FROM millrace.start_scan('t', true) => 42883
		SELECT * FROM millrace.start_scan('t', split := 2) => 42883
		SELECT * FROM millrace.start_scan('t', 1, splits := 2) => 42601
		SELECT * FROM millrace.start_scan('t', 0) => 22023
		SELECT * FROM millrace.start_scan('t', 1000001) => 22023
		SELECT * FROM millrace.start_scan('t', 2, 'even') => 22023
		SELECT * FROM millrace.start_scan('t', columns := '{}') => 22023
		SELECT * FROM millrace.start_scan('t', columns := '{id,NULL}') => 22023
		SELECT * FROM millrace.start_scan('t', columns := '{id,id}') => 42701
		SELECT * FROM millrace.start_scan('t', columns := '{id + 1}') => 42703
		SELECT * FROM millrace.start_scan('t', filter := 'id') => 42804
		SELECT * FROM millrace.start_scan('t', filter := 'other = 1') => 42703
		SELECT * FROM millrace.start_scan('t', filter := 'random() < 0.5') => 42P17
		SELECT * FROM millrace.start_scan('t', filter := 'at < now()') => 42P17
		SELECT * FROM millrace.start_scan('t', filter := 'at < current_date') => 42P17
		SELECT * FROM millrace.start_scan('t', filter := 'at < ''now''') => 0A000
		SELECT * FROM millrace.start_scan('t', filter := 'current_setting(''timezone'') = ''UTC''') => 42P17
		SELECT * FROM millrace.start_scan('t', filter := 'id IN (SELECT id FROM t)') => 0A000
		SELECT * FROM millrace.start_scan('t', filter := 'sum(id) > 0') => 42803
		SELECT * FROM millrace.start_scan('t', filter := 'generate_series(1, 2) > 0') => 0A000
		SELECT * FROM millrace.start_scan('t', filter := '_digest > $1') => 42P02
		SELECT * FROM millrace.start_scan('t', filter := 'true) OR (true') => 42601
		SELECT * FROM millrace.start_scan('t', filter := 'true) LIMIT (1') => 42601
		SELECT * FROM millrace.start_scan('t', filter := 'true), (false') => 42601
		SELECT * FROM millrace.start_scan('t', filter := 'true) UNION VALUES (true') => 42601
		SELECT * FROM millrace.start_scan('t', filter := 'true); DELETE FROM t WHERE (true') => 42601
		SELECT * FROM millrace.start_scan('t', filter := repeat(' ', 32768) || 'true') => 54000
		SELECT * FROM millrace.start_scan('t', snapshot := 'none') => 42704
		SELECT * FROM millrace.start_scan('t', expiry := '0') => 22023
		SELECT millrace.start_scan('t') => 0A000
		SELECT * FROM t, millrace.start_scan(t.id::text) => 42P01
		CREATE VIEW started AS SELECT * FROM millrace.start_scan('t') => 0A000
		INSERT INTO t VALUES (1); SELECT * FROM millrace.start_scan('t') => 25001
		EXPLAIN SELECT * FROM millrace.start_scan('t')
		SELECT count(*) FROM millrace.snapshots => 0
		WITH s AS (SELECT * FROM millrace.start_scan('t', 3)) SELECT count(*), count(DISTINCT b.token) FROM s a, s b => 9|3
		SELECT count(*) FROM millrace.snapshots => 1`)
}

func TestChunksInSQL(t *testing.T) {
	db := open(t, "/db", engine.Options{FS: faultfs.New(1), SerializePlans: true})
	c := connect(t, db)
	c.play(`
		CREATE SCHEMA s; CREATE TABLE s.t (id int PRIMARY KEY, at timestamptz)
		INSERT INTO s.t VALUES (1, '2024-01-01 20:00Z'), (2, '2024-01-02 02:00Z'), (3, '2024-01-02 20:00Z')
		SET search_path = s; SET timezone = 'Asia/Tokyo'`)
	token := c.startScan(`'t', columns => '{id}', filter => $$at::date = '2024-01-02' AND at > '2024-01-02' -- in Tokyo$$`)[0]
	other := c.startScan("'t'")[0]

	c = connect(t, db)
	c.play(strings.NewReplacer("$t", "'"+token+"'", "$o", "'"+other+"'").Replace(`
		SELECT id, _token FROM millrace.chunk($t) ORDER BY 1 => 1|NULL; 2|NULL
		SELECT count(*), count(_token) FROM millrace.chunk($t, 1) => 1|1
		SELECT count(*), count(_token) FROM millrace.chunk(rows := 2, token := $t) => 2|0
		SELECT sum(c.id) FROM millrace.chunk($t) c JOIN millrace.chunk($o, 5) o USING (id) => 3
		BEGIN; DELETE FROM s.t; SELECT count(*) FROM millrace.chunk($o) => 3
		ROLLBACK
		CREATE TABLE saved AS SELECT * FROM millrace.start_scan('s.t', 2)
		INSERT INTO saved SELECT * FROM millrace.start_scan('s.t', 3) => INSERT 0 3
		BEGIN; INSERT INTO saved SELECT * FROM millrace.start_scan('s.t'); COMMIT
		INSERT INTO s.t SELECT id + 10 FROM millrace.chunk($t) => INSERT 0 2
		SELECT * FROM millrace.chunk($t, -1) => 22023
		SELECT * FROM millrace.chunk('') => 22023
		SELECT * FROM millrace.chunk(NULL) => 22004
		SELECT * FROM millrace.chunk(NULL, 1, $t) => 22004
		SELECT * FROM millrace.chunk($o, 1, $t) => 22023
		PREPARE p AS SELECT * FROM millrace.chunk($1) => 0A000
		CALL millrace.end_scan('nonsense') => 22023`))

	p := c.prepare("", "SELECT id, _token FROM millrace.chunk($1, 1, scan => '"+token+"')")
	var ids []string
	for next := token; next != "NULL"; {
		row, err := c.read(c.execute(p, vector.Of(types.Text.Type(), next)))
		if err != nil {
			t.Fatal(err)
		}
		ids, next = append(ids, row[:1]), row[2:]
	}
	if slices.Sort(ids); !slices.Equal(ids, []string{"1", "2"}) {
		t.Fatalf("the prepared statement gave %v", ids)
	}
	connect(t, openInMemory(t)).play("CREATE TABLE t (id int)\nSELECT * FROM millrace.start_scan('t')\nSELECT * FROM millrace.chunk('" + token + "') => 72000")
}

func TestLifeOfAScansSnapshot(t *testing.T) {
	var minutes atomic.Int64
	clock := func() time.Time { return time.Unix(1_700_000_000+60*minutes.Load(), 0) }
	c := connect(t, open(t, "/db", engine.Options{FS: faultfs.New(1), Clock: clock}))
	c.play(`
		CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)
		CALL millrace.create_snapshot('given')
		INSERT INTO t VALUES (2)
		SET millrace.snapshot = 'given'`)
	set := c.startScan("'t'")[0]
	c.play("RESET millrace.snapshot; BEGIN READ ONLY")
	used, idle := c.startScan("'t', expiry => '10 min'")[0], c.startScan("'t', expiry => '10 min'")[0]
	c.play("ROLLBACK")
	given := c.startScan("'t', snapshot => 'given'")[0]
	count := func(token, want string) {
		t.Helper()
		c.play("SELECT count(*) FROM millrace.chunk('" + token + "') => " + want)
	}
	for range 5 {
		minutes.Add(9)
		count(used, "2")
	}
	count(idle, "72000")
	count(set, "1")
	count(given, "1")

	forged, _ := scan.Parse(given)
	d, _ := forged.Scan.Definition()
	d.Own = true
	for _, token := range []string{used, used, idle, set, given, scan.Token{Scan: d.ID()}.String()} {
		c.play("CALL millrace.end_scan('" + token + "')")
	}
	count(used, "72000")
	count(given, "1")
	c.play(`
		SELECT name FROM millrace.snapshots => given
		SELECT * FROM millrace.start_scan('t', snapshot := 'given', expiry := '1 day') => 22023
		CALL millrace.drop_snapshot('given')`)
	count(given, "72000")
}

func BenchmarkChunks(b *testing.B) {
	c := connect(b, open(b, b.TempDir(), engine.Options{}))
	c.play(`
		CREATE TABLE t (id text PRIMARY KEY, bin1 int, bin2 int, padding text); CREATE INDEX ON t (bin2)
		INSERT INTO t SELECT 'id-' || i, i, 10 * i, rpad(i::text, 1000, '.') FROM generate_series(1, 100000) i
		CHECKPOINT`)
	for _, s := range []struct {
		name, arguments string
		size            int64
	}{
		{"rows=1", "1", 1}, {"rows=100", "1", 100}, {"rows=10000", "1", 10_000}, {"unchunked", "1", 0},
		{"rows=1,scattered", "filter => 'bin1 % 1000 = 0'", 1}, {"rows=1,index", "filter => 'bin2 BETWEEN 250010 AND 750000'", 1},
		{"rows=1,exact=50000", "50000", 1}, {"rows=1,sliced=8", "8, 'sliced'", 1}, {"rows=1,sliced=50000", "50000, 'sliced'", 1},
	} {
		b.Run(s.name, func(b *testing.B) {
			tokens, chunks := c.startScan("'t', "+s.arguments), 0
			for b.Loop() {
				for _, token := range tokens {
					for ; token != ""; chunks++ {
						token = c.skipChunk(token, s.size)
					}
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(chunks), "µs/chunk")
		})
	}
}

func (c *client) skipChunk(token string, size int64) (next string) {
	r, err := c.Chunk(c.tb.Context(), token, size)
	for err == nil {
		var rows *vector.Batch
		if rows, err = r.Next(); rows == nil {
			break
		}
		if tokens := rows.Cols[len(rows.Cols)-1]; !tokens.IsNull(rows.Len - 1) {
			next = tokens.Strings[rows.Len-1]
		}
	}
	if err != nil {
		c.tb.Fatal(err)
	}
	return next
}
