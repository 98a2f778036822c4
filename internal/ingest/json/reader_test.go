package json

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

func open(text string, opts ingest.Options, chunkBytes int) ingest.Reader {
	return &reader{input: ingest.InputOf("t.json", strings.NewReader(text), int64(len(text))), opts: &opts, chunkBytes: chunkBytes}
}

// columnsOf takes "id int8, tags _text, n int4 7", where a third word is a default.
func columnsOf(t testing.TB, list string) (columns []catalog.Column) {
	for definition := range strings.SplitSeq(list, ",") {
		words := append(strings.Fields(definition), "")
		typ, known := types.ByName(words[1])
		if !known {
			t.Fatalf("no type %s", words[1])
		}
		columns = append(columns, catalog.Column{Name: words[0], Type: typ, Default: words[2]})
	}
	return columns
}

func inferred(fields []ingest.Field) (columns []catalog.Column) {
	for _, f := range fields {
		c := catalog.Column{Name: f.Name, Type: f.Type}
		if !f.Exact {
			c.Name = ingest.Names([]string{f.Name})[0]
		}
		if c.Type == (types.Type{}) {
			c.Type = f.Evidence.Type()
		}
		columns = append(columns, c)
	}
	return columns
}

// transcript reads an input, and returns a line for each call of the sink and for the final error.
func transcript(t testing.TB, r ingest.Reader, columns []catalog.Column) (lines []string) {
	err := r.Read(t.Context(), &ingest.Sink{
		Columns: columns,
		Unknown: func(field string, at ingest.Place) error {
			lines = append(lines, fmt.Sprintf("unknown %s on %d", field, at.Line))
			return nil
		},
		Emit: func(rows *ingest.Rows) error {
			for row := range rows.Len {
				values := make([]string, len(columns))
				for j, v := range rows.Cols {
					switch {
					case v == nil && columns[j].Default != "":
						values[j] = "DEFAULT"
					case v == nil || v.IsNull(row):
						values[j] = "NULL"
					default:
						values[j] = string(format.TextPrinter(v.Type, nil)(nil, v, row))
					}
				}
				at, _ := rows.Origin(row)
				lines = append(lines, fmt.Sprintf("%d: %s", at.Line, strings.Join(values, "|")))
			}
			return nil
		},
		Reject: func(r ingest.Reject) error {
			lines = append(lines, fmt.Sprintf("%d: %s [%s] %s", r.Line, r.Err.Code, r.Column, r.Raw))
			return nil
		},
	})
	if err != nil {
		lines = append(lines, fmt.Sprintf("%s at %s", sqlerr.From(err).Code, sqlerr.From(err).Where))
	}
	return lines
}

type readCase struct {
	name, columns, text string
	opts                ingest.Options
	want                []string
}

// check wants the same result wherever the chunks end.
func check(t *testing.T, cases []readCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			for size := len(c.text) + 1; size > 0; size -= 1 + size/40 {
				if got := transcript(t, open(c.text, c.opts, size), columnsOf(t, c.columns)); !slices.Equal(got, c.want) {
					t.Fatalf("in chunks of %d bytes:\n got %q\nwant %q", size, got, c.want)
				}
			}
		})
	}
}

