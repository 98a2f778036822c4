package millrace_test

import (
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/millrace-db/millrace"
)

func openTable[T any](t testing.TB, db *millrace.DB, name string) *millrace.Table[T] {
	t.Helper()
	table, err := millrace.OpenTable[T](t.Context(), db, name)
	must(t, err)
	return table
}

func TestStructsComeBack(t *testing.T) {
	type order struct {
		Region   string
		ID       int64
		Note     *string `db:"a \"note\""`
		Tags     []string
		Raw      []byte
		Details  map[string]string
		PlacedAt time.Time
		Twice    int64
		Written  time.Time `db:"_written_at"`
	}
	const name = `shop."My orders"`
	const setup = `CREATE SCHEMA shop; CREATE TABLE ` + name + ` (id bigint, region text, "a ""note""" text, tags text[], raw bytea,
		details jsonb, placed_at timestamptz, twice bigint GENERATED ALWAYS AS (id * 2) STORED, state text DEFAULT 'new', PRIMARY KEY (region, id))`
	onBoth(t, setup, func(t *testing.T, db *millrace.DB) {
		ctx, orders := t.Context(), openTable[order](t, db, name)
		for i, text := range []string{"", `\N`, `\.`, "a\tb\nc\r\\", `'"{,}`, "NULL", " é "} {
			want := order{text, int64(i), &text, []string{text}, []byte(text), map[string]string{text: text}, time.UnixMicro(int64(i)).UTC(), 0, time.Time{}}
			must(t, orders.Put(ctx, order{Region: text, ID: want.ID}, want))
			got, err := orders.Get(ctx, text, i)
			if want.Twice, want.Written = 2*want.ID, got.Written; err != nil || !reflect.DeepEqual(got, want) || got.Written.IsZero() {
				t.Errorf("got %+v, %v; want %+v", got, err, want)
			}
		}
		wantAll(t, db, "SELECT state || count(*) FROM "+name+" GROUP BY state", "new7")
		for _, want := range []bool{true, false} {
			if found, err := orders.Delete(ctx, "", 0); err != nil || found != want {
				t.Errorf("Delete gave %v, %v", found, err)
			}
		}
		if _, err := orders.Get(ctx, "", 0); !errors.Is(err, millrace.ErrNoRows) {
			t.Errorf("a deleted row gave %v", err)
		}
	})
}

func errorOfOpening[T any](t *testing.T, db *millrace.DB, name string) error {
	_, err := millrace.OpenTable[T](t.Context(), db, name)
	return err
}

func TestTableRefusals(t *testing.T) {
	t.Parallel()
	type row struct{ ID, N any }
	onBoth(t, "CREATE TABLE t (id int PRIMARY KEY, n int2); CREATE TABLE keyless (id int, n int)", func(t *testing.T, db *millrace.DB) {
		ctx, table := t.Context(), openTable[row](t, db, "T")
		wantCode(t, errorOfOpening[row](t, db, "nope"), "42P01")
		wantCode(t, errorOfOpening[row](t, db, "t; DROP TABLE t"), "42601")
		wantCode(t, errorOfOpening[*row](t, db, "t"), "42804")
		wantCode(t, errorOfOpening[struct{ Nope int }](t, db, "t"), "42703")
		wantCode(t, table.Put(ctx, row{1, 1}, row{2, 1 << 20}), "22003")
		wantCode(t, table.Put(ctx, row{1, 1}, row{nil, 1}), "23502")
		wantCode(t, table.Put(ctx, row{1, 1}, row{2, struct{}{}}), "42804")
		must(t, table.Put(ctx))
		_, err := table.Get(ctx, 1, 2)
		wantCode(t, err, "22023")
		_, err = openTable[row](t, db, "keyless").Delete(ctx)
		wantCode(t, err, "42809")
		wantAll[row](t, db, "SELECT * FROM t")
	})
}

func TestATableInATransaction(t *testing.T) {
	t.Parallel()
	type row struct{ ID, N int }
	onBoth(t, counter, func(t *testing.T, db *millrace.DB) {
		ctx, table := t.Context(), openTable[row](t, db, "t")
		must(t, db.Transact(ctx, func(tx *millrace.Tx) error {
			wantCode(t, table.In(tx).NewWriter(ctx).Put(row{}), "25001")
			must(t, table.In(tx).Put(ctx, row{2, 20}))
			if got, err := table.In(tx).Get(ctx, 2); err != nil || got.N != 20 {
				t.Errorf("got %v, %v", got, err)
			}
			_, err := table.In(tx).Delete(ctx, 1)
			wantAll(t, db, "SELECT * FROM t", row{1, 0})
			return err
		}))
		wantAll(t, db, "SELECT * FROM t", row{2, 20})
	})
}
