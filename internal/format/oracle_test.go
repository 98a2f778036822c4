//go:build services

package format_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/pgtest"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// An oracle is a real PostgreSQL, in some time zone.
type oracle struct {
	*testing.T
	conn *pgconn.PgConn
	zone *time.Location
	rng  *rand.Rand
}

func connect(t *testing.T) *oracle {
	conn := pgtest.Connect(t).PgConn()
	o := &oracle{T: t, conn: conn, rng: rand.New(rand.NewPCG(1, 2))}
	o.ask("SET DateStyle = 'ISO, MDY'")
	o.setZone("UTC")
	return o
}

// ask returns the first value of a query's text result, or its SQLSTATE.
func (o *oracle) ask(query string, args ...string) string {
	var params [][]byte
	for _, arg := range args {
		params = append(params, []byte(arg))
	}
	result := o.conn.ExecParams(o.Context(), query, params, nil, nil, nil).Read()
	var refusal *pgconn.PgError
	switch {
	case errors.As(result.Err, &refusal):
		return "error " + refusal.Code
	case result.Err != nil:
		o.Fatal(result.Err)
	case len(result.Rows) > 0:
		return string(result.Rows[0][0])
	}
	return ""
}

func (o *oracle) setZone(name string) {
	var err error
	if o.zone, err = datetime.SettingZone(name); err != nil {
		o.Fatal(err)
	}
	if want := o.ask("SELECT set_config('TimeZone', $1, false)", name); o.zone.String() != want {
		o.Errorf("zone %s is called %s, want %s", name, o.zone, want)
	}
}

func (o *oracle) show(v *vector.Vector, err error) string {
	if err != nil {
		return "error " + string(sqlerr.From(err).Code)
	}
	return string(format.TextPrinter(v.Type, o.zone)(nil, v, 0))
}

// check compares how a text is read, and both printed forms of its value.
func (o *oracle) check(t types.Type, text string) {
	o.Helper()
	query := fmt.Sprintf("SELECT $1::%s", t)
	if t.Mod == 0 {
		query = "SELECT $1::" + t.ShortName() // the word character alone would mean character(1)
	}
	v, err := format.ParseValue(t, o.zone, text)
	if got, want := o.show(v, err), o.ask(query, text); got != want {
		o.Errorf("%q as %s in %s: got %s, want %s", text, t, o.zone, got, want)
		return
	}
	if err != nil {
		return
	}
	want := o.conn.ExecParams(o.Context(), query, [][]byte{[]byte(text)}, nil, nil, []int16{1}).Read().Rows[0][0]
	if got := format.BinaryPrinter(t)(nil, v, 0); !bytes.Equal(got, want) {
		o.Errorf("%q as binary %s: got %x, want %x", text, t, got, want)
	}
}

func (o *oracle) pick(choices string) string {
	list := strings.Split(choices, "|")
	return list[o.rng.IntN(len(list))]
}

func TestSpellingsAgreeWithPostgres(t *testing.T) {
	o := connect(t)
	o.setZone("america/new_york")
	for typ, texts := range spellings {
		for text := range strings.SplitSeq(texts, "|") {
			o.check(typ, text)
		}
	}
}

func TestFloatsAgreeWithPostgres(t *testing.T) {
	o := connect(t)
	for range 500 {
		o.check(types.Float8.Type(), strconv.FormatFloat(math.Float64frombits(o.rng.Uint64()), 'g', 17, 64))
		round := fmt.Sprintf("%de%d", o.rng.Int64N(1<<o.rng.IntN(50)), o.rng.IntN(34)-10)
		o.check(types.Float8.Type(), round)
		o.check(types.Float4.Type(), round)
		o.check(types.Float4.Type(), fmt.Sprintf("%d0", o.rng.IntN(1e7)))
	}
}

func TestComposedTimestampsAgreeWithPostgres(t *testing.T) {
	o := connect(t)
	o.setZone("Europe/London")
	for range 1500 {
		date := strings.NewReplacer("Y", o.pick("2024|1999|0044|69|70|12345|1900|0000"), "M", o.pick("1|02|03|10|12|13"),
			"D", o.pick("1|08|27|29|31|0"), "N", o.pick("jan|feb|september|oct")).
			Replace(o.pick("Y-M-D|Y-M-D|M/D/Y|Y/M/D|M.D.Y|N D, Y|D N Y|D-N-Y|Y-N-D|N-D-Y|YMD|sat N D Y|Y N D|M D Y"))
		clock := o.pick("| 01:30:00|T01:30:00| 1:30| 12:00:01 AM| 12:15pm| 13:00 PM| 24:00:00| 23:59:60| 04:05:06.789| 04:05:06.1234565| 040506| 25:00")
		text := date + clock + o.pick("|||| Z|+05:30| -8| +0100| PST| Asia/Tokyo| BC| +16| UTC+3| x")
		o.check([]types.Kind{types.Date, types.Timestamp, types.TimestampTZ}[o.rng.IntN(3)].Type(), text)
	}
}

