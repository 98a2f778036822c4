package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/udf"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
	"github.com/millrace-db/millrace/sketch"
)

var errNegative = errors.New("it is negative")

func same[T any](x T) (T, error) { return x, nil }

// half fails below 0, and panics at 13.
var half = udf.NewScalar("half", func(n int64) (int64, error) {
	if n < 0 {
		return 0, errNegative
	}
	return n/2 + 0/(n-13), nil
})

// total is sum, with a flat state.
var total = udf.NewAggregate("total", udf.Steps[int64, int64, int64]{
	Add:    func(s *int64, n int64) error { *s += n + 0/(n-13); return nil },
	Merge:  func(s, other *int64) error { *s += *other; return nil },
	Result: func(s *int64) (int64, error) { return *s, nil },
})

// members is array_agg(DISTINCT ...). Its merge takes the other state apart, as it may.
var members = udf.NewAggregate("members", udf.Steps[map[string]bool, string, []string]{
	Init:   func() *map[string]bool { return &map[string]bool{} },
	Add:    func(s *map[string]bool, word string) error { (*s)[word] = true; return nil },
	Merge:  func(s, other *map[string]bool) error { maps.Copy(*s, *other); clear(*other); return nil },
	Result: func(s *map[string]bool) ([]string, error) { return slices.Sorted(maps.Keys(*s)), nil },
})

type crowd struct {
	Seen  sketch.Distinct
	Nulls int64
}

// kinds counts distinct words, and each NULL as one more.
var kinds = udf.NewAggregate("kinds", udf.Steps[crowd, *string, int64]{
	Add: func(s *crowd, word *string) error {
		if word == nil {
			s.Nulls++
		} else {
			s.Seen.Add(*word)
		}
		return nil
	},
	Merge:  func(s, other *crowd) error { s.Seen.Merge(&other.Seen); s.Nulls += other.Nulls; return nil },
	Result: func(s *crowd) (int64, error) { return s.Seen.Estimate() + s.Nulls, nil },
})

var customs = []udf.Function{half, total, members, kinds}

func connectWith(t *testing.T, opts engine.Options, functions ...udf.Function) *client {
	opts.FS, opts.Functions = faultfs.New(1), functions
	return connect(t, open(t, "/db", opts))
}

func (c *client) wantError(script string, code sqlerr.Code, phrase string) error {
	c.tb.Helper()
	_, err := c.run(context.Background(), script)
	if !sqlerr.Is(err, code) || !strings.Contains(err.Error()+" "+sqlerr.From(err).Detail, phrase) {
		c.tb.Fatalf("%s\ngot %v, want %s with %q", script, err, code, phrase)
	}
	return err
}

