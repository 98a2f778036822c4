package engine_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/stream/streamtest"
)

// BenchmarkSubscription compares a topic in memory with a file of the same lines.
func BenchmarkSubscription(b *testing.B) {
	const messages, partitions = 400_000, 4
	topic, file := streamtest.NewBroker(partitions), filepath.Join(b.TempDir(), "events.jsonl")
	var lines []byte
	for i := range messages {
		line := fmt.Appendf(nil, `{"id":%d,"at":"2026-03-01T12:%02d:%02dZ","city":"city %d","block":"%d MAIN STREET","cents":%d,"paid":%t,"lat":41.%06d}`,
			i, i/60%60, i%60, i%300, i*7919%30000, i*31%10000, i%3 == 0, i*7919%1000000)
		topic.Push(i%partitions, nil, line)
		lines = append(append(lines, line...), '\n')
	}
	if err := os.WriteFile(file, lines, 0o600); err != nil {
		b.Fatal(err)
	}
	for _, way := range [][2]string{{"file", "COPY t FROM '" + file + "'"}, {"topic", subscribe + ")\n" + catchUp + "\nDROP SUBSCRIPTION feed"}} {
		b.Run(way[0], func(b *testing.B) {
			c := connect(b, open(b, b.TempDir(), engine.Options{Streams: topic}))
			for b.Loop() {
				c.play(`CREATE TABLE t (id bigint PRIMARY KEY, at timestamptz, city text, block text, cents int, paid boolean, lat float8)
					` + way[1] + `
					SELECT count(*) FROM t => 400000
					DROP TABLE t`)
			}
			b.ReportMetric(float64(messages*b.N)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}
