package datetime

import (
	"slices"
	"testing"
	"time"
)

func TestOffsetsPassTheLastDayOfALeapYear(t *testing.T) {
	location, err := LoadZone("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	from, to := time.Date(2040, 10, 1, 0, 0, 0, 0, time.UTC), time.Date(2041, 4, 1, 0, 0, 0, 0, time.UTC)
	var hours []int64
	for start, offset := range Offsets(location, from.UnixMicro(), to.UnixMicro()) {
		if hours = append(hours, offset/MicrosPerHour); len(hours) > 5 {
			t.Fatalf("periods go on at %v", time.UnixMicro(start).UTC())
		}
	}
	if got, want := slices.Compact(hours), []int64{-4, -5, -4}; !slices.Equal(got, want) {
		t.Errorf("the offsets are %v hours, want %v", got, want)
	}
}
