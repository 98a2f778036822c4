//go:build services

package examples_test

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestEventStream(t *testing.T) {
	t.Parallel()
	const orders = 10_000
	broker := os.Getenv("MILLRACE_TEST_KAFKA")
	if broker == "" {
		t.Fatal("MILLRACE_TEST_KAFKA is not set: start the servers with .ci/services")
	}
	e := start(t, "PYSPARK_PYTHON=python3", "event-stream/run", "--broker", broker, "--orders", row(orders)[0])
	e.checkDashboard()

	topic := e.find(`PUBLICATION "(.+?)"`)
	kafka, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.ConsumeTopics(topic))
	check(t, err)
	defer kafka.Close()
	type order struct {
		ID, Rev, Cents int
		State          string
	}
	came := e.table("messages repeated late")[0]
	latest, seen, messages, late := map[int]order{}, map[order]bool{}, 0, 0
	for messages < number(t, came[0]) {
		fetches := kafka.PollFetches(t.Context())
		check(t, fetches.Err())
		for record := range fetches.RecordsAll() {
			var o order
			check(t, json.Unmarshal(record.Value, &o))
			if o.ID >= orders {
				continue // it was placed after the totals were printed
			}
			messages, seen[o] = messages+1, true
			if o.Rev < latest[o.ID].Rev {
				late++
			} else {
				latest[o.ID] = o
			}
		}
	}
	if len(latest) != orders || late == 0 || len(seen) == messages {
		t.Errorf("the topic has %d orders in %d messages, %d distinct and %d late", len(latest), messages, len(seen), late)
	}
	e.expect("messages repeated late", [][]string{row(messages, messages-len(seen), late)})
	e.expect("applied stale rejected", [][]string{row(messages-late, late, 0)})

	counts, cents := map[string]int{}, map[string]int{}
	for _, o := range latest {
		counts[o.State]++
		cents[o.State] += o.Cents
	}
	var want, spark [][]string
	for _, state := range slices.Sorted(maps.Keys(counts)) {
		want = append(want, row(state, counts[state], cents[state]))
	}
	e.expect("state orders cents", want)
	for _, line := range strings.Fields(e.find(`Spark reads.*\nstate,orders,cents\n((?:.+\n)+)`)) {
		spark = append(spark, strings.Split(line, ","))
	}
	same(t, "Spark's totals", spark, want)

	e.finish()
	e.await("its topic to be deleted", func() bool {
		topics, err := kadm.NewClient(kafka).ListTopics(t.Context())
		check(t, err)
		return !topics.Has(topic)
	})
}
