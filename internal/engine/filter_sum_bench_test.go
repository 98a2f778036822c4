package engine_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/kernel"
)

// BenchmarkFilterSum sums a random half of a 16-bit column that is too large for a cache, on one core: as a query from
// its text to its answer, and as a bare loop. The query also reports its share of the loop's rate.
func BenchmarkFilterSum(b *testing.B) {
	const rows, values, floor = 48 << 20, 10_007, 5000
	c := connect(b, open(b, b.TempDir(), engine.Options{}))
	c.play(fmt.Sprintf(`CREATE TABLE t (x int)
		INSERT INTO t SELECT i * i %% 4294967291 %% %d FROM generate_series(0::bigint, %d) i
		CHECKPOINT`, values, rows-1))
	xs, want := make([]int16, rows), int64(0)
	for i := range int64(rows) {
		if xs[i] = int16(i * i % 4294967291 % values); xs[i] > floor {
			want += int64(xs[i])
		}
	}
	query := fmt.Sprintf("SELECT sum(x) FROM t WHERE x > %d => %d", floor, want)
	c.play(query) // maps the pages and verifies their checksums
	measure := func(b *testing.B, work func()) (rate float64) {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
		for b.Loop() {
			work()
		}
		rate = float64(b.N) * rows / float64(b.Elapsed().Nanoseconds())
		b.ReportMetric(rate, "rows/ns")
		return rate
	}
	var bare float64
	b.Run("bare", func(b *testing.B) {
		bare = measure(b, func() {
			if got := kernel.SumAbove(xs, floor); got != want {
				b.Fatalf("got %d, want %d", got, want)
			}
		})
	})
	b.Run("query", func(b *testing.B) {
		c.tb = b
		if rate := measure(b, func() { c.play(query) }); bare > 0 {
			b.ReportMetric(rate/bare, "x-bare")
		}
	})
}