func TestCustomFunctionsTakeAndGiveEachType(t *testing.T) {
	type pair struct {
		Word  string
		Times *int32
	}
	c := connectWith(t, engine.Options{SerializePlans: true},
		udf.NewScalar("same", same[bool]), udf.NewScalar("same", same[int16]), udf.NewScalar("same", same[int32]),
		udf.NewScalar("same", same[int]), udf.NewScalar("same", same[float32]), udf.NewScalar("same", same[float64]),
		udf.NewScalar("same", same[*string]), udf.NewScalar("same", same[[]byte]), udf.NewScalar("same", same[[16]byte]),
		udf.NewScalar("same", same[time.Time]), udf.NewScalar("same", same[time.Duration]), udf.NewScalar("same", same[json.RawMessage]),
		udf.NewScalar("same", same[[]*string]), udf.NewScalar("same", same[[]int64]),
		udf.NewScalar("as_text", func(b []byte) (string, error) { return string(b), nil }),
		udf.NewScalar("as_json", func(s string) (json.RawMessage, error) { return []byte(s), nil }),
		udf.NewScalar("in_year", func(year int) (time.Time, error) { return time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC), nil }),
		udf.NewScalar("uuid_byte", func(id [16]byte) (int, error) { return int(id[1]), nil }),
		udf.NewScalar("echo", func(p pair) (string, error) {
			if p.Times == nil {
				return "none", nil
			}
			return strings.Repeat(p.Word, int(*p.Times)), nil
		}))
	for typeName, text := range map[string]string{
		"boolean": "t", "smallint": "-32768", "integer": "7", "bigint": "9223372036854775807", "real": "0.1", "double precision": "NaN",
		"text": "żółw", "bytea": `\x00ff`, "uuid": "00010203-0405-0607-0809-0a0b0c0d0e0f", "interval": "-25:00:00.000001",
		"timestamp with time zone": "0001-01-01 00:00:00.000001+00", "jsonb": `{"a": [1.50, null]}`, "text[]": "{a,NULL}", "bigint[]": "{}",
	} {
		c.play(fmt.Sprintf("SELECT same(x), pg_typeof(same(x)) FROM (VALUES ('%s'::%s), (NULL)) v(x) => %[1]s|%[2]s; NULL|%[2]s", text, typeName))
	}
	c.play(`
		SELECT echo(w, n) FROM (VALUES ('ab', 2), ('c', NULL), (NULL, 1)) v(w, n) => abab; none; NULL
		SELECT same(1.5), public.same('x'), same(interval '1 month'), uuid_byte('00070000-0000-0000-0000-000000000000') => 1.5|x|720:00:00|7
		PREPARE p AS SELECT echo($1, $2); EXECUTE p('x', 3) => xxx
		SELECT * FROM echo('y', 2) => yy
		SELECT echo('y', 2) OVER () => 42809
		SELECT pg_catalog.same(1) => 42883
		CREATE TABLE t (n int DEFAULT same(1)) => 0A000
		CREATE TABLE t (n int CHECK (same(n) > 0)) => 0A000
		CREATE TABLE t (n int, m int GENERATED ALWAYS AS (same(n)) STORED) => 0A000`)
	for sql, phrase := range map[string]string{
		"same(timestamptz 'infinity')":   "function same failed: argument 1: a time.Time cannot be infinite",
		"same(interval '300 years')":     "too long for a time.Duration",
		"same(ARRAY[1, NULL]::bigint[])": "the array has a NULL",
		`as_text('\xff')`:                "function as_text failed: its result: invalid byte sequence",
		"as_json('{')":                   "function as_json failed: its result: invalid input",
		"in_year(300000)":                "timestamp out of range",
	} {
		_ = c.wantError("SELECT "+sql, sqlerr.ExternalRoutineException, phrase)
	}
	_ = c.wantError("SELECT echo(1)", sqlerr.UndefinedFunction, "There is function echo(text, integer) returns text.")
}

func TestCustomAggregatesAgreeWithBuiltInOnes(t *testing.T) {
	t.Parallel()
	const custom = "total(half(n)) %[1]s, members(w) %[1]s, kinds(w) %[1]s"
	const builtIn = `sum(n / 2), array_agg(DISTINCT w) FILTER (WHERE w IS NOT NULL), nullif(count(DISTINCT w) + count(*) - count(w), 0)`
	for name, opts := range layouts {
		t.Run(name, func(t *testing.T) {
			opts.SerializePlans = true
			c, random := connectWith(t, opts, customs...), rand.New(rand.NewPCG(1, 2))
			agree := func(a, b string) {
				t.Helper()
				c.play(a)
				c.play(b + " => " + c.answer(a))
			}
			plain := fmt.Sprintf(custom, "")
			c.play(`CREATE TABLE t (id int PRIMARY KEY, g int, n int, w text)
				CREATE MATERIALIZED VIEW r AS SELECT g, ` + plain + ` FROM t GROUP BY 1
				CREATE VIEW v AS SELECT g, ` + plain + ` FROM t GROUP BY 1
				SELECT ` + plain + ` FROM t => NULL|NULL|NULL`)
			for range 8 {
				c.play(fmt.Sprintf(`INSERT INTO t SELECT i, i * %d %% 5, nullif(i * %d %% 12, 3), nullif(i * %d %% 9, 0) FROM generate_series(%d, 60, 2) i
					DELETE FROM t WHERE id %% 7 = %d
					%s`, random.IntN(5), random.IntN(12), random.IntN(9), random.IntN(60), random.IntN(20), []string{"SELECT", "VACUUM"}[random.IntN(2)]))
				for _, from := range []string{"r", "v"} {
					agree("SELECT g, "+builtIn+" FROM t GROUP BY 1 ORDER BY 1", "TABLE "+from+" ORDER BY 1")
				}
			}
			agree("SELECT g, "+builtIn+" FROM t GROUP BY ROLLUP (g) ORDER BY 1", "SELECT g, "+plain+" FROM t GROUP BY ROLLUP (g) ORDER BY 1")
			agree("SELECT sum(DISTINCT n), sum(n) FILTER (WHERE g = 1), sum(n) FROM t", "SELECT total(DISTINCT n), total(n) FILTER (WHERE g = 1), total(n ORDER BY w) FROM t")
			for _, frame := range [][2]int{{-3, 2}, {-100, 0}, {2, 3}} {
				agree(fmt.Sprintf("SELECT s.* FROM t a, LATERAL (SELECT %s FROM t WHERE g = a.g AND id - a.id BETWEEN %d AND %d) s ORDER BY id", builtIn, frame[0], frame[1]),
					fmt.Sprintf("SELECT %s FROM t WINDOW f AS (PARTITION BY g ORDER BY id RANGE BETWEEN %s AND %d FOLLOWING) ORDER BY id", fmt.Sprintf(custom, "OVER f"),
						map[bool]string{true: fmt.Sprint(-frame[0], " PRECEDING"), false: fmt.Sprint(frame[0], " FOLLOWING")}[frame[0] < 0], frame[1]))
			}
		})
	}
}

