package httpapi

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vfs"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

const toT = "/v1/tables/t/rows"

func wrote(rows int) string { return fmt.Sprintf(`{"rows":%d,"stale":0,"rejected":0}`, rows) }

func gzipped(text string) string {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	must(io.WriteString(w, text))
	w.Close()
	return packed.String()
}

func TestRowsInEachFormat(t *testing.T) {
	c := start(t)
	c.sql("CREATE TABLE t (id int PRIMARY KEY, city_name text DEFAULT 'none')")
	c.post(toT, `{"id":1,"cityName":"x"}`+"\n"+`{"id":1,"cityName":"Oslo"}`, asLines).is(wrote(2))
	c.post(toT, `[{"id":2}, {"id":3,"city_name":null}]`, asJSON).is(wrote(2))
	c.post(toT, gzipped("id,City Name\n4,Rome\n"), asCSV, "Content-Encoding: gzip").is(wrote(1))
	c.post(toT+"?delimiter=tab&header=false", "5\tK\xf6ln", asCSV+"; charset=ISO-8859-1").is(wrote(1))
	c.post(toT, "", asLines).has(200, `"rows":0`)
	const all = `[[1,"Oslo"],[2,"none"],[3,null],[4,"Rome"],[5,"Köln"]]`
	c.expectRows("TABLE t ORDER BY id", all)
	for _, f := range formats[1:] {
		a := c.post("/v1/sql?format="+f.name, "TABLE t", asText)
		c.sql("TRUNCATE t")
		c.post(toT, a.body, "Content-Type: "+a.header.Get("Content-Type")).is(wrote(5))
		c.expectRows("TABLE t ORDER BY id", all)
	}
	c.post(toT, "id=1", "Content-Type: application/x-www-form-urlencoded").fails(415, sqlerr.FeatureNotSupported)
	packer := must(zstd.NewWriter(nil))
	defer packer.Close()
	packed := string(packer.EncodeAll([]byte(`{"id":6}`), nil))
	c.post(toT, packed, asLines, "Content-Encoding: zstd").is(wrote(1))
	c.post(toT, packed[:len(packed)-1], asLines, "Content-Encoding: zstd").fails(400, sqlerr.BadCopyFileFormat)
	c.post(toT, gzipped("id\n7\n")[:20], asCSV, "Content-Encoding: gzip").fails(400, sqlerr.BadCopyFileFormat, "cut short")
}

func TestNoRowIsGuessedAway(t *testing.T) {
	c := start(t)
	c.sql("CREATE TABLE t (name text, n int)")
	c.post(toT, "name,n\n(unit),\n# a;b,1\nb,2\nc,3\nd,4\nTotal,10\n", asCSV).is(wrote(6))
	c.post(toT, "a,1\nb,2\n", asCSV).fails(400, sqlerr.UndefinedColumn, "header=false")
	for _, body := range []string{"name;n\na;1\n", "name\tn\na\t1\n", `"name";"n"` + "\n"} {
		c.post("/v1/tables/u/rows?create=true", body, asCSV).fails(400, sqlerr.BadCopyFileFormat)
	}
	c.post("/v1/tables/u/rows?create=true", "\"name;n\"\na;1\n", asCSV).has(200, `"rows":1`)
}

func TestEmptyValuesAreRowsToo(t *testing.T) {
	for _, test := range []struct{ columns, parameters, body, want string }{
		{"a text, b text", "", "a,b\n,\n\n\"\",\"\"\nx,\n", `[[null,null],["",""],["x",null]]`},
		{"a text, b text", "", `"a","b"` + "\n" + `"","x"`, `[["","x"]]`},
		{"a text, b int", "?header=false", ",\nx,1\n", `[[null,null],["x",1]]`},
		{"a text", "", "a\n\"\"\n\nx\n", `[[""],[null],["x"]]`},
		{"a text PRIMARY KEY, b int", "", "a,b\n\"\",\n,\n", `[["",null]]`},
		{"a int PRIMARY KEY, b text", "", "a,b\n1,x\n,\n\"\",\"\"\n", `[[1,"x"]]`},
	} {
		c := start(t)
		c.sql("CREATE TABLE t (" + test.columns + ")")
		c.post(toT+test.parameters, test.body, asCSV).has(200)
		c.expectRows("TABLE t", test.want)
	}
}

