package millrace_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"sync"
	"testing"
	"time"

	"github.com/millrace-db/millrace"
)

func TestValuesComeBack(t *testing.T) {
	t.Parallel()
	type city string
	type blob []byte
	onBoth(t, "", func(t *testing.T, db *millrace.DB) {
		instant := time.Date(1969, 12, 31, 23, 59, 58, 123456000, time.UTC)
		for _, c := range []struct {
			typ       string
			arg, want any
		}{
			{"boolean", true, true},
			{"smallint", int8(-7), int16(-7)},
			{"bigint", int64(math.MinInt64), int64(math.MinInt64)},
			{"int", uint(7), uint8(7)},
			{"int", 1e9, 1000000000},
			{"char(3)", "a", "a  "},
			{"numeric(5,2)", "1.5", "1.50"},
			{"numeric", "NaN", "NaN"},
			{"jsonb", 7, 7},
			{"jsonb", instant, `"1969-12-31T23:59:58.123456Z"`},
			{"jsonb", instant, instant},
			{"jsonb", city("Nîmes"), city("Nîmes")},
			{"jsonb", time.Second, time.Second},
			{"jsonb", [16]byte{1}, [16]byte{1}},
			{"jsonb", blob{0, 1}, blob{0, 1}},
			{"jsonb", []byte("[1]"), new([]byte("[1]"))},
			{"numeric", float32(0.1), "0.1"},
			{"float8", float32(0.1), float64(float32(0.1))},
			{"numeric", uint64(math.MaxUint64), uint64(math.MaxUint64)},
			{"bytea", []byte{}, []byte{}},
			{"text", "", ""},
			{"bytea", blob{0, 1}, blob{0, 1}},
			{"real", float32(0.1), float32(0.1)},
			{"real", float32(0.1), "0.1"},
			{"float8", math.Inf(1), math.Inf(1)},
			{"float8", 1e300, 1e300},
			{"numeric", "12345678901234567890.50", "12345678901234567890.50"},
			{"numeric", 12, 12},
			{"numeric", 0.25, 0.25},
			{"text", city("Nîmes"), city("Nîmes")},
			{"text", []byte{}, []byte{}},
			{"text", []byte(nil), []byte(nil)},
			{"timestamptz", instant.In(time.FixedZone("", -3*3600-61)), instant},
			{"timestamp", instant, instant},
			{"date", instant, instant.Truncate(24 * time.Hour)},
			{"date", "infinity", "infinity"},
			{"interval", -50 * time.Hour, -50 * time.Hour},
			{"interval", "1 day 1 second", 24*time.Hour + time.Second},
			{"uuid", [16]byte{1, 15: 2}, [16]byte{1, 15: 2}},
			{"uuid", &[16]byte{1, 15: 2}, "01000000-0000-0000-0000-000000000002"},
			{"int", nil, (*int)(nil)},
			{"int", (*int)(nil), sql.NullInt32{}},
			{"int", new(5), new(5)},
			{"text", sql.NullString{String: "a", Valid: true}, sql.Null[string]{V: "a", Valid: true}},
		} {
			got := reflect.New(reflect.TypeOf(c.want))
			err := db.QueryRow(t.Context(), "SELECT $1::"+c.typ, c.arg).Scan(got.Interface())
			if err != nil || !reflect.DeepEqual(got.Elem().Interface(), c.want) {
				t.Errorf("%#v as %s came back as %#v: %v", c.arg, c.typ, got.Elem(), err)
			}
		}
	})
}

func TestScanLosesNothingSilently(t *testing.T) {
	onBoth(t, "", func(t *testing.T, db *millrace.DB) {
		for value, dest := range map[string]any{
			"NULL::int": new(int), "300": new(int8), "-1": new(uint), "1.5": new(int), "1e300::float8": new(float32),
			"'infinity'::date": new(time.Time), "'1 month'::interval": new(time.Duration), "'200000 days'::interval": new(time.Duration),
			"'a'": new([16]byte), "1": 1, "3": (*int)(nil), "2": new(struct{}), "1, 2": new(int),
		} {
			if err := db.QueryRow(t.Context(), "SELECT "+value).Scan(dest); codeOf(err) != "42804" {
				t.Errorf("%s into %T: %v", value, dest, err)
			}
		}
	})
}

