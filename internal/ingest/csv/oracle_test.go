//go:build services

package csv

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/pgtest"
	"github.com/millrace-db/millrace/internal/plan"
)

func TestCopyAgreesWithPostgres(t *testing.T) {
	conn := pgtest.Connect(t).PgConn()
	run := func(sql string) []*pgconn.Result {
		results, err := conn.Exec(t.Context(), sql).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		return results
	}
	run("CREATE TEMPORARY TABLE t (n serial, a text, b text)")

	rng := rand.New(rand.NewPCG(5, 5))
	csvPieces := []string{"x", "é", " ", `""`, `"x"`, `","`, "\"\n\"", "\"\r\"", `"\""`, `"\\"`, `\`, `"x""y"`}
	textPieces := []string{"y", "é", `"`, `\N`, `\\`, `\t`, "\\\t", "\\\n", `\101`, `\7`, `\x41`, `\x`, `\q`, `\303\251`, `\.`}
	for _, c := range []struct {
		sql    string
		opts   plan.CopyOptions
		pieces []string
	}{
		{"FORMAT text", textFormat, textPieces},
		{"NULL 'y', HEADER", with(textFormat, func(o *plan.CopyOptions) { o.Null, o.Header = "y", true }), textPieces},
		{"FORMAT csv", csvFormat, csvPieces},
		{`FORMAT csv, ESCAPE '\', HEADER`, with(csvFormat, func(o *plan.CopyOptions) { o.Escape, o.Header = '\\', true }), csvPieces},
		{"FORMAT csv, NULL 'x', FORCE_NULL (a, b), FORCE_NOT_NULL (b)", with(csvFormat, func(o *plan.CopyOptions) {
			o.Null, o.ForceNull, o.ForceNotNull = "x", []catalog.ColumnID{1, 2}, []catalog.ColumnID{2}
		}), csvPieces},
	} {
		for range 300 {
			data, end := "", []string{"\n", "\r\n", "\r"}[rng.IntN(3)]
			for range 1 + rng.IntN(3) {
				data += randomText(rng, c.pieces, 3) + string(c.opts.Delimiter) + randomText(rng, c.pieces, 3) + end
			}
			if at := rng.IntN(len(data)); rng.IntN(4) == 0 && data[at] < 0x80 {
				data = data[:at] + data[at+1:]
			}
			if c.opts.Header {
				data = "not the names" + end + data
			}
			var want string
			var refusal *pgconn.PgError
			if _, err := conn.CopyFrom(t.Context(), strings.NewReader(data), "COPY t (a, b) FROM STDIN ("+c.sql+")"); errors.As(err, &refusal) {
				want = refusal.Code
			} else if err != nil {
				t.Fatal(err)
			}
			for _, row := range run("SELECT coalesce(a, '~') || '|' || coalesce(b, '~') FROM t ORDER BY n; DELETE FROM t")[0].Rows {
				want += string(row[0]) + "\n"
			}
			got := copyOutcome(data, columnsOf("a text", "b text"), c.opts, 1+rng.IntN(40))
			// A line with two faults may be refused for either.
			if got != want && (refusal == nil || !strings.Contains(got, " t, line ")) {
				t.Errorf("%q with %s: got %q, want %q", data, c.sql, got, want)
			}
		}
	}
}
