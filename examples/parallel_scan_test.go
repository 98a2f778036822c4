package examples_test

import (
	"fmt"
	"testing"
)

func TestParallelScan(t *testing.T) {
	t.Parallel()
	const rows, splits, workers, chunk = 30_000, 7, 3, 1000
	e := start(t, append([]string{"go", "run", "./parallel-scan"},
		row("-rows", rows, "-splits", splits, "-workers", workers, "-chunk", chunk)...)...).finish()

	var payments, valid, cents [3]int
	for n := 1; n <= rows; n++ {
		card, sum := fmt.Sprint(4_000_000_000_000_000+n*7919), 0
		for i := 0; i < len(card); i += 2 {
			sum += int("0246813579"[card[i]-'0']-'0') + int(card[i+1]-'0')
		}
		if payments[n%3]++; sum%10 == 0 {
			valid[n%3]++
			cents[n%3] += 100 + n%5000
		}
	}
	var want [][]string
	for i, city := range []string{"Lima", "Osaka", "Oslo"} {
		want = append(want, row(city, payments[i], valid[i], cents[i]))
	}
	e.expect("city payments valid_cards valid_cents", want)
	e.find(fmt.Sprintf("(Deleted %d payments)", rows/2))

	summaries := e.table("worker splits chunks rows reading_ms adding_ms")
	var total struct{ splits, chunks, rows int }
	for _, s := range summaries {
		total.splits += number(t, s[1])
		total.chunks += number(t, s[2])
		total.rows += number(t, s[3])
	}
	if len(summaries) != workers || total.splits != splits || total.rows != rows ||
		total.chunks < rows/chunk || total.chunks > rows/chunk+splits {
		t.Errorf("%d workers read %+v", len(summaries), total)
	}
}