// An error would have the caller write the rows again.
func TestAScriptThatWritesMayEndInSet(t *testing.T) {
	t.Parallel()
	onBoth(t, "CREATE TABLE t (n int)", func(t *testing.T, db *millrace.DB) {
		if rows := exec(t, db, "SET TimeZone = 'Asia/Tokyo'; INSERT INTO t VALUES (1); SET TimeZone = 'UTC'"); rows != 1 {
			t.Errorf("it wrote %d rows", rows)
		}
		exec(t, db, "TRUNCATE t; SET TimeZone = 'UTC'")
	})
}

func TestErrors(t *testing.T) {
	onBoth(t, "CREATE TABLE t (id int PRIMARY KEY)", func(t *testing.T, db *millrace.DB) {
		for _, c := range []struct {
			code, sql string
			args      []any
		}{
			{"42703", "SELECT nope FROM t", nil},
			{"22012", "INSERT INTO t VALUES (1); SELECT 1 / (id - 1) FROM t", nil},
			{"22003", "INSERT INTO t VALUES ($1)", []any{1 << 40}},
			{"42804", "INSERT INTO t VALUES ($1)", []any{struct{}{}}},
			{"08P01", "INSERT INTO t VALUES ($1)", []any{1, 2}},
			{"42601", "INSERT INTO t VALUES ($1); SELECT 1", []any{1}},
			{"0A000", "BEGIN; INSERT INTO t VALUES (1)", nil},
			{"0A000", "SET timezone = 'Asia/Tokyo'", nil},
		} {
			if _, err := db.Exec(t.Context(), c.sql, c.args...); codeOf(err) != c.code {
				t.Errorf("%s: %v, want %s", c.sql, err, c.code)
			}
		}
		if err := db.QueryRow(t.Context(), "SELECT id FROM t").Scan(new(int)); !errors.Is(err, millrace.ErrNoRows) {
			t.Errorf("after only failures, a query gave %v", err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if _, err := db.Exec(ctx, "SELECT pg_sleep(1000)"); codeOf(err) != "57014" || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a timeout gave %v", err)
		}
	})
}

func TestExecCountsWrittenRows(t *testing.T) {
	onBoth(t, "CREATE TABLE t (id int PRIMARY KEY)", func(t *testing.T, db *millrace.DB) {
		if n := exec(t, db, "INSERT INTO t VALUES (1), (2), (3); SELECT * FROM t; DELETE FROM t WHERE id = 1"); n != 4 {
			t.Errorf("the script counted %d rows", n)
		}
		if n := exec(t, db, "CREATE TABLE u AS SELECT * FROM t"); n != 2 {
			t.Errorf("CREATE TABLE AS counted %d rows", n)
		}
		if n := exec(t, db, "DELETE FROM t WHERE id > $1", 0); n != 2 {
			t.Errorf("the statement counted %d rows", n)
		}
	})
}

func TestScannedValuesOutliveTheDatabase(t *testing.T) {
	t.Parallel()
	onBoth(t, "CREATE TABLE t (name text); INSERT INTO t SELECT 'name ' || n FROM generate_series(1, 20000) n", func(t *testing.T, db *millrace.DB) {
		exec(t, db, "CHECKPOINT")
		rows, err := db.Query(t.Context(), "SELECT name FROM t")
		if err != nil {
			t.Fatal(err)
		}
		if got := rows.Columns(); len(got) != 1 || got[0] != (millrace.Column{Name: "name", Type: "text"}) {
			t.Errorf("columns %v", got)
		}
		exec(t, db, "DROP TABLE t")
		names := map[string]bool{}
		for rows.Next() {
			var name string
			if err := rows.Scan(&name); err != nil {
				t.Fatal(err)
			}
			names[name] = true
		}
		if err := errors.Join(rows.Err(), db.Close()); err != nil || len(names) != 20000 || !names["name 1"] {
			t.Errorf("%d names: %v", len(names), err)
		}
		if err := rows.Scan(new(string)); err == nil {
			t.Error("closed rows were scanned")
		}
	})
}

func TestCloseEndsOpenRows(t *testing.T) {
	t.Parallel()
	onBoth(t, "CREATE TABLE t (name text); INSERT INTO t SELECT repeat('name ', 20) || n FROM generate_series(1, 200000) n", func(t *testing.T, db *millrace.DB) {
		exec(t, db, "CHECKPOINT")
		rows, err := db.Query(t.Context(), "SELECT name FROM t")
		if err != nil || !rows.Next() {
			t.Fatal(err)
		}
		if err := db.Close(); err != nil {
			t.Fatal(err)
		}
		for rows.Next() {
			if err := rows.Scan(new(string)); err != nil {
				t.Fatal(err)
			}
		}
		if _, err := db.Exec(t.Context(), "SELECT 1"); err == nil || rows.Err() == nil {
			t.Errorf("after Close, Exec gave %v and the rows %v", err, rows.Err())
		}
	})
}

func TestConcurrentUpdatesAreAllKept(t *testing.T) {
	t.Parallel()
	onBoth(t, "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0)", func(t *testing.T, db *millrace.DB) {
		var writers sync.WaitGroup
		for range 4 {
			writers.Go(func() {
				for range 20 {
					exec(t, db, "UPDATE t SET n = n + $1", 1)
					if rows := get[int](t, db, "SELECT count(*) FROM t"); rows != 1 {
						t.Errorf("%d rows", rows)
					}
				}
			})
		}
		if writers.Wait(); get[int](t, db, "SELECT n FROM t") != 80 {
			t.Error("an update was lost")
		}
	})
}

func TestOneHolderAtATime(t *testing.T) {
	dir := t.TempDir()
	db, err := millrace.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := millrace.Open(dir); codeOf(err) != "55006" {
		t.Errorf("a second Open gave %v", err)
	}
}

func TestArraysBytesAndDocuments(t *testing.T) {
	type place struct {
		City string `json:"city"`
	}
	type row struct {
		Tags  []*string
		Sizes []int32
		Raw   []byte
		Place place
		Opens time.Duration
		Code  string
		None  map[string]int
	}
	onBoth(t, "CREATE TABLE t (tags text[], sizes int[], raw bytea, place jsonb, opens time, code char(2), nothing jsonb)", func(t *testing.T, db *millrace.DB) {
		want := row{[]*string{new(`a"\,`), nil, new("NULL")}, []int32{}, []byte{0, '\\', 0xff}, place{"Oslo"}, 9*time.Hour + 1500*time.Millisecond, "no", nil}
		var got row
		err := db.QueryRow(t.Context(), "INSERT INTO t VALUES ($1, $2, $3, $4, $5, $6, $7) RETURNING *",
			want.Tags, want.Sizes, want.Raw, want.Place, want.Opens, want.Code, want.None).
			Scan(&got.Tags, &got.Sizes, &got.Raw, &got.Place, &got.Opens, &got.Code, &got.None)
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
		if text := get[string](t, db, "SELECT place FROM t"); text != `{"city": "Oslo"}` {
			t.Errorf("the document's text is %s", text)
		}
		if n := exec(t, db, "DELETE FROM t RETURNING 1"); n != 1 {
			t.Errorf("Exec counted %d rows", n)
		}
	})
}

func TestMemoryLimit(t *testing.T) {
	db, err := millrace.Open(t.TempDir(), millrace.Option{}, millrace.WithMemoryLimit(1<<20))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	_, err = db.Exec(t.Context(), "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 200000) ON CONFLICT DO NOTHING")
	if codeOf(err) != "53200" {
		t.Errorf("got %v", err)
	}
}

func TestBackendsGiveTheSameErrors(t *testing.T) {
	t.Parallel()
	const setup = "CREATE TABLE t (id int PRIMARY KEY CHECK (id > 0)); INSERT INTO t VALUES (1)"
	local, remote := open(t, setup), connect(t, serve(t).url(), setup)
	for _, c := range []struct {
		sql  string
		args []any
	}{
		{"SELECT 'é', idd FROM t", nil},
		{"SELEC 1", nil},
		{"SELECT 1 / (id - 1) FROM t", nil},
		{"SELECT $1", nil},
		{"SELECT 'a\x00'", nil},
		{"SELECT '\xff'", nil},
		{"BEGIN", nil},
		{"SET timezone = 'Asia/Tokyo'", nil},
		{"COPY t FROM STDIN", nil},
		{"copy t to stdout", nil},
		{"INSERT INTO t VALUES (0) RETURNING id", nil},
		{"", []any{1}},
		{"SELECT 1; SELECT $1", []any{1}},
		{"SELECT $1::int", []any{"one"}},
		{"SELECT $1::text", []any{"\x00"}},
		{"SELECT $1::int", []any{1, 2}},
		{"SELECT $1::int", []any{1.5, 2.5}},
		{"SELECT $1::int", []any{struct{}{}}},
		{"SELECT 1", make([]any, 1<<16)},
	} {
		for name, call := range map[string]func(*millrace.DB) error{
			"Exec":  func(db *millrace.DB) error { _, err := db.Exec(t.Context(), c.sql, c.args...); return err },
			"Query": func(db *millrace.DB) error { _, err := db.Query(t.Context(), c.sql, c.args...); return err },
		} {
			if want, got := allOf(call(local)), allOf(call(remote)); want == "" || got != want {
				t.Errorf("%s(%q):\nembedded: %s\nremote:   %s", name, c.sql, want, got)
			}
		}
	}
}

func allOf(err error) string {
	if e, ok := errors.AsType[*millrace.Error](err); ok {
		return fmt.Sprintln(e.Code, e.Message, e.Detail, e.Hint, e.Where, e.Offset)
	}
	return ""
}

func TestNothingOutlivesACall(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "a.csv")
	must(t, os.WriteFile(file, []byte("a\n1\n"), 0o600))
	test := func(t *testing.T, db *millrace.DB) {
		exec(t, db, "CALL millrace.create_snapshot('old'); CREATE TABLE later (a int); CREATE VIEW tokyo AS SELECT set_config('timezone', 'Asia/Tokyo', false)")
		exec(t, db, "SELECT SET_CONFIG('millrace.snapshot', $1, false)", "old")
		exec(t, db, "SELECT * FROM later")
		exec(t, db, "COPY pg_temp.loaded FROM '"+file+"' (create)")
		_, err := db.Exec(t.Context(), "SELECT * FROM loaded")
		wantCode(t, err, "42P01")
		for _, script := range []string{
			"SELECT * FROM tokyo", "SET TIME ZONE 'Asia/Tokyo'; SELECT 1", "CREATE TEMP TABLE x AS SELECT 1", "PREPARE p AS SELECT 1",
			"CREATE TEMP TABLE x (a int); SELECT 1 / 0", "BEGIN; SELECT 1",
		} {
			_, first := db.Exec(t.Context(), script)
			if _, second := db.Exec(t.Context(), script); allOf(first) != allOf(second) {
				t.Errorf("%s gave %v, and then %v", script, first, second)
			}
			if zone := get[string](t, db, "SHOW timezone"); zone != "UTC" {
				t.Errorf("after %s the zone is %s", script, zone)
			}
		}
	}
	test(t, open(t, ""))
	test(t, connect(t, serve(t).url()+"?pool_max_conns=1", ""))
}

func TestCloseCancelsRunningStatements(t *testing.T) {
	onBoth(t, "", func(t *testing.T, db *millrace.DB) {
		time.AfterFunc(10*time.Millisecond, func() { db.Close() })
		_, err := db.Exec(t.Context(), "SELECT pg_sleep(1000)")
		wantCode(t, err, "57P01")
	})
}

func TestCancelEndsOpenRows(t *testing.T) {
	onBoth(t, "", func(t *testing.T, db *millrace.DB) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		rows, err := db.Query(ctx, "SELECT generate_series(1, 1000000000000)")
		must(t, err)
		for rows.Next() {
			cancel()
		}
		if wantCode(t, rows.Err(), "57014"); !errors.Is(rows.Err(), context.Canceled) || get[int](t, db, "SELECT 1") != 1 {
			t.Errorf("the rows ended with %v", rows.Err())
		}
	})
}
