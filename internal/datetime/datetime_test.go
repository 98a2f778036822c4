package datetime

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/types"
)

func TestCalendarAgreesWithPackageTime(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range int64(200_000) {
		days := i - 100_000
		if i%4 == 0 {
			days = MinDate + rng.Int64N(MaxDate-MinDate)
		}
		want := time.Unix(days*86400, 0).UTC()
		wantYear, wantWeek := want.ISOWeek()
		year, month, day := Civil(days)
		isoYear, week := ISOWeek(days)
		if year != want.Year() || month != int(want.Month()) || day != want.Day() || Days(year, month, day) != days ||
			Weekday(days) != int(want.Weekday()) || isoYear != wantYear || week != wantWeek ||
			(day == DaysInMonth(year, month)) != (want.AddDate(0, 0, 1).Day() == 1) {
			t.Fatalf("day %d is %d-%d-%d, week %d of %d; want %s", days, year, month, day, week, isoYear, want)
		}
	}
	if MinDate != Days(-4713, 11, 24) || MaxDate != Days(5874897, 12, 31) || lastTimestampDay != Days(294246, 12, 31) {
		t.Error("the limits are not the dates that they claim to be")
	}
}

func TestZonesRememberOnlyWhatHolds(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for _, name := range []string{"america/havana", "AUSTRALIA/LORD_HOWE", "Pacific/Apia", "utc-5:45"} {
		location, err := LoadZone(name)
		if err != nil {
			t.Fatal(err)
		}
		zone := NewZone(location)
		var buckets [Millennium + 1]Bucket
		for at := Days(2005, 1, 1) * MicrosPerDay; at < Days(2045, 1, 1)*MicrosPerDay; at += rng.Int64N(MicrosPerDay) {
			if _, want := time.UnixMicro(at).In(location).Zone(); zone.Offset(at) != int64(want)*MicrosPerSecond {
				t.Fatalf("%s at %d: offset %d, want %d s", name, at, zone.Offset(at), want)
			}
			if wall := zone.ToWall(at); zone.ToWall(zone.ToUTC(wall)) != wall || zone.ToUTC(wall) < at {
				t.Fatalf("%s at %d: the wall clock leads back to %d", name, at, zone.ToUTC(wall))
			}
			unit := Unit(rng.IntN(len(buckets)))
			fresh := NewZone(location).Truncate(at, unit)
			if kept := buckets[unit]; !fresh.holds(at) || kept.holds(at) && kept.Start != fresh.Start {
				t.Fatalf("%s at %d, unit %d: kept %v, fresh %v", name, at, unit, kept, fresh)
			}
			buckets[unit] = fresh
		}
	}
}

func TestFastPathsAgreeWithDecoder(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	pick := func(choices ...string) string { return choices[rng.IntN(len(choices))] }
	taken := 0
	for range 20_000 {
		text := fmt.Sprintf(pick("%04d-%02d-%02d", "%[2]d/%[3]d/%04[1]d", "%02[3]d/%02[2]d/%04[1]d"), rng.IntN(2100), rng.IntN(14), rng.IntN(33))
		if rng.IntN(5) > 0 {
			text += fmt.Sprintf(pick(" %02d:%02d:%02d", "T%02d:%02d:%02d", " %[1]d:%02[2]d"), rng.IntN(26), rng.IntN(62), rng.IntN(62))
			text += pick("", "", " AM", " PM", ".5", ".", ".1234567", "Z", "+05:30", ".25-08", "+16", "x")
		}
		if at := rng.IntN(4 * len(text)); at < len(text) {
			text = text[:at] + pick("/", ":", "-", ";", " ", "a", "\xb9") + text[at+1:]
		}
		d := decoder{order: Order(rng.IntN(2))}
		if got, ok := parseCommon(text, d.order); ok {
			taken++
			if want, err := d.decode(text); err != nil || got != want {
				t.Fatalf("%q: the fast path gives %v, the decoder %v, %v", text, got, want, err)
			}
		}
	}
	if taken < 1000 {
		t.Errorf("only %d texts took a fast path", taken)
	}
}

func TestAddKeepsTheWallClockForDaysOnly(t *testing.T) {
	location, err := LoadZone("Europe/Paris")
	if err != nil {
		t.Fatal(err)
	}
	zone := NewZone(location)
	start, err := zone.ParseTimestamp("30/03/2024 12:00", DayFirst)
	if err != nil {
		t.Fatal(err)
	}
	for span, want := range map[types.Span]string{
		{Days: 1}:              "2024-03-31 12:00:00+02",
		{Micros: MicrosPerDay}: "2024-03-31 13:00:00+02",
		{Months: -1}:           "2024-02-29 12:00:00+01",
		InfiniteSpan:           "infinity",
	} {
		if sum, err := zone.Add(start, span); err != nil || string(zone.AppendTimestamp(nil, sum)) != want {
			t.Errorf("+ %v: got %s, %v; want %s", span, zone.AppendTimestamp(nil, sum), err, want)
		}
	}
}

// holds reports whether t is known to truncate to b.Start.
func (b Bucket) holds(t int64) bool { return b.From <= t && t < b.To }