func TestZoneNamesAgreeWithPostgres(t *testing.T) {
	o := connect(t)
	names := o.ask(`SELECT string_agg(name, ' ') FROM pg_timezone_names WHERE name ~ '^[A-Z]'`)
	for name := range strings.FieldsSeq(names) {
		if zone, err := datetime.SettingZone(strings.ToUpper(name)); err != nil || zone.String() != name {
			t.Errorf("%s is found as %v: %v", name, zone, err)
		}
	}
	for name := range strings.FieldsSeq(`+05:30 -3 utc+3 <+02>-02 nowhere z zulu ut utc uct gmt wet bst cet met mez wat cest
		mest mesz eet sast ist eest eat idt msk pkt npt ict awst hkt myt pht jst kst acst aest acdt aedt nzst nzdt brst ndt
		adt brt nst ast edt est cdt cst mdt mst pdt pst akdt akst hst`) {
		got := "error 22023"
		if zone, err := datetime.LoadZone(name); err == nil {
			got = string(datetime.AppendTimestamp(nil, datetime.NewZone(zone).ToWall(1720000000e6)))
		}
		if want := o.ask("SELECT to_timestamp(1720000000) AT TIME ZONE $1", name); got != want {
			t.Errorf("at time zone %s: got %s, want %s", name, got, want)
		}
	}
}

func (o *oracle) randomSpan() (types.Span, string) {
	field := func(limit int64) int64 { return (o.rng.Int64N(2*limit) - limit) * o.rng.Int64N(2) }
	span := types.Span{Months: int32(field(30)), Days: int32(field(4)), Micros: field(1e11)}
	if o.rng.IntN(20) == 0 {
		span = datetime.NegInfiniteSpan
	}
	return span, string(datetime.AppendInterval(nil, span))
}

func TestArithmeticAgreesWithPostgres(t *testing.T) {
	o := connect(t)
	expect := func(got, query string, args ...string) {
		t.Helper()
		if want := o.ask("SELECT "+query, args...); got != want {
			t.Errorf("%s with %q in %s: got %s, want %s", query, args, o.zone, got, want)
		}
	}
	instant := func(x int64, err error) string { return o.show(vector.Of(types.TimestampTZ.Type(), x), err) }
	interval := func(s types.Span, err error) string { return o.show(vector.Of(types.Interval.Type(), s.Pair()), err) }
	for _, name := range []string{"UTC", "America/Sao_Paulo", "America/Havana", "Australia/Lord_Howe", "Pacific/Apia", "5.75", "-8"} {
		o.setZone(name)
		zone := datetime.NewZone(o.zone)
		for range 100 {
			near := time.Unix(o.rng.Int64N(3e9), 0).In(o.zone)
			if change, _ := near.ZoneBounds(); !change.IsZero() {
				near = change
			}
			x := near.UnixMicro() + (o.rng.Int64N(200)-100)>>o.rng.IntN(5)*20*datetime.MicrosPerMinute
			text, wall := instant(x, nil), x+o.rng.Int64N(2)*zone.Offset(near.UnixMicro())
			a, aText := o.randomSpan()
			b, bText := o.randomSpan()
			factor := []float64{0.1, 1.0 / 3, -2.5, 7, 1e12, math.Inf(1)}[o.rng.IntN(6)]
			unitName := o.pick("ms|second|minute|hour|day|week|month|quarter|year|decade|century|millennium")
			unit, _ := datetime.ParseUnit(unitName)

			o.check(types.Interval.Type(), aText)
			expect(instant(zone.ToUTC(wall), nil), "$1::timestamp::timestamptz", string(datetime.AppendTimestamp(nil, wall)))
			expect(instant(zone.Add(x, a)), "$1::timestamptz + $2::interval", text, aText)
			expect(instant(zone.Truncate(x, unit).Start, nil), "date_trunc($1, $2::timestamptz)", unitName, text)
			expect(interval(datetime.Difference(x, 1e15)), "$1::timestamptz - to_timestamp(1e9)", text)
			expect(interval(datetime.SubtractSpans(a, b)), "$1::interval - $2::interval", aText, bText)
			expect(interval(datetime.MultiplySpan(a, factor)), "$1::interval * $2::float8", aText, fmt.Sprint(factor))
			expect(interval(datetime.DivideSpan(a, factor)), "$1::interval / $2::float8", aText, fmt.Sprint(factor))
		}
	}
}
