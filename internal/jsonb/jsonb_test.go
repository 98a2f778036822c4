package jsonb

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

var seed = flag.Uint64("seed", 1, "seed for the documents")

func parse(t testing.TB, text string) string {
	t.Helper()
	value, err := Parse(nil, text)
	if err != nil {
		t.Fatalf("%.100s: %v", text, err)
	}
	return string(value)
}

func oneOf(r *rand.Rand, list string) string {
	choices := strings.Split(list, "|")
	return choices[r.IntN(len(choices))]
}

func randomText(r *rand.Rand, depth int) string {
	if depth == 0 {
		return oneOf(r, `null|true|false|0|-0.0|1|1.00|10|1e1|0.01|0.1|-1|-1.5|-10|127|128|-129|9223372036854775807|-9223372036854775808|`+
			`9223372036854775808|1.5e-300|-1E+40|""|"a"|"ab"|"b"|"é\u00e9\ud83d\ude00"|"\"\\\/\b\f\n\r\t\u001f"`)
	}
	members, isObject := make([]string, r.IntN(4)), r.IntN(2) == 0
	for i := range members {
		if members[i] = randomText(r, r.IntN(depth)); isObject {
			members[i] = oneOf(r, `"":|"a":|"b" : |"aa":|"é":`) + members[i]
		}
	}
	if isObject {
		return "{" + strings.Join(members, ",") + "}"
	}
	return "[" + strings.Join(members, "\n,") + "]"
}

func TestPrintedValuesMeanTheSame(t *testing.T) {
	r := rand.New(rand.NewPCG(*seed, 0))
	for range 3000 {
		text := randomText(r, r.IntN(4))
		printed := AppendText(nil, parse(t, text))
		var got, want any
		if json.Unmarshal(printed, &got) != nil || json.Unmarshal([]byte(text), &want) != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("-seed=%d: %s was printed as %s", *seed, text, printed)
		}
	}
}

func TestEveryKeyIsFoundAtEachWidth(t *testing.T) {
	for _, count := range []int{1, 40, 60, 5000, 20_000} {
		var pairs []string
		for i := range count {
			pairs = append(pairs, fmt.Sprintf(`"k%d": %d`, count-i, count-i))
		}
		v := Value(parse(t, "{"+strings.Join(pairs, ",")+"}"))
		for i := range count + 2 {
			if n, ok := v.Field(fmt.Sprint("k", i)).Int(); ok != (i >= 1 && i <= count) || ok && n != int64(i) {
				t.Fatalf("key %d of %d gave %d, %v", i, count, n, ok)
			}
		}
	}
}

func TestStoredFormIsFrozen(t *testing.T) {
	const text, stored = `{"b": [true, null, "x"], "aa": -1.50}`, "510201030c106261614103010204310010782102ff6a"
	if got := hex.EncodeToString([]byte(parse(t, text))); got != stored {
		t.Fatalf("%s is stored as %s", text, got)
	}
}

func TestDepthIsLimited(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	var b Builder
	b.Begin(Array)
	b.Value(Value(parse(t, nested(MaxDepth))))
	b.End()
	_, built := b.Finish()
	if _, parsed := Parse(nil, nested(MaxDepth+1)); !sqlerr.Is(parsed, sqlerr.StatementTooComplex) || !sqlerr.Is(built, sqlerr.StatementTooComplex) {
		t.Fatalf("parsing gave %v, and building %v", parsed, built)
	}
}

func TestExponentsCountAsTheirDigits(t *testing.T) {
	if _, err := Parse(nil, "["+strings.Repeat("0e-16000,", 17_000)+"0]"); !sqlerr.Is(err, sqlerr.ProgramLimitExceeded) {
		t.Fatalf("got %v", err)
	}
	half := Value(parse(t, `{"a": [`+strings.Repeat("0e-16000,", 9000)+`"\""]}`))
	var b Builder
	b.Concat(Value(parse(t, "[]")), half)
	once, err := b.Finish()
	if err != nil {
		t.Fatal(err)
	}
	b.Concat(Value(once), half)
	if _, err := b.Finish(); !sqlerr.Is(err, sqlerr.ProgramLimitExceeded) {
		t.Fatalf("joining two halves gave %v", err)
	}
}

func TestBulkForeseesLongText(t *testing.T) {
	controls := `"` + strings.Repeat(`\u0001`, 150_000) + `"`
	for _, text := range []string{controls, "{" + controls + ": 1}", `[{"a": ` + controls + "}]", `["\"", {"a": -1e100000}]`, "1e-16000"} {
		value := parse(t, text)
		if bulk, printed := Value(value).Bulk(), len(AppendText(nil, value)); bulk < printed-10 || bulk > printed+100 {
			t.Errorf("%.30s has a bulk of %d, and prints as %d bytes", text, bulk, printed)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`{"a": [1, -2.50e1, "\u00e9\n"], "": {"b": null}, "a": true}`)
	f.Add(`[1,]`)
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return
		}
		value, err := Parse(nil, text)
		if err != nil {
			if json.Valid([]byte(text)) && sqlerr.Is(err, sqlerr.InvalidTextRepresentation) && !strings.Contains(text, `\u`) {
				t.Fatalf("valid JSON gave %v", err)
			}
			return
		}
		again := parse(t, string(AppendText(nil, string(value))))
		if !json.Valid([]byte(text)) || again != string(value) {
			t.Fatalf("accepted as %x, and after printing as %x", value, again)
		}
		if key := AppendKey(nil, again); bytes.Compare(key, AppendKey(nil, parse(t, "[]"))) < 0 {
			t.Fatalf("the key %x sorts before that of the least value", key)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	const text = `{"init": 268435456, "used": 123456789, "committed": 536870912, "max": -1, "pool": "G1 Old Gen"}`
	var value []byte
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		value, _ = Parse(value[:0], text)
	}
}
