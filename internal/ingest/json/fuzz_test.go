package json

import (
	stdjson "encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// unlikeModel matches what encoding/json is not meant to agree on: our leniencies, and escapes that it lets pass.
var unlikeModel = regexp.MustCompile(`NaN|Infinity|\\u0000|\\u[dD][89a-fA-F]|[\r\n]`)

// modelRow is what a line gives in the text columns a and b, by encoding/json.
func modelRow(line string) (row string, valid, judged bool) {
	var members map[string]stdjson.RawMessage
	if unlikeModel.MatchString(line) || !utf8.ValidString(line) || !strings.HasPrefix(line, "{") || len(line) > 1000 {
		return "", false, false
	}
	if decoder := stdjson.NewDecoder(strings.NewReader(line)); decoder.Decode(&members) != nil {
		return "", false, true
	} else if decoder.InputOffset() < int64(len(line)) {
		return "", false, false
	}
	values := []string{"NULL", "NULL"}
	for name, raw := range members {
		j := slices.Index([]string{"a", "b"}, name)
		if j < 0 {
			return "", false, false
		}
		if string(raw) != "null" && stdjson.Unmarshal(raw, &values[j]) != nil {
			values[j] = string(raw)
		}
	}
	return strings.Join(values, "|"), true, true
}

// checkLine puts a line among good ones, and a good one in an array too.
func checkLine(t *testing.T, line string, chunkBytes int) {
	row, valid, judged := modelRow(line)
	if !judged {
		return
	}
	const good = `{"a":1,"b":"x"}`
	last := good + strings.Repeat(" ", len(window{})) // so that the quick loop has room
	texts, want := []string{good + "\n" + line + "\n" + last}, []string{"1: 1|x", "2: 22P02 [] " + line, "3: 1|x"}
	if valid {
		texts, want[1] = append(texts, "["+good+",\n"+line+",\n"+last+"]"), "2: "+row
	}
	for _, text := range texts {
		for _, size := range []int{chunkBytes, defaultChunkBytes} {
			if got := transcript(t, open(text, ingest.Options{}, size), columnsOf(t, "a text, b text")); !slices.Equal(got, want) {
				t.Fatalf("%q in chunks of %d bytes:\n got %q\nwant %q", text, size, got, want)
			}
		}
	}
}

// checkAny wants, of any bytes, that where chunks end changes nothing and that no value breaks an inferred type.
func checkAny(t *testing.T, text string, chunkBytes int) {
	whole := open(text, ingest.Options{}, len(text)+1)
	fields, err := whole.Fields(t.Context())
	again, errAgain := open(text, ingest.Options{}, chunkBytes).Fields(t.Context())
	columns := inferred(fields)
	if (err == nil) != (errAgain == nil) || sqlerr.Is(errAgain, sqlerr.InternalError) || err == nil && fmt.Sprint(columns) != fmt.Sprint(inferred(again)) {
		t.Fatalf("%q: fields %v (%v), but in chunks of %d bytes %v (%v)", text, columns, err, chunkBytes, inferred(again), errAgain)
	}
	want := transcript(t, whole, columns)
	if got := transcript(t, open(text, ingest.Options{}, chunkBytes), columns); !slices.Equal(got, want) && !strings.Contains(text, "\r") {
		t.Fatalf("%q in chunks of %d bytes:\n got %q\nwant %q", text, chunkBytes, got, want)
	}
}

var seeds = []string{
	"{\n \"a\": [\n  {}\n  {\"b\": 1}\n ]\n}\n{}", "\x1e{\n \"a\": x}\n\x1e{\"b\": 1}\n",
	`{"a":-10.25,"b":"plain"}`, `{"a":null,"b":true}`, `{"a":false,"b":0}`, `{"a":1234567890123456.1234567890123456,"b":"` + strings.Repeat("x", 105) + `"}`,
	`{"a":-1.5e+3,"b":"q\"\\\u00e9 and some more text"}`, `{ "b" : [1,{"x":[null,true]},"]}"] , "a":false }`, `{"a":1234567890123,"a":{}}`,
	`{"a":"` + strings.Repeat(`\\`, 40) + `\"}]","b":"é"}`,
	"[{\"a\":\"2024-01-02\"},\n{\"a\":[1]}]\n[{}]", "{\n \"a\": [\n  {\"b\":1}\n ]\n}\n{\"a\":NaN},\n{\"A\":2}\n{}",
}

func FuzzReader(f *testing.F) {
	for _, seed := range seeds {
		f.Add(seed, uint8(7))
	}
	f.Fuzz(func(t *testing.T, text string, chunkBytes uint8) {
		checkLine(t, text, int(chunkBytes)+1)
		checkAny(t, text, int(chunkBytes)+1)
	})
}

func TestDamagedInputs(t *testing.T) {
	const alphabet = "{}[]\",:\\ \n0-.eu\x00\xff"
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		text := seeds[random.IntN(len(seeds))]
		for range random.IntN(4) {
			i, c := random.IntN(len(text)), random.IntN(len(alphabet))
			text = text[:i] + alphabet[c:c+random.IntN(2)] + text[i+random.IntN(2):]
		}
		checkLine(t, text, 1+random.IntN(150))
		checkAny(t, text, 1+random.IntN(40))
	}
}