func TestAnEventThatHoldsAListIsOneRow(t *testing.T) {
	c := start(t)
	c.sql("CREATE TABLE t (id int, items jsonb)")
	c.post(toT, `{"id":1,"items":[{"id":2},{"id":3}]}`, asJSON).is(wrote(1))
}

func TestBadRowsAndNewFields(t *testing.T) {
	c := start(t)
	const mixed = `{"id":1,"rev":5}` + "\n" + `{"id":"two"}`
	c.post(toT, mixed, asLines).fails(404, sqlerr.UndefinedTable)
	c.post(toT+"?create=true&key=id&with=version_column%3Drev", `{"id":0,"rev":1}`, asLines).has(200, `"definition":"CREATE TABLE t`)
	c.post(toT, mixed, asLines).fails(400, sqlerr.InvalidTextRepresentation, `"where":"request body, line 2, column id"`)
	c.expectRows("SELECT id FROM t", "[[0]]")
	c.post(toT+"?on_error=ignore", mixed, asLines).has(200, `{"rows":1,"stale":0,"rejected":1,"rejects_query":"SELECT`)
	c.expectRows("SELECT source, line FROM millrace.rejects", `[["request body",2]]`)
	c.post(toT, `{"id":1,"rev":4}`, asLines).is(`{"rows":1,"stale":1,"rejected":0}`)
	c.post(toT, `{"id":3,"note":"x"}`, asLines).fails(400, sqlerr.UndefinedColumn, "use the parameter evolve.")
	c.post(toT+"?evolve=true", `{"id":3,"note":"x"}`, asLines).has(200, "ADD COLUMN note text")
	c.expectRows("TABLE t ORDER BY id", `[[0,1,null],[1,5,null],[3,null,"x"]]`)
}

func TestPartialWrites(t *testing.T) {
	for _, shards := range []int{1, 4} {
		c := startIn(t, t.TempDir(), engine.Options{Shards: shards})
		c.sql(`CREATE TABLE t (id int PRIMARY KEY, rider text, dock text DEFAULT 'new', n int CHECK (n > 0));
			INSERT INTO t VALUES (1, 'a', 'north', 1), (2, 'b', 'south', 2); CREATE TABLE u (n int)`)
		const path, body = toT + "?partial=true", `{"id":1,"rider":null} {"id":3,"n":3} {"id":2,"n":0} {"n":1} {"id":3,"rider":"c"}`
		c.post(path, body, asJSON).fails(400, sqlerr.CheckViolation)
		for range 2 {
			c.post(path+"&on_error=ignore", body, asJSON, "Idempotency-Key: k").has(200, `{"rows":3,"stale":0,"rejected":2`)
		}
		c.post(toT+"?on_error=ignore", body, asJSON, "Idempotency-Key: k").fails(422, sqlerr.UniqueViolation)
		c.post(path+"&evolve=true", "id,dock,note\n2,east,x\n", asCSV).has(200, "ADD COLUMN")
		c.post(path, "", asJSON).has(200, `"rows":0`)
		c.post(path, "id\n"+strings.Repeat("9\n", 450000), asCSV).fails(413, sqlerr.ProgramLimitExceeded)
		c.expectRows("TABLE t ORDER BY id", `[[1,null,"north",1,null],[2,"b","east",2,"x"],[3,"c","new",3,null]]`)
		c.expectRows("SELECT count(*) FROM millrace.rejects", "[[2]]")
		c.post("/v1/tables/u/rows?partial=true", `{"n":1}`, asJSON).fails(400, sqlerr.FeatureNotSupported, "no primary key")
	}
}