func TestLayouts(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("{\"a\":\"é\"}\r\n")
	layout := func(name, text string, want ...string) readCase {
		return readCase{name: name, columns: "a text", text: text, want: want}
	}
	under := func(path string, c readCase) readCase {
		c.opts.Records = path
		return c
	}
	check(t, []readCase{
		layout("lines", "{\"a\":1}\n{\"a\":2}", "1: 1", "2: 2"),
		layout("windows", "\ufeff{\"a\":1}\r\n\r\n \r\n\ufeff{\"a\":2}\r\n", "1: 1", "4: 2"),
		layout("carriage returns", "{\"a\":1}\r{\"a\":2}\r", "1: 1", "2: 2"),
		layout("utf-16", utf16, "1: é"),
		{name: "encoding", columns: "a text", text: "{\"a\":\"\xe9\"}", opts: ingest.Options{Encoding: charmap.Windows1252}, want: []string{"1: é"}},
		layout("commas", "{\"a\":1},\n{\"a\":2},\n", "1: 1", "2: 2"),
		layout("separators", "\x1e{\"a\":1}\n\x1e{\"a\":2}\n", "1: 1", "2: 2"),
		layout("one line", `{"a":1}{"a":2} {}`, "1: 1", "1: 2", "1: NULL"),
		layout("pretty", "{}\n{\n  \"a\": 1\n}\n{\n\"a\": [\n{},\n{}\n]\n}\n", "1: NULL", "2: 1", "5: [\n{},\n{}\n]"),
		layout("array", `[{"a":"}]\\"},{"a":"\"}"},{"a":[{}]}]`, `1: }]\`, `1: "}`, "1: [{}]"),
		layout("pretty array", " [\n {\n  \"a\" : 1\n },\n {\"a\":2},\n]\n", "2: 1", "5: 2"),
		layout("arrays", "[]\n[{\"a\":1}]\n[{\"a\":2}]", "2: 1", "3: 2"),
		layout("blank", " \n"),
		under("x.rows", layout("wrapped", `{"m":{"rows":[{"a":0}]},"x":{"n":1,"rows":[{"a":1},{"a":2}],"k":[{}]},"z":{"y":[{}]}}`, "1: 1", "1: 2")),
		under("rows", layout("pages", "{\"rows\":[{\"a\":1}]}\n{\"rows\":[]}\n{\"rows\":[{\"a\":2}]}", "1: 1", "3: 2")),
		under("rows", layout("no such key", `{"data":[{"a":1}]}`, "22P02 at t.json, line 1")),

		layout("cut line", "{\"a\":\n{\"a\":2}\n{\"a\":\"x\n{\"a\":[\n {\"a\":5}\n{\"a", `1: 22P02 [] {"a":`, "2: 2",
			`3: 22P02 [] {"a":"x`, `4: 22P02 [] {"a":[`, "5: 5", `6: 22P02 [] {"a`),
		layout("more after a record", "{\"a\":1},\"b\":2}\nhello\n{\"a\":01}\n{\"a\":4}", `1: 22P02 [] {"a":1},"b":2}`, "2: 22P02 [] hello", `3: 22P02 [] {"a":01}`, "4: 4"),
		layout("broken among commas", "{\"a\":1},\n{\"a\":\"2},\n{\"a\":3},\n", "1: 1", `2: 22P02 [] {"a":"2},`, "3: 3"),
		layout("broken pretty", "{\n \"a\": [x,\n  {\"a\":9}\n ]\n}\n{\"a\":2}", "1: 22P02 [] {\n \"a\": [x,\n  {\"a\":9}\n ]\n}", "6: 2"),
		layout("not objects", `[1,{"a":2},[3]]`, "1: 22P04 [] 1", "1: 2", "1: 22P04 [] [3]"),
		layout("cut array", "[{\"a\":1},\n{\"a\":2}", "1: 1", "2: 2", "22P02 at t.json, line 2"),
		layout("broken array", "[{\"a\":1},\n{\"a\":\"2},\n{\"a\":3}]", "1: 1", "22P02 at t.json, line 2"),
		layout("not text", "{\"a\":\"\\u0000\"}\n{\"a\":\"\\ud83dx\"}\n{\"\xe9\":1}\n{\"a\":\"\\ud83d\\ude00\\n\\/\"}",
			`1: 22P05 [a] {"a":"\u0000"}`, `2: 22P02 [a] {"a":"\ud83dx"}`, "3: 22021 [] {\"\xe9\":1}", "4: 😀\n/"),
	})
}

func TestKeys(t *testing.T) {
	check(t, []readCase{
		{name: "any order and case", columns: "user_id int8, b int8", text: "{\"userId\":1,\"B\":2}\n{\"\\u0062\":3,\"USER ID\":4}", want: []string{"1: 1|2", "2: 4|3"}},
		{name: "defaults", columns: "a int8 7, b int8", text: "{\"b\":1}\n{\"a\":null}\n{\"a\":3}\n{}", want: []string{"1: DEFAULT|1", "2: NULL|NULL", "3: 3|NULL", "4: DEFAULT|NULL"}},
		{name: "repeated", columns: "a int8", text: `{"a":1,"a":2}`, want: []string{"1: 2"}},
		{name: "clash", columns: "id int8", text: `{"_id":1,"id":2}`, want: []string{`1: 42701 [id] {"_id":1,"id":2}`}},
		{name: "exact", columns: "e int8, E int8", text: "{\"e\":1,\"E\":2}\n{\"E\":3}", want: []string{"1: 1|2", "2: NULL|3"}},
		{name: "unknown", columns: "a int8", text: "{\"x\":1,\"y\":1,\n{\"a\":2,\"x\":1}\n{\"x\":1}", want: []string{`1: 22P02 [] {"x":1,"y":1,`, "unknown x on 2", "2: 2", "3: NULL"}},
		{name: "document", columns: "doc jsonb", text: "{\"b\":1, \"a\":[]}\n\"x\"\n", opts: ingest.Options{Document: "doc"}, want: []string{`1: {"a": [], "b": 1}`, `2: "x"`}},
	})
}

func TestValues(t *testing.T) {
	for _, c := range []struct {
		typ, value, want string // a SQLSTATE is wanted as !code
		epoch            time.Duration
	}{
		{"int4", `"12"`, "12", 0}, {"int4", "12.0", "12", 0}, {"int4", "1.5", "!22P02", 0},
		{"int2", "70000", "!22003", 0}, {"int4", "true", "!22P02", 0}, {"int4", `""`, "NULL", 0}, {"int4", "NaN", "NULL", 0},
		{"float8", "-Infinity", "-Infinity", 0}, {"float8", `"NaN"`, "NaN", 0}, {"float8", "NaN", "NaN", 0}, {"float8", "1.234", "1.234", 0},
		{"numeric", "123456789012345678901234567890.10", "123456789012345678901234567890.10", 0}, {"numeric", `"NaN"`, "NaN", 0},
		{"text", `" NA "`, " NA ", 0}, {"text", `""`, "", 0}, {"text", "1.10", "1.10", 0}, {"text", `{"a": 1}`, `{"a": 1}`, 0},
		{"bool", "1", "t", 0}, {"bytea", `"\\x00ff"`, `\x00ff`, 0}, {"bytea", `""`, `\x`, 0}, {"bytea", "12", "!22P02", 0},
		{"interval", `"1 day 02:00:00"`, "1 day 02:00:00", 0}, {"interval", "5", "!22P02", 0}, {"time", "123456", "!22P02", 0},
		{"jsonb", `"{}"`, `"{}"`, 0}, {"jsonb", "null", "NULL", 0}, {"jsonb", `{"N":[NaN,-Infinity,null]}`, `{"N": ["NaN", "-Infinity", null]}`, 0},
		{"jsonb", `["\u0000"]`, "!22P05", 0}, {"_jsonb", `[{"a":1},"x",null]`, `{"{\"a\": 1}","\"x\"",NULL}`, 0},
		{"_int4", `[1, null,"3"]`, "{1,NULL,3}", 0}, {"_int4", "[ ]", "{}", 0}, {"_int4", "[[1]]", "!22P02", 0}, {"_int4", "1", "!22P02", 0},
		{"_text", `["a\"b","","NULL"]`, `{"a\"b","","NULL"}`, 0}, {"_text", `"{a,b}"`, "{a,b}", 0},
		{"timestamptz", `"2015-09-11T00:46:58.771+02:00"`, "2015-09-10 22:46:58.771+00", 0}, {"date", `"infinity"`, "infinity", 0},
		{"timestamptz", "1589355606100", "!22007", 0}, {"date", "20240102", "!22007", 0},
		{"timestamptz", "1589355606100", "2020-05-13 07:40:06.1+00", time.Millisecond}, {"timestamptz", "1589355606100", "!22008", time.Second},
		{"timestamp", "-0.25", "1969-12-31 23:59:59.75", time.Second}, {"timestamp", "1500", "1970-01-01 00:00:00.000002", time.Nanosecond},
		{"date", "86400", "1970-01-02", time.Second}, {"date", "86401", "!22007", time.Second},
	} {
		line, want := `{"a":`+c.value+`}`, "1: "+c.want
		if code, bad := strings.CutPrefix(c.want, "!"); bad {
			want = fmt.Sprintf("1: %s [a] %s", code, line)
		}
		got := transcript(t, open(line+"\n{}", ingest.Options{Epoch: c.epoch}, defaultChunkBytes), columnsOf(t, "a "+c.typ))
		if !slices.Equal(got, []string{want, "2: NULL"}) {
			t.Errorf("%s into %s: got %q, want %q", c.value, c.typ, got, want)
		}
	}
	check(t, []readCase{
		{name: "null words", columns: "a text", text: `{"a":"-"}`, opts: ingest.Options{Nulls: []string{"-"}}, want: []string{"1: NULL"}},
		{name: "date order", columns: "a date, b text", text: "{\"a\":\"01/02/2024\",\"b\":\"01/31/2024\"}\n{\"a\":\"13/02/2024\"}", want: []string{"1: 2024-02-01|01/31/2024", "2: 2024-02-13|NULL"}},
		{name: "no date order", columns: "a date", text: `{"a":"01/02/2024"}`, want: []string{"22007 at t.json, line 1, column a"}},
	})
}

func TestInferredTypes(t *testing.T) {
	for values, want := range map[string]string{
		"1; -2; null": "bigint", "1; 2.5; 1E3; NaN": "double precision", `1.5; "NaN"; "-Infinity"`: "double precision",
		"9007199254740993": "bigint", "9007199254740993; 0.5": "numeric", "18446744073709551615": "numeric",
		"0.12345678901234567890123": "numeric", "1e400": "numeric", "1e999999": "text",
		"true; false": "boolean", `"true"`: "text", `"007"; "12"`: "text", `"12"; 12`: "text", "true; 1": "text", "null": "text", `"NaN"`: "text",
		`"2024-01-02"`: "date", `"2024-01-02"; "2024-01-02 03:04:05"`: "timestamp without time zone", `"2024-01-02"; ""`: "text", `"1.2.24"`: "text",
		`"2024-01-02T03:04:05.123456789Z"`: "timestamp with time zone", `"2024-02-30"`: "text", `"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"`: "uuid",
		`"13/01/2024"; "01/13/2024"`: "text", `"13/01/2024"; "01/02/2024"`: "date", `"2024-01-02"; NaN`: "date",
		"[1]; []; [2.5,null]": "double precision[]", `["a"]; ["2024-01-02"]`: "text[]", `["2024-01-02"]`: "date[]", "[true]": "boolean[]",
		`[1,"a"]`: "jsonb", "[1]; [true]": "jsonb", "[[1]]": "jsonb", "[{}]": "jsonb", "[1]; 1": "jsonb", `{}; "a"`: "jsonb", "[]": "jsonb",
	} {
		r := open(`{"a":`+strings.ReplaceAll(values, "; ", "}\n{\"a\":")+"}", ingest.Options{}, 16)
		fields, err := r.Fields(t.Context())
		if err != nil || len(fields) != 1 || fields[0].Evidence.Type().String() != want {
			t.Errorf("%s: got %v (%v), want %s", values, inferred(fields), err, want)
		}
		for _, line := range transcript(t, r, inferred(fields)) {
			if strings.Contains(line, "[a]") || strings.Contains(line, "t.json") {
				t.Errorf("%s does not load into its own type: %s", values, line)
			}
		}
	}
}

func TestFields(t *testing.T) {
	text := "{\"broken\":1,\n" + strings.Repeat("{\"n\":1,\"userId\":1}\n", 5000) + `{"n":2.5,"user_id":2,"_id":1,"id":2,"$":3,"late":true}`
	fields, err := open(text, ingest.Options{}, 1000).Fields(t.Context())
	if got, want := catalog.Names(inferred(fields)), []string{"n", "user_id", "_id", "id", "$", "late"}; err != nil || !slices.Equal(got, want) {
		t.Fatalf("got %q (%v), want %q", got, err, want)
	}
	want := ingest.Widening{Place: ingest.Place{File: "t.json", Line: 5002}, Value: "2.5", From: types.Int8.Type()}
	if got := fields[0].Widened; got == nil || *got != want || fields[5].Widened != nil {
		t.Errorf("n was widened by %v, want %v; late by %v", got, want, fields[5].Widened)
	}
}

func TestLongKeysStayApart(t *testing.T) {
	question := strings.Repeat("How was it? ", 8)
	r := open(fmt.Sprintf("{%q:1}\n{%q:2}", question+"A", question+"B"), ingest.Options{}, defaultChunkBytes)
	fields, err := r.Fields(t.Context())
	if got := transcript(t, r, inferred(fields)); err != nil || !slices.Equal(got, []string{"1: 1|NULL", "2: NULL|2"}) {
		t.Errorf("got %q (%v) in %v", got, err, inferred(fields))
	}
}

func TestUnreadColumnsKeepTheirKeys(t *testing.T) {
	var got []int64
	err := open(`{"id":1,"_id":2}`, ingest.Options{}, defaultChunkBytes).Read(t.Context(), &ingest.Sink{
		Columns: columnsOf(t, "id int8"), Unread: columnsOf(t, "_id int8"),
		Unknown: func(string, ingest.Place) error { return nil },
		Emit:    func(rows *ingest.Rows) error { got = append(got, rows.Cols[0].Ints...); return nil },
		Reject:  func(bad ingest.Reject) error { return bad.Err },
	})
	if err != nil || !slices.Equal(got, []int64{1}) {
		t.Errorf("got %v (%v)", got, err)
	}
}

func TestMoreRowsThanABatch(t *testing.T) {
	const rows = 30000
	var text strings.Builder
	for i := range rows {
		fmt.Fprintf(&text, "{\"a\":%d}\n", i+1)
	}
	got := transcript(t, open(text.String(), ingest.Options{}, 200<<10), columnsOf(t, "a int8"))
	for i := range rows {
		if len(got) != rows || got[i] != fmt.Sprintf("%d: %d", i+1, i+1) {
			t.Fatalf("%d rows, and row %d is %q", len(got), i+1, got[i])
		}
	}
}

func TestLimits(t *testing.T) {
	var keys strings.Builder
	for i := range ingest.MaxColumns + 1 {
		fmt.Fprintf(&keys, "{\"k%d\":1}\n", i)
	}
	long := `{"a":"` + strings.Repeat("x", ingest.MaxRecordBytes)
	for text, want := range map[string]string{
		keys.String():                      fmt.Sprintf("54011 at t.json, line %d", ingest.MaxColumns+1),
		"{}\n" + long:                      "54000 at t.json, line 2",
		"[{},\n" + long:                    "54000 at t.json, line 2",
		"[{},\n{x" + long:                  "22P02 at t.json, line 2",
		"[\n" + strings.Repeat("[", 10000): "54000 at t.json, line 2",
	} {
		r := open(text, ingest.Options{}, 4<<10)
		if got := transcript(t, r, columnsOf(t, "a text")); got[len(got)-1] != want {
			t.Errorf("%.20q: Read ended in %q, want %q", text, got[len(got)-1], want)
		}
		if _, err := r.Fields(t.Context()); !sqlerr.Is(err, sqlerr.Code(want[:5])) {
			t.Errorf("%.20q: Fields gave %v, want %q", text, err, want)
		}
	}
}

func TestWrappedRowsAreNoticed(t *testing.T) {
	for text, want := range map[string]string{
		`{"n":2,"hits":{"hits":[{"a":"one"},{"a":"two"},{"a":"three"}]}}`: "--records hits.hits",
		`{"note":"a row that happens to have an array","items":[{}]}`:     "",
		"{\"items\":[{\"a\":\"one\"},{\"a\":\"two\"}]}\n{}":               "",
	} {
		var hint string
		_, err := open(text, ingest.Options{Warn: func(w *sqlerr.Error) { hint = w.Hint }}, defaultChunkBytes).Fields(t.Context())
		if err != nil || !strings.Contains(hint, want) || (hint == "") != (want == "") {
			t.Errorf("%s: got hint %q (%v), want %q", text, hint, err, want)
		}
	}
}

func BenchmarkReader(b *testing.B) {
	var lines []string
	for i := range 100_000 {
		lines = append(lines, fmt.Sprintf(`{"id":%d,"at":"2024-01-%02d 15:20:00","block":"0%dXX S STATE ST","kind":"BATTERY, KIND %d",`+
			`"arrest":%t,"district":%d,"latitude":41.%09d}`, i, 1+i%28, i%997, i%50, i%7 == 0, i%25, i*7919))
	}
	for name, text := range map[string]string{"lines": strings.Join(lines, "\n"), "array": "[" + strings.Join(lines, ",") + "]"} {
		r := open(text, ingest.Options{}, defaultChunkBytes)
		fields, err := r.Fields(b.Context())
		if err != nil {
			b.Fatal(err)
		}
		sink := &ingest.Sink{Columns: inferred(fields), Emit: func(*ingest.Rows) error { return nil }}
		for step, run := range map[string]func() error{
			"fields": func() error { _, err := r.Fields(b.Context()); return err },
			"read":   func() error { return r.Read(b.Context(), sink) },
		} {
			b.Run(name+"/"+step, func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				b.ReportAllocs()
				for b.Loop() {
					if err := run(); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func TestASplitterForgetsLongKeys(t *testing.T) {
	s := NewSplitter(Field{Members: func(string) Field { return Field{} }})
	for i := range 8 {
		record := fmt.Sprintf(`{"%d%s":1}`, i, strings.Repeat("x", keptKeyBytes/2))
		s.Reset(record + "\x00")
		if _, err := s.Split(0, 0, len(record)); err != nil || len(s.root.inner.keys) > 2 {
			t.Fatalf("it keeps %d keys, and gave %v", len(s.root.inner.keys), err)
		}
	}
}

func TestABrokenObjectCostsItselfWhereverChunksEnd(t *testing.T) {
	const nested, short = "{\n \"b\": [\n  {}\n  {\"a\": 7}\n ]\n}", "{\n \"a\": x}"
	for text, want := range map[string][]string{
		nested + "\n{\"a\": 1}":               {"1: 22P02 [] " + nested, "7: 1"},
		"\x1e" + short + "\n\x1e{\"a\": 1}\n": {"1: 22P02 [] " + short, "3: 1"},
	} {
		for size := 1; size <= len(text); size++ {
			if got := transcript(t, open(text, ingest.Options{}, size), columnsOf(t, "a text")); !slices.Equal(got, want) {
				t.Fatalf("%q in chunks of %d bytes:\n got %q\nwant %q", text, size, got, want)
			}
		}
	}
}
