package ingest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/fuzztest"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func TestName(t *testing.T) {
	for field, want := range map[string]string{
		"Primary Type": "primary_type", "isRobot": "is_robot", "user": "user_", " FBI Code ": "fbi_code",
		"HTTPStatus": "http_status", "userIDs": "user_ids", "utf8String": "utf8_string", "S7UX": "s7ux",
		":@region_6mkv": "region_6mkv", "2020": "_2020", "Größe (m)": "größe_m", "Cafe\u0301": "café", "%": "",
		strings.Repeat("é", 40): strings.Repeat("é", 31),
	} {
		if got := Name(field); got != want || Name(got) != got {
			t.Errorf("%q: got %q and then %q, want %q", field, got, Name(got), want)
		}
	}
}

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		fields, columns string
		want            []int
	}{
		{"ISROBOT,User,other", "user_,is_robot", []int{1, 0, -1}},
		{"Total,total,", "total,total_2,column_3", []int{0, 1, 2}},
		{"Total,total", "total,Total", []int{1, 0}},
		{"order id,user", "user,OrderId", []int{1, 0}},
		{"a,a", "a", []int{0, -1}},
		{"Growth %", "growth,growth_pct", []int{1}},
		{"Growth %,growth_pct", "growth,growth_pct", []int{0, 1}},
		{"Price (€),Price ($),%", "price_dollar,price_euro,pct", []int{1, 0, 2}},
		{"_id,id", "id,id_2", []int{1, 0}},
	} {
		var columns []catalog.Column
		for name := range strings.SplitSeq(c.columns, ",") {
			columns = append(columns, catalog.Column{Name: name})
		}
		if got := Match(strings.Split(c.fields, ","), columns); !slices.Equal(got, c.want) {
			t.Errorf("%s into %s: got %v, want %v", c.fields, c.columns, got, c.want)
		}
	}
}

func TestInferredTypes(t *testing.T) {
	for kind, columns := range map[types.Kind][]string{
		types.Bool:        {"true|FALSE|t", "yes|No|NA", "Y|N"},
		types.Int8:        {"0|-7| 12 |NULL", "1,234,567|(8)|+9|1,00,000", "9223372036854775807|-9223372036854775808"},
		types.Float8:      {"1|2.5|.5|-0", "1e-05|1.5E3", "0.30000000000000004|0.10000000000000001|1.500000000000000000", "1|NaN|-inf", "1,5|1.234,5"},
		types.Date:        {"2024-01-31|2024/01/31|31 Jan 2024|Jan 31, 2024", "31.01.2024|1.2.2024", "1/2/24|31-Jan-24|NaN", "31.01.24"},
		types.Timestamp:   {"2024-01-31|2024-01-31T01:02:03.000|1/31/2024 1:02 PM"},
		types.TimestampTZ: {"2024-01-31T01:02:03Z|2024-01-31 01:02+05:30"},
		types.UUID:        {"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
		types.Text: {
			"", "NaN", "F", "1|true", "1|0820", "+4930123", "12E3", "1.", "1,5|1.5", "9223372036854775808", "9007199254740993|0.5",
			"0.12345678901234567891", "1e-999", "1.2.10", "10.11.12", "2024-02-30", "2024-123", "1 2 2024", "10.0.0.1", "May", "epoch",
			"a0eebc999c0b4ef8bb6d6bb9bd380a11", "NA", "N", "(1)|(2)", "+1|+49", "$5", "5%", "192.168.100.200", "555 123 456", "1,23,4",
		},
	} {
		for _, column := range columns {
			if got := Evidence(0).With(strings.Split(column, "|")).Type(); got.Kind != kind {
				t.Errorf("%q: got %s, want %s", column, got, kind)
			}
		}
	}
}

func TestConverterAgreesWithFormat(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	digits := func() string { return fmt.Sprintf("%020d", rng.Uint64())[rng.IntN(21):] }
	outcome := func(v *vector.Vector, err error) string {
		if err != nil {
			return err.Error()
		}
		return string(format.BinaryPrinter(v.Type)(nil, v, 0))
	}
	for range 20_000 {
		text := []string{"", "", "-", "+"}[rng.IntN(4)] + digits() + []string{"", "." + digits()}[rng.IntN(2)]
		if rng.IntN(8) == 0 {
			text = fmt.Sprintf("%04d-%02d-%02d", rng.IntN(10000), rng.IntN(14), rng.IntN(33))
		}
		if at := rng.IntN(4*len(text) + 1); at < len(text) { // the bytes next to the digits, and some others
			text = text[:at] + string("/:-. a"[rng.IntN(6)]) + text[at+1:]
		}
		for _, kind := range []types.Kind{types.Date, types.Bool, types.Int2, types.Int8, types.Float8} {
			v := new(vector.Vector)
			v.Reset(kind.Type(), 1)
			_, err := NewCopyConverter(v.Type, nil).Convert(v, 0, []string{text})
			if got, want := outcome(v, err), outcome(format.ParseValue(v.Type, nil, text)); got != want {
				t.Fatalf("%q as %s: got %q, want %q", text, kind, got, want)
			}
		}
	}
}

func TestNumericsAreNotRounded(t *testing.T) {
	for _, c := range []struct {
		scale      int
		text, want string
	}{
		{2, "1e-05", ""}, {2, "1.234E0", ""}, {2, "1_000.125", ""}, {2, "1.234", ""}, {-2, "1250", ""},
		{2, "1.234e+1", "12.34"}, {2, "1e3", "1000.00"}, {2, "NaN", "NaN"}, {-2, "1,200", "1200"},
	} {
		v := new(vector.Vector)
		v.Reset(types.NumericOf(9, c.scale), 1)
		_, err := NewConverter(v.Type, new(Options), nil).Convert(v, 0, []string{c.text})
		if got := v.Decimals[0].String(); c.want == "" && !sqlerr.Is(err, sqlerr.NumericOutOfRange) || c.want != "" && (err != nil || got != c.want) {
			t.Errorf("%s as %s: got %s, %v", c.text, v.Type, got, err)
		}
	}
}

func TestALongNameTakesOnePass(t *testing.T) {
	const words = 20_000
	fuzztest.Frugal(t, 0)
	if got := Name(strings.Repeat("AAb", words)); !strings.HasPrefix(got, "a_ab_a_ab") {
		t.Errorf("got %q", got)
	}
}

func BenchmarkConvert(b *testing.B) {
	for name, c := range map[string]struct {
		kind types.Kind
		text func() string
	}{
		"short integers": {types.Int4, func() string { return fmt.Sprint(rand.IntN(1 << rand.IntN(14))) }},
		"hashes":         {types.Int8, func() string { return fmt.Sprint(rand.Int64()) }},
		"doubles":        {types.Float8, func() string { return fmt.Sprint(float64(rand.IntN(1e8)) / 1e6) }},
	} {
		b.Run(name, func(b *testing.B) {
			texts, v := make([]string, 1<<16), new(vector.Vector)
			for i := range texts {
				texts[i] = c.text()
			}
			v.Reset(c.kind.Type(), len(texts))
			for converter := NewCopyConverter(v.Type, nil); b.Loop(); {
				if _, err := converter.Convert(v, 0, texts); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(texts)), "ns/value")
		})
	}
}