func TestAPartialWriteThatADefaultFailsSaysSo(t *testing.T) {
	c := start(t)
	c.sql(`CREATE TABLE t (id int PRIMARY KEY, n int DEFAULT 0 CHECK (n > 0), d int DEFAULT 0, q int GENERATED ALWAYS AS (6 / d) STORED);
		INSERT INTO t VALUES (1, 1, 1)`)
	const path, hint = toT + "?partial=true", "checked with its default"
	c.post(path, `{"id":1,"d":2}`, asJSON).fails(400, sqlerr.CheckViolation, hint)
	c.post(path, `{"id":1,"n":2}`, asJSON).fails(400, sqlerr.DivisionByZero, hint)
	if a := c.post(path, `{"id":1,"n":0,"d":2}`, asJSON).fails(400, sqlerr.CheckViolation); strings.Contains(a.body, hint) {
		t.Errorf("no column was absent, but got %s", a.body)
	}
}

func TestOnlyALargeBodyNeedsATemporaryFile(t *testing.T) {
	c := start(t)
	c.sql("CREATE TABLE t (n int)")
	large := "n\n" + strings.Repeat("1234567\n", 150000)
	c.post(toT, large, asCSV).is(wrote(150000))
	t.Setenv("TMPDIR", t.TempDir()+"/missing")
	c.post(toT, gzipped("n\n1\n"), asCSV, "Content-Encoding: gzip").is(wrote(1))
	c.post(toT, large, asCSV).fails(500, sqlerr.IOError, "TMPDIR")
}

func TestABodyThatUnpacksWithoutEndIsRefused(t *testing.T) {
	c := start(t)
	c.sql("CREATE TABLE t (n int)")
	bomb := gzipped(`{"n":1}`) + strings.Repeat(gzipped(strings.Repeat(strings.Repeat(" ", 1016)+"\n{\"n\":1}", 1<<10)), 2<<10)
	c.post(toT+"?max_expansion=1", bomb, asLines, "Content-Encoding: gzip").fails(413, sqlerr.ProgramLimitExceeded, "unpacks to more")
	c.expectRows("SELECT count(*) FROM t", "[[0]]")
}

func TestARetryIsHarmless(t *testing.T) {
	for _, shards := range []int{1, 4} {
		dir, opts := t.TempDir(), engine.Options{Shards: shards}
		c := startIn(t, dir, opts)
		c.sql("CREATE TABLE t (n int); CREATE TABLE u (n int)")
		const path, body, key = toT + "?on_error=ignore", "n\n1\n2\nthree\n", "Idempotency-Key: a b"
		c.post(toT, body, asCSV, key).fails(400, sqlerr.InvalidTextRepresentation) // which does not use up the key

		answers := make([]answer, 8)
		var twins sync.WaitGroup
		for i := range answers {
			twins.Go(func() { answers[i] = c.post(path, body, asCSV, key) })
		}
		twins.Wait()
		for _, script := range []string{"SELECT 1", "CHECKPOINT"} {
			c.sql(script)
			c.stop()
			c.db.Crash()
			c = startIn(t, dir, opts)
			answers = append(answers, c.post(path, body, asCSV, key))
		}
		firsts := 0
		for _, a := range answers {
			if a.has(200, answers[0].body, `"rows":2`).header.Get("Idempotent-Replayed") == "" {
				firsts++
			}
		}
		if firsts != 1 {
			t.Errorf("%d answers claim to be the first", firsts)
		}
		c.post(path, body+"4\n", asCSV, key).fails(422, sqlerr.UniqueViolation)
		c.post(toT, body, asCSV, key).fails(422, sqlerr.UniqueViolation)
		c.post("/v1/tables/u/rows?on_error=ignore", body, asCSV, key).fails(422, sqlerr.UniqueViolation)
		c.post(path, body, asCSV, key+strings.Repeat("x", 255)).fails(400, sqlerr.InvalidParameterValue)
		c.expectRows("SELECT sum(n), (SELECT count(*) FROM millrace.rejects) FROM t", "[[3,1]]")

		for range 2 {
			c.post("/v1/tables/v/rows?create=true", "n\n1\n", asCSV, "Idempotency-Key: new table").has(200, `"rows":1`)
		}
		c.expectRows("TABLE v", "[[1]]")
	}
}

