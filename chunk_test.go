package millrace_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/millrace-db/millrace"
	"github.com/millrace-db/millrace/split"
)

func TestChunks(t *testing.T) {
	t.Parallel()
	const setup = `CREATE TABLE t (id bigint PRIMARY KEY, "A b" text); INSERT INTO t SELECT n, n FROM generate_series(1, 20000) n`
	onBoth(t, setup, func(t *testing.T, db *millrace.DB) {
		ctx := t.Context()
		read := func(token millrace.Token, rows int) *millrace.Chunk {
			t.Helper()
			chunk, err := db.Chunk(ctx, token, rows)
			if err != nil {
				t.Fatal(err)
			}
			return chunk
		}
		refused := func(token millrace.Token, code string) {
			t.Helper()
			_, err := db.Chunk(ctx, token, 1)
			if e, ok := errors.AsType[*millrace.Error](err); !ok || e.Code != code {
				t.Errorf("%q gave %v, want %s", token, err, code)
			}
		}
		scan, err := db.StartScan(ctx, "t", millrace.ScanOptions{Columns: []string{"A b", "id"}, Filter: "id > 10", Expiry: time.Minute})
		if err == nil {
			_, err = db.Exec(ctx, "TRUNCATE t")
		}
		if err != nil {
			t.Fatal(err)
		}

		var ids []int64
		halves, _ := split.Divide(2, split.Sliced)
		for _, half := range halves {
			token := scan.For(half)
			for _, rows := range []int{1, 8192, 3, millrace.WholeSplit} {
				chunk := read(token, rows)
				for batch, err := range chunk.Batches() {
					if err != nil || batch.NumCols() != 2 || chunk.Token() != token {
						t.Fatalf("a chunk gave %v, %v, or moved on early", batch, err)
					}
					ids = append(ids, batch.Column(1).(*array.Int64).Values()...)
				}
				if token = chunk.Token(); (token == "") != (rows == millrace.WholeSplit) {
					t.Fatalf("a chunk of %d brought the token %q", rows, token)
				}
			}
		}
		if slices.Sort(ids); len(ids) != 19990 || len(slices.Compact(ids)) != 19990 || ids[0] != 11 {
			t.Fatalf("%d rows were read, from %d", len(ids), ids[0])
		}

		abandoned := read(scan, 2)
		abandoned.Next()
		if abandoned.Close(); abandoned.Token() != scan {
			t.Error("a chunk that was not read to its end moved on")
		}
		for _, damaged := range []millrace.Token{"", "')\x00", scan[1:], scan[1:].For(halves[0])} {
			refused(damaged, "22023")
		}
		if err := errors.Join(db.EndScan(ctx, scan.For(halves[1])), db.EndScan(ctx, scan)); err != nil {
			t.Fatal(err)
		}
		refused(scan, "72000")
	})
}

func TestACancelledStartLeavesNoSnapshot(t *testing.T) {
	t.Parallel()
	onBoth(t, "CREATE TABLE t (id int)", func(t *testing.T, db *millrace.DB) {
		for i := range 20 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i)*100*time.Microsecond)
			if scan, err := db.StartScan(ctx, "t", millrace.ScanOptions{}); err == nil {
				must(t, db.EndScan(t.Context(), scan))
			} else if !errors.Is(err, context.DeadlineExceeded) {
				t.Error(err)
			}
			cancel()
		}
		wantAll(t, db, "SELECT count(*) FROM millrace.snapshots", 0)
	})
}