func TestCustomStatesSpill(t *testing.T) {
	t.Parallel()
	c := connect(t, open(t, t.TempDir(), engine.Options{MemoryLimit: 8 << 20, Functions: customs}))
	const query = `SELECT count(*), sum(t), sum(cardinality(m)) FROM
		(SELECT total(i + 13) t, members(md5(i::text)) m FROM generate_series(1, 100000) i GROUP BY i % 25000) s`
	c.play(strings.ReplaceAll(query, "\n", " ") + " => 25000|5001350000|100000")
	if plan := c.answer("EXPLAIN ANALYZE " + query); !strings.Contains(strings.ToLower(plan), "spill") {
		t.Errorf("nothing was spilled: %s", plan)
	}
	c.play("SELECT cardinality(members(md5(i::text))) FROM generate_series(1, 400000) i => 53200")
}

func TestFailuresInCustomCodeAreNamed(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var calls atomic.Int64
	c := connectWith(t, engine.Options{}, half, total, udf.NewScalar("stop", func(n int) (int, error) {
		cancel()
		return int(calls.Add(1)), nil
	}))
	if err := c.wantError("SELECT half(-1)", sqlerr.ExternalRoutineException, "function half failed: it is negative"); !errors.Is(err, errNegative) {
		t.Error("the function's own error is out of reach")
	}
	_ = c.wantError("SELECT half(i) FROM generate_series(1, 20) i", sqlerr.ExternalRoutineException, "function half panicked: runtime error: integer divide")
	_ = c.wantError("SELECT total(i) OVER () FROM generate_series(1, 20) i", sqlerr.ExternalRoutineException, "at functions_test.go:")
	if _, err := c.run(ctx, "SELECT sum(stop(i)) FROM generate_series(1, 5000) i"); !sqlerr.Is(err, sqlerr.QueryCanceled) || calls.Load() > 100 {
		t.Errorf("a cancelled statement made %d calls and gave %v", calls.Load(), err)
	}
	c.play(`
		CREATE TABLE t (id int PRIMARY KEY, n int)
		CREATE MATERIALIZED VIEW r AS SELECT total(n) FROM t
		INSERT INTO t VALUES (1, 5), (2, 13)
		VACUUM
		TABLE r => 38000
		UPDATE t SET n = 14 WHERE id = 2
		TABLE r => 19
		SELECT CASE WHEN id > 5 THEN half(-1) END FROM t => NULL; NULL`)
}

// A rebooter opens one directory again and again, each time after a crash.
type rebooter struct {
	*testing.T
	opts engine.Options
	db   *engine.DB
	c    *client
}

func (r *rebooter) with(functions ...udf.Function) *client {
	r.stop()
	r.opts.Functions = functions
	r.db = open(r.T, "/db", r.opts)
	r.c = connect(r.T, r.db)
	return r.c
}

func (r *rebooter) stop() {
	if r.db != nil {
		r.c.Close()
		r.db.Crash()
	}
}