func TestAFingerprintStandsForTheBody(t *testing.T) {
	c := start(t)
	c.sql("CREATE TABLE t (n int)")
	const key, two = "Idempotency-Key: k", "Idempotency-Fingerprint: two rows"
	c.post(toT, "n\n1\n2\n", asCSV, two).fails(400, sqlerr.InvalidParameterValue)
	c.post(toT, "n\n1\n2\n", asCSV, key, two).is(wrote(2))
	c.post(toT, "n\n2\n1\n", asCSV, key, two).is(wrote(2))
	c.post(toT, "n\n1\n2\n", asCSV, key).fails(422, sqlerr.UniqueViolation)
	c.post(toT, "n\n1\n2\n", asCSV, key, two+" more").fails(422, sqlerr.UniqueViolation)
	c.post(toT+"?on_error=ignore", "n\n1\n2\n", asCSV, key, two).fails(422, sqlerr.UniqueViolation)
	c.expectRows("SELECT count(*) FROM t", "[[2]]")
}

func TestAnIdempotencyKeyIsNeverIgnored(t *testing.T) {
	start(t).post("/v1/sql", "CREATE TABLE t (n int)", "Idempotency-Key: k").fails(400, sqlerr.FeatureNotSupported)
}

// A stalledDisk makes no segment until flowing is closed.
type stalledDisk struct {
	vfs.FS
	flowing chan struct{}
}

func (d stalledDisk) Create(path string) (vfs.File, error) {
	if strings.Contains(path, ".seg") {
		<-d.flowing
	}
	return d.FS.Create(path)
}

func TestBackPressureComesBeforeTheBody(t *testing.T) {
	disk := stalledDisk{faultfs.New(1), make(chan struct{})}
	c := startIn(t, "/db", engine.Options{FS: disk, FlushBytes: 4000})
	flow := sync.OnceFunc(func() { close(disk.flowing) })
	defer flow()
	c.sql("CREATE TABLE t (n int PRIMARY KEY)")
	written := 0
	for ; c.post(toT, fmt.Sprint("n\n", written), asCSV).status == http.StatusOK; written++ {
		if written > 2000 {
			t.Fatal("no write is refused")
		}
	}
	const key = "Idempotency-Key: k"
	for _, a := range []answer{
		c.answerOn(c.raw("POST "+toT, asCSV, "Expect: 100-continue", "Content-Length: 4")),
		c.post(toT, "n\n-1\n", asCSV, key), c.do(http.MethodDelete, "/v1/tables/t/row?key=0", ""),
	} {
		if wait := a.fails(429, sqlerr.InsufficientResources).header.Get("Retry-After"); wait == "" || wait == "0" {
			t.Errorf("Retry-After is %q", wait)
		}
	}
	c.post("/v1/sql?statement_timeout=20ms", "INSERT INTO t VALUES (-2)").fails(504, sqlerr.QueryCanceled)
	c.get("/v1/ready").has(200)
	c.expectRows("SELECT count(*), min(n) FROM t", fmt.Sprintf("[[%d,0]]", written))
	flow()
	c.sql("CHECKPOINT")
	c.post(toT, "n\n-1\n", asCSV, key).is(wrote(1))
}

func TestADeleteWithAVersion(t *testing.T) {
	c := startIn(t, t.TempDir(), engine.Options{Shards: 2})
	c.sql("CREATE TABLE t (rev int, id int PRIMARY KEY) WITH (version_column = 'rev'); CREATE TABLE u (id int PRIMARY KEY)")
	remove := func(path string) answer { return c.do(http.MethodDelete, "/v1/tables/"+path, "") }
	c.post(toT, `{"id":1,"rev":5}`, asJSON).is(wrote(1))
	remove("t/row?key=1&version=4").is(`{"deleted":false,"stale":true}`)
	remove("t/row?key=1&version=6").is(`{"deleted":true}`)
	remove("t/row?key=1&version=6").is(`{"deleted":false}`)
	c.post(toT, `{"id":1,"rev":5}`, asJSON).is(`{"rows":1,"stale":1,"rejected":0}`)
	c.post(toT, `{"id":1,"rev":7}`, asJSON).is(wrote(1))
	remove("t/row?key=1").is(`{"deleted":true}`)
	remove("t/row?key=1&version=").fails(400, sqlerr.InvalidTextRepresentation, "version column rev")
	remove("u/row?key=1&version=1").fails(400, sqlerr.InvalidParameterValue, "no version_column")
}

