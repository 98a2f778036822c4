//go:build services

package numeric

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-db/millrace/internal/pgtest"
)

// Package function compares the arithmetic with PostgreSQL's.
func TestTextAndBinaryFormsAgreeWithPostgres(t *testing.T) {
	conn := pgtest.Connect(t)
	ask := func(text string) (canonical string, binary []byte) {
		err := conn.QueryRow(t.Context(), "SELECT $1::text::numeric::text, numeric_send($1::text::numeric)", text).Scan(&canonical, &binary)
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
			return refusal.Code, nil
		} else if err != nil {
			t.Fatal(err)
		}
		return canonical, binary
	}
	for text, ours := range spellings {
		if want, _ := ask(text); ours != want {
			t.Errorf("%q is %s in PostgreSQL, not %s", text, want, ours)
		}
	}
	r := rand.New(rand.NewPCG(1, 0))
	for range 500 {
		d := mustParse(t, sample(r))
		if _, want := ask(d.String()); !bytes.Equal(d.AppendPGBinary(nil), want) {
			t.Errorf("%s is sent as %x, want %x", d, d.AppendPGBinary(nil), want)
		}
	}
}
