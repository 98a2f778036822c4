package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/table"
	"github.com/millrace-db/millrace/internal/vector"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

// runOf reads messages such as "1 _ null; -2 7": integers, absent values and NULLs, and with a minus a delete.
// A question mark is a value that the source withholds.
func runOf(def *catalog.Table, messages string) streamRun {
	lines := strings.Split(messages, "; ")
	blank := func() vector.Bitmap { return vector.Bitmap(nil).Cleared(len(lines)) }
	m := table.Mutations{Rows: vector.NewBatch(catalog.Types(def.Columns)), Deletes: blank()}
	var kept []vector.Bitmap
	for range def.Columns {
		m.Absent, kept = append(m.Absent, blank()), append(kept, blank())
	}
	run := streamRun{to: int64(len(lines)) + 1, rows: m, kept: kept, raw: func(row int) []byte { return []byte(lines[row]) }}
	for row, line := range lines {
		line, deletes := strings.CutPrefix(line, "-")
		if run.offsets = append(run.offsets, int64(row)); deletes {
			m.Deletes.Set(row)
		}
		fields, values := strings.Fields(line), make([]any, len(def.Columns))
		for c := range values {
			if c >= len(fields) || fields[c] == "_" {
				m.Absent[c].Set(row)
			} else if fields[c] == "?" {
				m.Absent[c].Set(row)
				kept[c].Set(row)
			} else if x, err := strconv.Atoi(fields[c]); err == nil {
				values[c] = x
			}
		}
		m.Rows.PushRow(values...)
	}
	return run
}

func TestStreamsKeepTheRules(t *testing.T) {
	const bySeq = " WITH (version_column = 'ver')"
	for _, c := range []struct {
		table    string
		partial  bool
		messages string
		want     string // the rows, then applied/stale/rejected/markers; or a SQLSTATE
	}{
		{"(id int PRIMARY KEY, a int, b int)", true, "3 17 1; 3 null; 4 _ 2", "3,,1 4,,2 3/0/0/1"},
		{"(id int PRIMARY KEY, ver int, a int, b int)" + bySeq, true, "1 10 12; 1 30 _ 5; 1 20 15", "1,30,12,5 2/1/0/1"},
		{"(id int PRIMARY KEY, a int DEFAULT 7, b int)", true, "1 1 1; -1; 1 _ 2; 2 3; 2 _ 4", "1,7,2 2,3,4 5/0/0/1"},
		{"(id int PRIMARY KEY, a int DEFAULT 7, b int)", false, "2 3; 2 _ 4; 3 null", "2,7,4 3,, 3/0/0/1"},
		{"(id int PRIMARY KEY, ver int NOT NULL DEFAULT 1, a int NOT NULL)" + bySeq, false, "-1 9; 1 7 1; 2 5 1; -2; -null 3; 3 1", " 3/1/2/1"},
		{"(id int PRIMARY KEY, a int CHECK (a < 9), b int, g int GENERATED ALWAYS AS (12 / a) STORED)", true, "1 2; 1 _ 5; 1 0; 1 9; 2 4", "1,2,5,6 2,4,,3 3/0/2/1"},
		{"(id int PRIMARY KEY, a int, b int)", false, "1 1 1; 1 ?", "1,1, 2/0/0/1"},
		{"(id int PRIMARY KEY, a int, b int, CHECK (a < b))", false, "1 5 6; 1 ? 2", "1,5,6 1/0/1/1"},
		{"(a int)", false, "1; 1; -1", "1 1 2/0/1/1"},
		{"(a int)", true, "1", "0A000"},
		{"(id int PRIMARY KEY, a int NOT NULL)", true, "1 1", "0A000"},
		{"(id int PRIMARY KEY, a int, b int, CHECK (a < b))", true, "1 1 2", "0A000"},
		{"(id int PRIMARY KEY, a int, b int, g int GENERATED ALWAYS AS (a + b) STORED)", true, "1 1 2", "0A000"},
	} {
		for _, shards := range []int{1, 4} {
			if got := streamInto(t, shards, c.table, c.partial, c.messages); got != c.want {
				t.Errorf("%d shards, %s, %s: got %q, want %q", shards, c.table, c.messages, got, c.want)
			}
		}
	}
}

// streamInto commits one run to the first shard alone, as a crash might, and then to all, and then tries it again.
func streamInto(t *testing.T, shards int, columns string, partial bool, messages string) (got string) {
	ctx := context.Background()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	db, err := Open("/db", Options{FS: faultfs.New(1), Shards: shards})
	must(err)
	defer func() { must(db.Close()) }()
	s, err := db.NewSession(Client{})
	must(err)
	defer s.Close()
	must(s.Run(ctx, "CREATE TABLE t "+columns, func(*Result) error { return nil }))
	def := db.catalog().Find(catalog.DefaultSchema, "t")
	must(db.edit(ctx, catalog.Edit{Base: db.catalog().Version, Subscriptions: []*catalog.Subscription{{ID: 1, Name: "s", Target: def.ID}}}, nil))

	write := func(x *execution) error {
		return x.writeStream(1, "s", def, partial, []streamRun{runOf(def, messages)})
	}
	if shards > 1 {
		err = s.execute(ctx, opening{}, nil, func(x *execution) error {
			r, err := x.streamRecords(1, "s", def, partial, []streamRun{runOf(def, messages)})
			if err != nil {
				return err
			}
			return db.commit(ctx, r[:1])
		})
	}
	if err := cmp.Or(err, s.execute(ctx, opening{}, nil, write)); err != nil {
		return string(sqlerr.From(err).Code)
	}
	if err := s.execute(ctx, opening{}, nil, write); !errors.Is(err, shard.ErrMoved) {
		t.Errorf("a second reader got %v", err)
	}
	row := "concat(" + strings.Join(catalog.Names(def.Columns), ", ',', ") + ")"
	query := "SELECT coalesce(string_agg(r, ' ' ORDER BY r), ''), (SELECT count(*) FROM millrace.rejects) FROM (SELECT " + row + " r FROM t) x"
	v := db.snapshot()
	defer v.release()
	positions, err := v.positions(ctx, 1)
	must(err)
	at := positions[0]
	must(s.Run(ctx, query, func(r *Result) error {
		b, err := r.Next()
		if err != nil {
			return err
		}
		if stored := vector.At[int64](b.Cols[1], 0); stored != at.Rejected {
			t.Errorf("%d rejects are stored, and %d counted", stored, at.Rejected)
		}
		got = fmt.Sprintf("%s %d/%d/%d/%d", vector.At[string](b.Cols[0], 0), at.Applied, at.Stale, at.Rejected, at.Markers)
		return nil
	}))
	return got
}