func TestRowsByKey(t *testing.T) {
	c := startIn(t, t.TempDir(), engine.Options{Shards: 2})
	const name = `"My; Schema"."a/b?"" --.c"`
	c.sql(`CREATE SCHEMA "My; Schema"; CREATE TABLE ` + name + ` (n int, day date, tag text, PRIMARY KEY (tag, day)); CREATE TABLE t (n int)`)
	table := "/v1/tables/" + url.PathEscape(name)
	for i, tag := range []string{"", "..", "a/b&c=d e+%", "' OR true --", "日本\n"} {
		row := fmt.Sprintf(`{"n":%d,"day":"2024-03-01","tag":%q}`, i, tag)
		c.post(table+"/rows", row, asJSON).is(wrote(1))
		if i%2 == 1 {
			c.sql("CHECKPOINT")
		}
		at := table + "/row?" + url.Values{"key": {tag, "2024-03-01"}}.Encode()
		c.get(at).is(row)
		c.do(http.MethodDelete, at, "").is(`{"deleted":true}`)
		c.do(http.MethodDelete, at, "").is(`{"deleted":false}`)
		c.get(at).fails(404, sqlerr.NoData)
	}
	c.get(table+"/row?key=a").fails(400, sqlerr.InvalidParameterValue, "(tag, day)")
	c.get(table+"/row?key=a&key=b").fails(400, sqlerr.InvalidDatetimeFormat, "key column day")
	c.get("/v1/tables/T/row?key=1").fails(400, sqlerr.WrongObjectType, "no primary key")
	c.get("/v1/tables/u/row?key=1").fails(404, sqlerr.UndefinedTable)
	c.do(http.MethodDelete, "/v1/tables/"+url.PathEscape("t); DROP TABLE t; --")+"/row?key=1", "").fails(400, sqlerr.SyntaxError)
	c.do(http.MethodDelete, "/v1/tables/millrace.rejects/row?key=1", "").fails(403, sqlerr.InsufficientPrivilege)
	c.expectRows("TABLE t", "[]")
}

// BenchmarkSmallRequests has 32 clients, whose work is counted too.
func BenchmarkSmallRequests(b *testing.B) {
	const row = `{"id":%d,"city":"Oslo","at":"2024-03-01T12:00:00Z","cents":1250}`
	for name, build := range map[string]func(c *client, n int64) *http.Request{
		"write": func(c *client, n int64) *http.Request {
			return c.request(http.MethodPost, toT, fmt.Sprintf(row, n), asLines)
		},
		"write once": func(c *client, n int64) *http.Request {
			return c.request(http.MethodPost, toT, fmt.Sprintf(row, n), asLines, fmt.Sprint("Idempotency-Key: ", n))
		},
		"get": func(c *client, _ int64) *http.Request { return c.request(http.MethodGet, "/v1/tables/t/row?key=0", "") },
		"sql": func(c *client, _ int64) *http.Request {
			return c.request(http.MethodPost, "/v1/sql", "SELECT count(*) FROM t")
		},
	} {
		b.Run(name, func(b *testing.B) {
			c := start(b)
			c.sql("CREATE TABLE t (id bigint PRIMARY KEY, city text, at timestamptz, cents int); INSERT INTO t VALUES (0)")
			var sent atomic.Int64
			var clients sync.WaitGroup
			b.ReportAllocs()
			b.ResetTimer()
			for range 32 {
				clients.Go(func() {
					for n := sent.Add(1); n <= int64(b.N); n = sent.Add(1) {
						response := must(c.http.Do(build(c, n))) //nolint:bodyclose // the linter cannot see through must
						body := must(io.ReadAll(response.Body))
						if response.Body.Close(); response.StatusCode != http.StatusOK {
							b.Errorf("got %s", body)
							return
						}
					}
				})
			}
			clients.Wait()
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "requests/s")
		})
	}
}
