//go:build services

package function

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

// PostgreSQL lacks time_bucket, so each form is compared with SQL that means the same.
func TestTimeBucketAgreesWithItsDefinition(t *testing.T) {
	o, s := connect(t), sampler{rand.New(rand.NewPCG(*seed, 0))}
	o.exec("SET TIME ZONE 'UTC'")
	var got, definitions []string
	check := func(definition string, f *Func, args ...string) {
		result, _ := outcome(t, f, time.UTC, args)
		got, definitions = append(got, result), append(definitions, definition)
	}
	bucketOf := func(width, wall, origin string) string {
		if width[len(width)-3:] != "mon" {
			return fmt.Sprintf("date_bin('%s', %s, %s)", width, wall, origin)
		}
		month := func(of string) string {
			return fmt.Sprintf("(extract(year FROM %s) * 12 + extract(month FROM %[1]s))", of)
		}
		return fmt.Sprintf("(date_trunc('month', %s) + interval '%s' * floor((%s - %s) / extract(month FROM interval '%[2]s')))",
			origin, width, month(wall), month(origin))
	}
	for range 20 * *calls {
		width, zone := s.oneOf("1 day|7 days|3 days|1 mon|3 mon|7 mon"), s.oneOf("UTC|America/Chicago|America/Sao_Paulo|Australia/Lord_Howe")
		at := time.Date(2+s.IntN(9997), 1, 1+s.IntN(365), 0, s.IntN(1440), 0, 0, time.UTC)
		if s.IntN(2) == 0 {
			at = time.Date(2018, time.Month(2+s.IntN(10)), 1+s.IntN(20), 0, s.IntN(1440), 0, 0, time.UTC)
		}
		when, origin, shift := at.Format(time.DateTime), s.oneOf("1999-12-30|2024-05-01|0001-02-01"), s.oneOf("0|-90 minutes|2 days 6 hours")
		plain, monday := "timestamp '"+when+"'", "timestamp '2000-01-03'"
		check(bucketOf(width, plain, monday)+"::date", resolve(t, "time_bucket", interval, date), width, when)
		local := func(instant string) string { return fmt.Sprintf("(timestamptz '%s' AT TIME ZONE '%s')", instant, zone) }
		check(fmt.Sprintf("(%s + '%s') AT TIME ZONE '%s'", bucketOf(width, "("+local(when)+" - interval '"+shift+"')", local(origin)), shift, zone),
			resolve(t, "time_bucket", interval, timestamptz, text, timestamptz, interval), width, when, zone, origin, shift)

		width = s.oneOf(width + "|7 minutes|5 hours")
		check(bucketOf(width, plain, "timestamp '"+origin+"'"), resolve(t, "time_bucket", interval, timestamp, timestamp), width, when, origin)
		check(fmt.Sprintf("date_trunc('hour', timestamptz '%s', 'America/Chicago')", when),
			resolve(t, "time_bucket", interval, timestamptz, text), "1 hour", when, "America/Chicago")

		n, x, offset := fmt.Sprint(1+s.IntN(50)), fmt.Sprint(s.IntN(400)-200), fmt.Sprint(s.IntN(400)-200)
		check(fmt.Sprintf("floor((%s - %s) / %s.0) * %[3]s + %[2]s", x, offset, n), resolve(t, "time_bucket", int4, int4, int4), n, x, offset)
	}
	for i, want := range o.outcomes(definitions) {
		if got[i] != want {
			t.Errorf("-seed=%d: %s\n got %s\nwant %s", *seed, definitions[i], got[i], want)
		}
	}
}
