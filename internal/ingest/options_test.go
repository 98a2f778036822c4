package ingest

import (
	"io"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/charmap"

	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/fileformat"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

// optionsOf takes settings such as "skip 2 & header false".
func optionsOf(text string) (*Options, error) {
	var settings []Setting
	for setting := range strings.SplitSeq(text, " & ") {
		name, value, _ := strings.Cut(setting, " ")
		settings = append(settings, Setting{name, value})
	}
	return ParseOptions(settings, func(name string) (types.Type, error) {
		if t, known := map[string]types.Type{"text": types.Text.Type(), "numeric(12, 2)": types.NumericOf(12, 2)}[name]; known {
			return t, nil
		}
		return types.Type{}, sqlerr.New(sqlerr.UndefinedObject, "no type %q", name)
	})
}

func TestOptions(t *testing.T) {
	for text, want := range map[string]Options{
		"format TSV":                         {Format: fileformat.CSV, Delimiter: '\t'},
		"delimiter ; & format tsv":           {Format: fileformat.CSV, Delimiter: ';'},
		`delimiter \t & quote none`:          {Delimiter: '\t', Quote: new(byte(0))},
		"header & skip 0":                    {Header: new(true), Skip: new(0)},
		"null NA & null -":                   {Nulls: []string{"NA", "-"}},
		"encoding UTF8":                      {},
		"encoding WIN1252":                   {Encoding: charmap.Windows1252},
		"date_order DMY & decimal comma":     {DateOrder: new(datetime.DayFirst), Decimal: ','},
		"thousands none & max_expansion 999": {Thousands: new(""), MaxExpansion: 999},
		"type a=numeric(12, 2), b c=text":    {Types: []ColumnType{{"a", types.NumericOf(12, 2)}, {"b c", types.Text.Type()}}},
	} {
		if got, err := optionsOf(text); err != nil || !reflect.DeepEqual(*got, want) {
			t.Errorf("%s gave %+v, %v", text, got, err)
		}
	}
	for code, texts := range map[sqlerr.Code][]string{
		sqlerr.SyntaxError:     {"delimeter ;", "skip 1 & skip 1"},
		sqlerr.DuplicateColumn: {"type a=text & type a=text"},
		sqlerr.UndefinedObject: {"type a=txt"},
		sqlerr.InvalidParameterValue: {
			"format xlsx", "delimiter ab", "delimiter", `delimiter "`, "delimiter ' & quote '", "skip -1", "header maybe",
			"encoding klingon", "decimal , & thousands ,", "type a", "type a=b=c", "timezone Mars/Olympus", "max_expansion 0",
		},
	} {
		for _, text := range texts {
			if _, err := optionsOf(text); !sqlerr.Is(err, code) {
				t.Errorf("%s gave %v, want %s", text, err, code)
			}
		}
	}
}

func TestTextIsDecoded(t *testing.T) {
	for _, c := range []struct {
		stored, want string
		opts         Options
	}{
		{stored: "", want: ""},
		{stored: "a\xe9", want: "a\xe9"},
		{stored: "\ufeffé", want: "é"},
		{stored: "\ufeffa\xe9", want: "a\xe9"},
		{stored: "\xff\xfe\xe9\x00", want: "é"},
		{stored: "\xfe\xff\x00\xe9", want: "é"},
		{stored: "\xe9", want: "é", opts: Options{Encoding: charmap.Windows1252}},
		{stored: "\ufeffé", want: "é", opts: Options{Encoding: charmap.Windows1252}},
	} {
		stream, err := InputOf("a", strings.NewReader(c.stored), int64(len(c.stored))).OpenText(t.Context(), c.opts.Encoding)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := io.ReadAll(stream); string(got) != c.want || err != nil {
			t.Errorf("%q gave %q, %v", c.stored, got, err)
		}
		stream.Close()
	}
}

func TestAZoneCountsEastwards(t *testing.T) {
	for zone, want := range map[string]int{"+02:00": 120, "UTC+2": 120, "gmt-0330": -210, "UTC": 0, "Asia/Kolkata": 330} {
		opts, err := optionsOf("timezone " + zone)
		if err != nil {
			t.Fatal(err)
		}
		if _, seconds := time.Date(2024, 1, 1, 0, 0, 0, 0, opts.Zone).Zone(); seconds != 60*want {
			t.Errorf("%s lies %d minutes east, want %d", zone, seconds/60, want)
		}
	}
}
