package millrace_test

import (
	"database/sql"
	"iter"
	"reflect"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/millrace-db/millrace"
)

func collect[T any](seq iter.Seq2[T, error]) (all []T, _ error) {
	for value, err := range seq {
		if err != nil {
			return all, err
		}
		all = append(all, value)
	}
	return all, nil
}

func wantAll[T any](t *testing.T, db *millrace.DB, sql string, want ...T) {
	t.Helper()
	if got, err := collect(millrace.All[T](query(t, db, sql))); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, %v; want %+v", sql, got, err, want)
	}
}

func errorOfAll[T any](t *testing.T, db *millrace.DB, sql string) error {
	_, err := collect(millrace.All[T](query(t, db, sql)))
	return err
}

func TestFieldsMatchColumns(t *testing.T) {
	type stamps struct{ PlacedAt time.Time }
	type Left struct{ Out int }
	type order struct {
		stamps
		Left       `db:"-"`
		OrderID    int
		User       *string
		HTTPStatus int
		Total      int `db:"cents"`
		Cents      int `db:"Other name"`
		hidden     int
	}
	onBoth(t, "", func(t *testing.T, db *millrace.DB) {
		wantAll(t, db, `SELECT n AS cents, 4 AS "Other name", 0 AS spare, 200 AS http_status, nullif(n, 2)::text AS user_,
			n AS order_id, timestamptz 'epoch' AS placed_at FROM generate_series(1, 2) n`,
			order{stamps{time.Unix(0, 0).UTC()}, Left{}, 1, new("1"), 200, 1, 4, 0},
			order{stamps{time.Unix(0, 0).UTC()}, Left{}, 2, nil, 200, 2, 4, 0})
		wantAll(t, db, "VALUES (1), (NULL)", sql.Null[int]{V: 1, Valid: true}, sql.Null[int]{})
		wantAll(t, db, "SELECT date 'epoch'", time.Unix(0, 0).UTC())
		wantAll(t, db, "VALUES (ARRAY[1]), (ARRAY[2])", []int{1}, []int{2})

		wantCode(t, errorOfAll[order](t, db, "SELECT 1 AS order_id WHERE false"), "42703")
		wantCode(t, errorOfAll[struct{ N int }](t, db, "SELECT NULL::int AS n"), "42804")
		wantCode(t, errorOfAll[struct{}](t, db, "SELECT 1"), "42804")
		wantCode(t, errorOfAll[int](t, db, "SELECT 1, 2"), "42804")
		wantCode(t, errorOfAll[struct {
			A, B int `db:"n"`
		}](t, db, "SELECT 1 AS n"), "42702")
	})
}

func TestIteratorsEndWithALateError(t *testing.T) {
	const sql = "SELECT 1 / (50000 - n) FROM generate_series(1, 50000) n"
	onBoth(t, "", func(t *testing.T, db *millrace.DB) {
		wantCode(t, errorOfAll[int](t, db, sql), "22012")
		_, err := collect(query(t, db, sql).Batches())
		wantCode(t, err, "22012")
	})
}

func TestBreakClosesTheRows(t *testing.T) {
	const sql = "SELECT generate_series(1, 1000000000000)"
	onBoth(t, "", func(t *testing.T, db *millrace.DB) {
		typed, batched := query(t, db, sql), query(t, db, sql)
		for range millrace.All[int](typed) {
			break
		}
		for range batched.Batches() {
			break
		}
		if typed.Next() || batched.Next() || typed.Err() != nil || batched.Err() != nil {
			t.Errorf("the rows are open, or failed: %v, %v", typed.Err(), batched.Err())
		}
	})
}

func TestBatchesHoldEveryRowOnce(t *testing.T) {
	t.Parallel()
	const setup = "CREATE TABLE t AS SELECT n::bigint, nullif(n % 3, 0)::text AS third FROM generate_series(1, 30000) n"
	onBoth(t, setup, func(t *testing.T, db *millrace.DB) {
		exec(t, db, "CHECKPOINT")
		empty, err := collect(query(t, db, "SELECT * FROM t WHERE n < 0").Batches())
		if err != nil || len(empty) != 1 || empty[0].NumRows() != 0 || empty[0].ColumnName(1) != "third" {
			t.Errorf("no rows gave %v, %v", empty, err)
		}
		rows := query(t, db, "SELECT * FROM t ORDER BY n")
		rows.Next()
		batches, err := collect(rows.Batches())
		must(t, err)
		must(t, db.Close())
		want := int64(2)
		for _, batch := range batches {
			for i, n := range batch.Column(0).(*array.Int64).Int64Values() {
				if third := batch.Column(1).ValueStr(i); n != want || third != []string{array.NullValueStr, "1", "2"}[n%3] {
					t.Fatalf("row %d is %d, %s", want, n, third)
				}
				want++
			}
		}
		if want != 30001 {
			t.Errorf("the batches end before row %d", want)
		}
	})
}

func TestBackendsGiveTheSameBatches(t *testing.T) {
	const sql = `SELECT b, 1::int2, 2, 3::int8, 0.1::real, 0.1::float8, 1.50, 1.5::numeric(9,2), 'é', 'v'::varchar(3), 'c'::char(2),
		'\x00ff'::bytea, date 'infinity', time '12:00', timestamp '2024-02-29 01:02:03.4', timestamptz '1969-01-01Z',
		interval '1 month -2 days 3 s', '01000000-0000-0000-0000-000000000002'::uuid, '{"a": [1.0, null]}'::jsonb,
		ARRAY['a', NULL], ARRAY[1.5]::numeric(3,1)[], NULL FROM (VALUES (true), (NULL)) v (b)`
	var got [][]arrow.RecordBatch
	onBoth(t, "", func(t *testing.T, db *millrace.DB) {
		batches, err := collect(query(t, db, sql).Batches())
		must(t, err)
		got = append(got, batches)
	})
	if len(got) == 2 && (!got[0][0].Schema().Equal(got[1][0].Schema()) || !array.RecordEqual(got[0][0], got[1][0])) {
		t.Errorf("embedded: %v\nremote: %v", got[0], got[1])
	}
}
