package engine_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/stream/streamtest"
)

// BenchmarkRollupIngest streams samples of 5,000 series from a topic in memory, with and without four roll-ups.
func BenchmarkRollupIngest(b *testing.B) {
	const messages, partitions, series = 1_000_000, 4, 5000
	for _, corrections := range []int{0, 10} {
		topic, rng := streamtest.NewBroker(partitions), rand.New(rand.NewPCG(1, 1))
		for n := range messages {
			i := n
			if rng.IntN(100) < corrections {
				i = rng.IntN(n + 1)
			}
			minute, jvm := i/series, i/100%50
			topic.Push(jvm%partitions, nil, fmt.Appendf(nil, `{"jvm":%d,"at":"2026-03-01T%02d:%02d:00","method":%d,"calls":%d,"ms":%.2f}`,
				jvm, minute/60, minute%60, (jvm*37+i%100*19)%2000, rng.IntN(5000), rng.Float64()*100))
		}
		for _, units := range [][]string{nil, {"hour", "day", "week", "month"}} {
			b.Run(fmt.Sprintf("corrections=%d%%/rollups=%d", corrections, len(units)), func(b *testing.B) {
				c := connect(b, open(b, b.TempDir(), engine.Options{Streams: topic}))
				for b.Loop() {
					c.play(`CREATE TABLE t (jvm int, at timestamp, method int, calls int, ms float8, PRIMARY KEY (jvm, at, method))`)
					for _, unit := range units {
						c.play(fmt.Sprintf(`CREATE MATERIALIZED VIEW by_%s AS SELECT date_trunc('%[1]s', at), jvm, method, `+
							`count(*), sum(calls), avg(ms), max(ms) FROM t GROUP BY 1, 2, 3`, unit))
					}
					c.play(subscribe + ")\n" + catchUp + "\nDROP SUBSCRIPTION feed\nDROP TABLE t CASCADE")
				}
				b.ReportMetric(float64(messages*b.N)/b.Elapsed().Seconds(), "rows/s")
			})
		}
	}
}
