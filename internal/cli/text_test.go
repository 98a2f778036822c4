package cli

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/fileformat"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

func splitterOf(input string) *splitter {
	return &splitter{lines: bufio.NewReaderSize(strings.NewReader(input), 16)}
}

func TestSplitter(t *testing.T) {
	for input, want := range map[string][]string{
		"":                                  nil,
		"\ufeff ;; -- a; b\n/* c; */\n":     nil,
		"a; b;\n\nc\nd":                     {"1 a;", "1 b;", "3 c\nd"},
		`a ';''' ";" '\'; b`:                {`1 a ';''' ";" '\';`, "1 b"},
		`a E'\';''\';'; date'\'; b`:         {`1 a E'\';''\';';`, `1 date'\';`, "1 b"},
		"a $$;\n$$ $x$;$$;$x$ $1 a$b$; c$;": {"1 a $$;\n$$ $x$;$$;$x$ $1 a$b$;", "2 c$;"},
		"a /* ; /* ; */ ; */ -- ;\n(;);b":   {"1 a /* ; /* ; */ ; */ -- ;\n(;);", "2 b"},
		"a;\n \\q\n'\n\\q\n'":               {"1 a;", `2 \q`, "3 '\n\\q\n'"},
		"-- a\rb;\r\\x on\rc;":              {"1 b;", `1 \x on`, "1 c;"},
		"a;\n/* open":                       {"1 a;", "2 /*"},
	} {
		var got []string
		for s := splitterOf(input); ; {
			next, err := s.next()
			if errors.Is(err, io.EOF) {
				break
			}
			got = append(got, fmt.Sprint(next.line, " ", next.sql))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q split into %q, want %q", input, got, want)
		}
	}
}

func TestInlineDataEndsAtItsMarker(t *testing.T) {
	const data = "a line of 16 ch.\\.\n2;\n"
	s := splitterOf("COPY;\n" + data + "\\.\r\nafter;")
	_, _ = s.next()
	if got, err := io.ReadAll(&inlineData{splitter: s}); err != nil || string(got) != data {
		t.Errorf("data %q: %v", got, err)
	}
	if next, _ := s.next(); next.sql != "after;" || next.line != 5 {
		t.Errorf("then came %+v", next)
	}
}

func render(t *testing.T, format fileformat.Format, onTerminal bool, rows ...[][]byte) string {
	var text strings.Builder
	out := &remoteOutput{out: newOutput(&text, format, onTerminal)}
	err := out.start([]engine.Column{
		{Name: "city", Type: types.Text.Type()}, {Name: "share", Type: types.Float8.Type()}, {Name: "ok", Type: types.Bool.Type()},
	})
	for _, row := range rows {
		err = errors.Join(err, out.row(row))
	}
	if err := errors.Join(err, out.end("")); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestFormats(t *testing.T) {
	rows := [][][]byte{
		{[]byte("大阪"), []byte("1.5"), []byte("t")},
		{[]byte(""), []byte("NaN"), nil},
		{[]byte("a,\"\n"), nil, []byte("f")},
	}
	for format, want := range map[fileformat.Format]string{
		"table": " city  | share | ok\n-------+-------+------\n 大阪  |   1.5 | t\n       |   NaN | NULL\n a,\"\\n |  NULL | f\n(3 rows)\n",
		"csv":   "city,share,ok\n大阪,1.5,t\n\"\",NaN,\n\"a,\"\"\n\",,f\n",
		"json": `{"city":"大阪","share":1.5,"ok":true}` + "\n" + `{"city":"","share":"NaN","ok":null}` + "\n" +
			`{"city":"a,\"\n","share":null,"ok":false}` + "\n",
	} {
		if got := render(t, format, false, rows...); got != want {
			t.Errorf("%s:\n%s\nwant:\n%s", format, got, want)
		}
	}
	long := slices.Repeat(rows, measuredRows)
	if got := render(t, "table", false, long...); strings.Count(got, "\n") != len(long)+3 || !strings.HasSuffix(got, "(3,000 rows)\n") {
		t.Errorf("a long table has %d lines", strings.Count(got, "\n"))
	}
}

func TestDataCannotDriveATerminal(t *testing.T) {
	const controls = "\x1b\a\r\x7f\u009b\u202e"
	row := [][]byte{[]byte(controls), nil, nil}
	outputs := []string{describe("ERROR", sqlerr.New(sqlerr.SyntaxError, controls).At(1).In(controls), script{controls + ".", controls, 1})}
	for _, format := range []fileformat.Format{tableFormat, fileformat.CSV, fileformat.JSON} {
		outputs = append(outputs, render(t, format, true, row))
	}
	for _, got := range outputs {
		if strings.ContainsAny(got, controls) {
			t.Errorf("printed %q", got)
		}
	}
	if _, err := newOutput(io.Discard, tableFormat, true).copyOut(true); err == nil {
		t.Error("a terminal would get binary data")
	}
	var decoded struct{ City string }
	if err := json.Unmarshal([]byte(render(t, "json", true, row)), &decoded); err != nil || decoded.City != controls {
		t.Errorf("JSON gave back %q: %v", decoded, err)
	}
}

func TestErrorPointsAtItsPlace(t *testing.T) {
	sql := "SELECT\n\t'大', nme\nFROM t"
	err := sqlerr.New(sqlerr.UndefinedColumn, "no such column").At(strings.Index(sql, "nme") + 1).WithHint("Try name.")
	const want = "a.sql:7: ERROR 42703: no such column\nLINE 8:  '大', nme\n               ^\nHINT: Try name.\n"
	if got := describe("ERROR", err, script{sql, "a.sql", 7}); got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}
