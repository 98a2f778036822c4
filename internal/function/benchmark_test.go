package function

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func column[T vector.Value](k types.Kind, next func() T) *vector.Vector {
	v := vector.New(k.Type())
	for range vector.BlockRows {
		vector.Push(v, next())
	}
	return v
}

func BenchmarkKernels(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 0))
	ints, doubles := column(bigint, func() int64 { return r.Int64N(1e6) }), column(float8, r.Float64)
	prices := column(decimal, func() numeric.Decimal { return numeric.New(1+r.Int64N(1e6), 2) })
	streets := column(text, func() string { return fmt.Sprintf("%03dXX W %dTH ST", r.IntN(999), r.IntN(99)) })
	scattered := column(timestamptz, func() int64 { return 1e15 + r.Int64N(25*365*datetime.MicrosPerDay) })
	ordered := vector.Of(scattered.Type, slices.Sorted(slices.Values(scattered.Ints))...)
	minutes := constantOf(interval, types.Span{Micros: 5 * datetime.MicrosPerMinute}.Pair())
	tags := column(text.Array(), func() string {
		return string(vector.AppendArray(nil, streets, []uint32{r.Uint32N(50), r.Uint32N(50), r.Uint32N(50), r.Uint32N(50)}))
	})
	oneTag := constantOf(text.Array(), string(vector.AppendArray(nil, streets, []uint32{7})))
	for _, c := range []struct {
		label, name, zone string
		args              []*vector.Vector
	}{
		{"add ints", "+", "UTC", []*vector.Vector{ints, ints}},
		{"multiply ints", "*", "UTC", []*vector.Vector{ints, ints}},
		{"mod constant", "%", "UTC", []*vector.Vector{ints, constantOf[int64](bigint, 97)}},
		{"multiply doubles", "*", "UTC", []*vector.Vector{doubles, doubles}},
		{"add numerics", "+", "UTC", []*vector.Vector{prices, prices}},
		{"multiply numerics", "*", "UTC", []*vector.Vector{prices, prices}},
		{"divide numerics", "/", "UTC", []*vector.Vector{prices, prices}},
		{"like prefix", "~~", "UTC", []*vector.Vector{streets, constantOf(text, "01%")}},
		{"like contains", "~~", "UTC", []*vector.Vector{streets, constantOf(text, "%7TH%")}},
		{"array element", Subscript, "UTC", []*vector.Vector{tags, constantOf[int64](int4, 2)}},
		{"any of a column", Quantified("=", false), "UTC", []*vector.Vector{constantOf(text, streets.Strings[7]), tags}},
		{"any of a constant", Quantified("=", false), "UTC", []*vector.Vector{streets, constantOf(text.Array(), tags.Strings[0])}},
		{"array contains", "@>", "UTC", []*vector.Vector{tags, oneTag}},
		{"array append", "||", "UTC", []*vector.Vector{tags, streets}},
		{"hour", "date_trunc", "UTC", []*vector.Vector{constantOf(text, "hour"), scattered}},
		{"month scattered", "date_trunc", "UTC", []*vector.Vector{constantOf(text, "month"), scattered}},
		{"month scattered in zone", "date_trunc", "America/Chicago", []*vector.Vector{constantOf(text, "month"), scattered}},
		{"day scattered in zone", "date_trunc", "America/Chicago", []*vector.Vector{constantOf(text, "day"), scattered}},
		{"bucket", "time_bucket", "UTC", []*vector.Vector{minutes, scattered}},
		{"bucket scattered in zone", "time_bucket", "UTC", []*vector.Vector{minutes, scattered, constantOf(text, "America/Chicago")}},
		{"bucket of months", "time_bucket", "UTC", []*vector.Vector{constantOf(interval, types.Span{Months: 2}.Pair()), scattered}},
		{"to_char", "to_char", "UTC", []*vector.Vector{scattered, constantOf(text, "YYYY-MM-DD")}},
		{"extract year", "extract", "UTC", []*vector.Vector{constantOf(text, "year"), scattered}},
		{"extract hour", "extract", "UTC", []*vector.Vector{constantOf(text, "hour"), scattered}},
		{"date", "date", "UTC", []*vector.Vector{scattered}},
		{"date ordered in zone", "date", "America/Chicago", []*vector.Vector{ordered}},
		{"date scattered in zone", "date", "America/Chicago", []*vector.Vector{scattered}},
	} {
		b.Run(c.label, func(b *testing.B) {
			var kinds []types.Kind
			for _, arg := range c.args {
				kinds = append(kinds, arg.Type.Kind)
			}
			call := newCall(b, resolve(b, c.name, kinds...), zoneNamed(b, c.zone), slices.Clone(c.args)...)
			b.ReportAllocs()
			for b.Loop() {
				call()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*vector.BlockRows), "ns/row")
		})
	}
}