func TestAMissingFunctionIsNamedAndLosesNothing(t *testing.T) {
	r := rebooter{T: t, opts: engine.Options{FS: faultfs.New(1)}}
	r.with(half, total).play(`
		CREATE TABLE t (id int PRIMARY KEY, day date, n int) WITH (time_column = 'day')
		CREATE VIEW v AS SELECT half(n) FROM t
		CREATE VIEW outer_v AS SELECT max(half) FROM v
		CREATE MATERIALIZED VIEW r AS SELECT day, total(n) FROM t GROUP BY 1
		CREATE MATERIALIZED VIEW spare AS SELECT total(n) FROM t
		INSERT INTO t VALUES (1, '2025-01-01', 2), (2, NULL, 4)
		CHECKPOINT
		INSERT INTO t VALUES (3, '2025-01-02', 8), (4, NULL, 16)`)
	c := r.with()
	_ = c.wantError("TABLE outer_v", sqlerr.UndefinedFunction, "view v: this program lacks the custom function half(bigint) returns bigint")
	_ = c.wantError("TABLE r", sqlerr.UndefinedFunction, "materialized view r: this program lacks the custom aggregate total(bigint)")
	c.play(`
		INSERT INTO t VALUES (1, '2025-01-01', 32)
		SELECT day, sum(n) FROM t GROUP BY 1 ORDER BY 1 => 2025-01-01|32; 2025-01-02|8; NULL|20
		ALTER TABLE t SET (retention = '1 day') => 42883
		DROP MATERIALIZED VIEW spare
		VACUUM`)
	other := udf.NewScalar("half", same[int32])
	_ = r.with(other).wantError("TABLE v", sqlerr.UndefinedFunction, "This program has function half(integer) returns integer.")
	r.with(half, other, total).play(`
		TABLE outer_v => 16
		SELECT max(half(n)) FROM t => 32
		TABLE r ORDER BY 1 => 2025-01-01|32; 2025-01-02|8; NULL|20`)
}

// Without the function, recovery marks the ledger dirty, and then applies a fold that was made when it was not.
func TestALoggedFoldKeepsTheMarkOfARecovery(t *testing.T) {
	r := rebooter{T: t, opts: engine.Options{FS: faultfs.New(1)}}
	c := r.with(total)
	c.play(`
		CREATE TABLE t (day date, g int, n int)
		CREATE MATERIALIZED VIEW r AS SELECT day, g, total(n) FROM t GROUP BY 1, 2
		INSERT INTO t SELECT date '2025-01-01', g, 1 FROM generate_series(1, 20) g UNION ALL SELECT NULL, 1, 1
		CHECKPOINT
		INSERT INTO t VALUES ('2025-01-01', 1, 100), (NULL, 1, 1000)`)
	for c.answer("SELECT entries FROM millrace.rollups") == "23" { // only the NULL bucket has grown enough to be folded
		time.Sleep(10 * time.Millisecond)
	}
	r.with().play("CHECKPOINT")
	r.with(total).play("SELECT sum(total) FROM r => 1121")
}

func TestRowsDoNotExpireWithoutTheirRollupsFunction(t *testing.T) {
	r := rebooter{T: t, opts: engine.Options{FS: faultfs.New(1)}}
	refused := func() {
		t.Helper()
		r.stop()
		r.opts.Functions = nil
		_, err := engine.Open("/db", r.opts)
		if text := wantCode(t, err, sqlerr.UndefinedFunction); !strings.Contains(text.Error(), "materialized view r: this program lacks the custom aggregate total") {
			t.Fatal(err)
		}
	}
	r.with(total).play(`
		CREATE TABLE t (day date, n int) WITH (time_column = 'day')
		CREATE MATERIALIZED VIEW r AS SELECT total(n) FROM t
		INSERT INTO t VALUES ('2001-01-01', 1), ('9000-01-01', 2)
		ALTER TABLE t SET (retention = '1 day')`)
	refused()
	r.with(total).play("VACUUM\n ALTER TABLE t RESET (retention)")
	refused()
	r.with(total).play("SELECT sum(n) FROM t => 2\n DELETE FROM t\n TABLE r => 1")
}

