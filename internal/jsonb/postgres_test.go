//go:build services

package jsonb

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/pgtest"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// ask returns what an expression over a and b gives for each pair of texts, or its error.
func ask(t *testing.T, expression string, as, bs []string) (answers []string) {
	t.Helper()
	conn := pgtest.Connect(t)
	if _, err := conn.Exec(t.Context(), `CREATE FUNCTION pg_temp.answer(a text, b text) RETURNS text LANGUAGE plpgsql AS $$
		DECLARE detail text; j jsonb;
		BEGIN `+expression+`;
		EXCEPTION WHEN OTHERS THEN GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL; RETURN SQLSTATE || ' ' || SQLERRM || ' ' || detail;
		END $$`); err != nil {
		t.Fatal(err)
	}
	const query = "SELECT array_agg(pg_temp.answer(a, b) ORDER BY n) FROM unnest($1::text[], $2::text[]) WITH ORDINALITY u(a, b, n)"
	if err := conn.QueryRow(t.Context(), query, as, bs).Scan(&answers); err != nil {
		t.Fatal(err)
	}
	return answers
}

func outcome(value []byte, err error) string {
	if err != nil {
		e := sqlerr.From(err)
		return fmt.Sprint(e.Code, " ", e.Message, " ", e.Detail)
	}
	return string(AppendText(nil, string(value)))
}

func randomTexts(r *rand.Rand) []string {
	texts := make([]string, 4000)
	for i := range texts {
		texts[i] = randomText(r, r.IntN(3))
	}
	return texts
}

func TestParsingAgreesWithPostgres(t *testing.T) {
	r := rand.New(rand.NewPCG(*seed, 0))
	texts := randomTexts(r)
	for i, text := range texts[:len(texts)/2] {
		letters := []rune(text)
		at := r.IntN(len(letters))
		texts[i] = string(letters[:at]) + oneOf(r, `|,|:|"|]|}|[|0|-|.|e|x|\|\u0000| `) + string(letters[at+r.IntN(2):])
	}
	for i, want := range ask(t, "RETURN a::jsonb", texts, texts) {
		got := outcome(Parse(nil, texts[i]))
		if got != want {
			t.Errorf("-seed=%d: %s\n got %.200s\nwant %.200s", *seed, texts[i], got, want)
		}
	}
}

func TestKeysSortAsInPostgres(t *testing.T) {
	r := rand.New(rand.NewPCG(*seed, 0))
	as, bs := randomTexts(r), randomTexts(r)
	for i, want := range ask(t, "RETURN sign(jsonb_cmp(a::jsonb, b::jsonb))", as, bs) {
		if got := bytes.Compare(AppendKey(nil, parse(t, as[i])), AppendKey(nil, parse(t, bs[i]))); fmt.Sprint(got) != want {
			t.Errorf("-seed=%d: %s against %s gave %d, want %s", *seed, as[i], bs[i], got, want)
		}
	}
}

func TestAssignmentAgreesWithPostgres(t *testing.T) {
	r := rand.New(rand.NewPCG(*seed, 0))
	texts := randomTexts(r)
	paths := make([]string, len(texts))
	for i := range paths {
		paths[i] = oneOf(r, "a|b|0|1|5|-1|-4") + "," + oneOf(r, "a|0|2|-1")
	}
	for i, want := range ask(t, "j := a; j[split_part(b, ',', 1)][split_part(b, ',', 2)] := '7'; RETURN j", texts, paths) {
		var b Builder
		var value []byte
		err := b.Edited(Value(parse(t, texts[i])), &Edit{Action: Assign, Path: strings.Split(paths[i], ","), Value: Value(parse(t, "7"))})
		if err == nil {
			value, err = b.Finish()
		}
		if got := outcome(value, err); got != want {
			t.Errorf("-seed=%d: %s at %s\n got %.200s\nwant %.200s", *seed, texts[i], paths[i], got, want)
		}
	}
}
