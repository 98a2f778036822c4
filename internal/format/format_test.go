package format_test

import (
	"strings"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

const (
	integers = "0|-0|+7| 12 |007|1_000|1__0|_1|1_|0x1F|-0X_ff|0o17|0b101|0b2|0x||-|1.0|1e3|1 2|32767|32768|-32768|-32769|2147483648|" +
		"9223372036854775807|9223372036854775808|-9223372036854775808|-9223372036854775809|99999999999999999999|0xffffffffffffffff"
	floats = "0|-0|1.5| 2.5 |.5|5.|1e15|1e14|123456789012345678|100000|1e6|0.0001|0.00001|1e23|5e-324|1e-400|0e-400|1e400|1e39|1e-46|" +
		"NaN|inf|-Infinity|+INF|infx|1_0|0x10|0x1.8p1||.|e5|1e|33554450|9007199254740993"
	times = "2024-02-29|2023-02-29|2024-1-2 3:4:5|2024-03-10 02:30:00|2024-11-03 01:30:00|2024-01-02T03:04:05.678Z|epoch|infinity|" +
		"-infinity|+infinity|January 8, 1999|8 jan 99|1999.008|J2451187|19990108T040506|990108|02/08/2015 11:43:40 PM|9/1/2018 0:01|" +
		"13/01/2024|0001-01-01 BC|4714-11-24 BC|4714-11-23 BC|5874897-12-31|5874898-01-01|1800-01-01 00:00:00|2040-12-31 12:00|" +
		"Wed Dec 17 07:37:16 1997 PST|1999-12-31 23:59:59.995|2000-01-01 00:00:00.005| 2024-01-02 |2024-01-02 04:05:06+05:30:15|" +
		"2024-01-02 04:05 Nowhere/Land||soon|2024|2024-01|04:05:06|2024-01-02 T|2024-01-02 T é|2024-01-02 04:05:61|2024-01-02 04:05.5"
	clocks = "04:05:06.789|04:05|4:5:6|040506|0405|T040506|04:05 PM|12:00 AM|13:00 PM|24:00|24:00:01|23:59:60|25:00|04:60|046000|allballs|" +
		"04:05:06-08|040506-08|04:05 PST|2024-01-02 04:05|2024-13-02 04:05|2024-01-02|04:05:06.9999999|4|epoch|infinity|noon|"
)

// spellings are good and bad texts of each type, separated by bars.
var spellings = map[types.Type]string{
	types.Bool.Type():                "t|TRUE| yes |y|on|of|o|0|1|n|fal|10||truer",
	types.Int2.Type():                integers,
	types.Int4.Type():                integers,
	types.Int8.Type():                integers,
	types.Float4.Type():              floats,
	types.Float8.Type():              floats,
	types.Numeric.Type():             "0|1.50|-1e3|NaN|1_000.5|x",
	types.Char.Type():                "a |",
	types.CharOf(3):                  "é||abc|abc  | a",
	types.Bytea.Type():               `\x00fF|\x|\x 01 02|\x0 1|\x1|\xg0|abc|é|a\\b|\000\377|\400|\08|\1|\|\X00|\+12|`,
	types.Time.Type():                clocks,
	types.TimeOf(types.Time, 1):      "23:59:59.96|01:02:03.25",
	types.JSONB.Type():               `true|{"b": 1.0, "a": [null, "é"]}|{|`,
	types.Int4.Array().Type():        `{1,NULL,-3}|{}| { } |{ 1 , "2" }|{x}|{1,}|{,1}|{1|1|{1}x|{"NULL"}|[1:2]={1,2}|[2]={1,2}|[1:3]={1}|[1:0]={}|[x|{1,{2}}|`,
	types.Text.Array().Type():        `{a,"b c",""}|{null,"null",\null}|{ a b , c\ }|{"\"","\\","{,}"}|{a"b"}|{"a"b}|{"a" "b"}|{"a}|{a\|{é}|{" "}|{a}}`,
	types.Numeric.Array().Type():     "{1.50,NULL}|{NaN}",
	types.Bytea.Array().Type():       `{"\\x00",""}`,
	types.JSONB.Array().Type():       `{1,"{\"a\": 1}","null",NULL}`,
	types.Interval.Array().Type():    "{1 day,-02:00}",
	types.TimestampTZ.Array().Type(): "{2024-01-02 03:04,infinity}",
	types.ArrayOf(types.CharOf(2)):   "{a,bc ,NULL}",
	types.NumericOf(5, 2):            "1.005|999.995|-12",
	types.Text.Type():                "|é| a |\xff|a\xe2\x28\xa1",
	types.VarcharOf(3):               "abc|éèê|ab|abc  ",
	types.Date.Type():                times,
	types.Timestamp.Type():           times,
	types.TimestampTZ.Type():         times,
	types.TimeOf(types.Timestamp, 2): times,
	types.UUID.Type(): "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11|{A0EEBC999C0B4EF8BB6D6BB9BD380A11}|a0ee-bc99-9c0b-4ef8-bb6d-6bb9-bd38-0a11|" +
		"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a1|a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11-|a0e-ebc999c0b4ef8bb6d6bb9bd380a11|g0eebc999c0b4ef8bb6d6bb9bd380a11|",
	types.Interval.Type(): "0|5|1 day|-1 days +02:03:00|1 year 2 mons 3 days 04:05:06.7|@ 1 hour 30 min ago|1.5 years|1.75 months|-1.5 weeks|" +
		"1-2|-1-2 3 4:05:06|1-12|1h30m|1d2h|100:00|1:2.5|-0:00:01|1 2|1 2 hours|1 day 1 day|day|1 day hour|1 ago|ago|1 quarter|2 decades|" +
		"1 century 1 millennium|250 ms|0.5 us|1.5 s 3 ms|P1Y2M3DT4H5M6.5S|P1.5W|PT-36H|P0001-02-03T04:05:06|P|P1|P1X|infinity|-infinity|" +
		"2147483648 days|178956971 years|2562047788:00:54.775807|2562047789 hours||soon|1:60|3 days ago 2",
}

func TestKnownTexts(t *testing.T) {
	chicago, err := time.LoadLocation("America/Chicago")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		typ        types.Type
		text, want string
	}{
		{types.Bool.Type(), " Yes", "t"},
		{types.Int2.Type(), "-0x80_00", "-32768"},
		{types.Int2.Type(), "32768", "22003"},
		{types.Int8.Type(), "1.0", "22P02"},
		{types.Float8.Type(), "1e23", "9.999999999999999e+22"},
		{types.Float4.Type(), "1234567", "1.234567e+06"},
		{types.Float8.Type(), "1e-400", "22003"},
		{types.NumericOf(5, 2), "1.005", "1.01"},
		{types.Text.Type(), "a\x00", "22021"},
		{types.VarcharOf(2), "éè  ", "éè"},
		{types.VarcharOf(2), "abc", "22001"},
		{types.Date.Type(), "March 15, 44 BC", "0044-03-15 BC"},
		{types.Date.Type(), "2023-02-29", "22008"},
		{types.Date.Type(), "today", "0A000"},
		{types.Timestamp.Type(), "02/08/2015 11:43:40 PM", "2015-02-08 23:43:40"},
		{types.Timestamp.Type(), "294247-01-01", "22008"},
		{types.TimestampTZ.Type(), "2024-03-10 02:30", "2024-03-10 03:30:00-05"},
		{types.TimestampTZ.Type(), "2024-11-03 01:30", "2024-11-03 01:30:00-06"},
		{types.Interval.Type(), "1.5 months ago", "-1 mons -15 days"},
		{types.UUID.Type(), "{A0EEBC999C0B4EF8BB6D6BB9BD380A11}", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
	} {
		var got string
		if v, err := format.ParseValue(c.typ, chicago, c.text); err != nil {
			got = string(sqlerr.From(err).Code)
		} else {
			got = string(format.TextPrinter(c.typ, chicago)(nil, v, 0))
		}
		if got != c.want {
			t.Errorf("%q as %s: got %s, want %s", c.text, c.typ, got, c.want)
		}
	}
}

func TestPrintedFormsAllocateNothing(t *testing.T) {
	buffer := make([]byte, 0, 100)
	for typ, texts := range spellings {
		first, _, _ := strings.Cut(texts, "|")
		v, err := format.ParseValue(typ, nil, first)
		if err != nil {
			t.Fatal(err)
		}
		parse, show := format.TextParser(typ, nil), format.TextPrinter(typ, nil)
		if n := testing.AllocsPerRun(10, func() { err = parse(v, 0, vector.AsString(show(buffer, v, 0))) }); n > 0 || err != nil {
			t.Errorf("%s: %v allocations, error %v", typ, n, err)
		}
	}
}

// FuzzRoundTrip checks that any text is refused with a SQLSTATE, or gives a value that survives both forms.
func FuzzRoundTrip(f *testing.F) {
	for typ, texts := range spellings {
		for text := range strings.SplitSeq(texts, "|") {
			f.Add(uint8(typ.Kind), text)
		}
	}
	f.Add(uint8(types.Record), "()")
	f.Fuzz(func(t *testing.T, kind uint8, text string) {
		if k := types.Kind(kind); !k.Valid() || k.Elem().IsReference() { // whose two forms only a catalog can relate
			return
		}
		typ := types.Kind(kind).Type()
		v, err := format.ParseValue(typ, nil, text)
		if err != nil {
			if sqlerr.Is(err, sqlerr.InternalError) {
				t.Fatalf("%q as %s: %v", text, typ, err)
			}
			return
		}
		show := format.TextPrinter(typ, nil)
		printed, binary := string(show(nil, v, 0)), string(format.BinaryPrinter(typ)(nil, v, 0))
		for _, form := range []struct {
			parse format.Parser
			text  string
		}{{format.TextParser(typ, nil), printed}, {format.BinaryParser(typ), binary}} {
			err := form.parse(v, 0, form.text)
			if typ.Kind == types.Record && form.text == binary && sqlerr.Is(err, sqlerr.FeatureNotSupported) { // as in PostgreSQL
				continue
			}
			if err != nil || string(show(nil, v, 0)) != printed {
				t.Errorf("%q as %s is %s, but its form %q reads as %s: %v", text, typ, printed, form.text, show(nil, v, 0), err)
			}
		}
	})
}