// A release may add a built-in function of any kind, under a name that a program has given to its own.
func TestACustomFunctionKeepsItsNameFromALaterBuiltInOne(t *testing.T) {
	negated := func(name string) udf.Function {
		return udf.NewScalar(name, func(n int64) (int64, error) { return -n, nil })
	}
	counting := func(name string) udf.Function {
		return udf.NewAggregate(name, udf.Steps[int64, int64, int64]{
			Add:    func(s *int64, _ int64) error { *s += 100; return nil },
			Merge:  func(s, other *int64) error { *s += *other; return nil },
			Result: func(s *int64) (int64, error) { return *s, nil },
		})
	}
	db, err := engine.OpenWithAnyNames("/db", engine.Options{FS: faultfs.New(1), SerializePlans: true},
		negated("abs"), negated("sum"), negated("ntile"), negated("unnest"), counting("sign"), counting("max"), counting("lag"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	connect(t, db).play(`
		CREATE TABLE t AS SELECT g::bigint AS n FROM generate_series(1, 2) g
		SELECT abs(n), sum(n), ntile(n), unnest(n) FROM t ORDER BY n => -1|-1|-1|-1; -2|-2|-2|-2
		SELECT * FROM unnest(3) => -3
		SELECT sign(n), max(n), lag(n) FROM t => 200|200|200
		SELECT max(n) OVER (), lag(n) OVER () FROM t => 200|200; 200|200
		CREATE MATERIALIZED VIEW r AS SELECT max(n) FROM t
		INSERT INTO t VALUES (3)
		TABLE r => 300
		SELECT pg_catalog.max(n), pg_catalog.sum(n), pg_catalog.abs(1) FROM t => 3|6|1`)
}

func TestBadFunctionsAreRefused(t *testing.T) {
	type Least struct{ Value int }
	type Most struct{ Value int }
	type bounds struct {
		Least
		*Most
	}
	type retagged struct {
		Sum   int `cbor:"Count"`
		Count int
	}
	type node struct{ Next *node }
	type stamped struct {
		time.Time
		N int
	}
	for phrase, functions := range map[string][]udf.Function{
		`"Half" cannot be registered: a name is`:  {udf.NewScalar("Half", same[int])},
		`"" cannot`:                               {{}},
		`"abs" cannot be registered: the name is`: {udf.NewScalar("abs", same[int])},
		`"coalesce" cannot`:                       {udf.NewScalar("coalesce", same[int])},
		`"select" cannot`:                         {udf.NewScalar("select", same[int])},
		`"rank" cannot`:                           {udf.NewScalar("rank", same[int])},
		"the same name and argument types":        {half, udf.NewScalar("half", same[int])},
		"both a scalar function and an aggregate": {total, udf.NewScalar("total", same[bool])},
		"argument 1: the Go type uint has no":     {udf.NewScalar("f", same[uint])},
		"the Go type [][]int has no":              {udf.NewScalar("f", same[[][]int])},
		"its result: the Go type struct":          {udf.NewScalar("f", same[struct{ X int }])},
		"its argument x is an unexported":         {udf.NewScalar("f", same[struct{ x int }])},
		"it has 0 arguments":                      {udf.NewScalar("f", same[struct{}])},
		"its Go function is nil":                  {udf.NewScalar[int, int]("f", nil)},
		"it needs add, merge and result":          {udf.NewAggregate("f", udf.Steps[int, int, int]{})},
		"field n of struct":                       {withState[[]struct{ n int }]()},
		"interface {} cannot be stored":           {withState[map[string]any]()},
		"the embedded time.Time would be":         {withState[stamped]()},
		"would be stored as \"Value\"":            {withState[bounds]()},
		"would be stored as \"Count\"":            {withState[retagged]()},
		`"sum" cannot`:                            {udf.NewScalar("sum", same[int])},
		`"unnest" cannot`:                         {udf.NewScalar("unnest", same[int])},
		"contains itself":                         {withState[node]()},
	} {
		if _, err := engine.Open("/db", engine.Options{FS: faultfs.New(1), Functions: functions}); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v, want %q in it", err, phrase)
		}
	}
}

func withState[S any]() udf.Function {
	return udf.NewAggregate("f", udf.Steps[S, int, int]{
		Add: func(*S, int) error { return nil }, Merge: func(_, _ *S) error { return nil }, Result: func(*S) (int, error) { return 0, nil },
	})
}

func BenchmarkCustomFunctions(b *testing.B) {
	c := connect(b, open(b, "/db", engine.Options{FS: faultfs.New(1), Functions: customs}))
	c.play("CREATE TABLE t AS SELECT i::int8 + 13 AS n, i % 1000 AS g FROM generate_series(1, 2000000) i")
	for _, query := range []string{"max(n / 2) FROM t", "max(half(n)) FROM t", "sum(n) FROM t GROUP BY g", "total(n) FROM t GROUP BY g"} {
		b.Run(query, func(b *testing.B) {
			for b.Loop() {
				c.play("SELECT " + query)
			}
		})
	}
}
