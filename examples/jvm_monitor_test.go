package examples_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestJVMMonitorSimulated(t *testing.T) {
	t.Parallel()
	e := start(t, "jvm-monitor/run", "--jvm", "none", "--days", "32")
	checkSimulatedJVMs(e)
	e.finish()
}

type methodRow struct {
	ID        int64 `json:"method_id"`
	Name      string
	At        time.Time
	Calls, Ms int
}

// readHistory reads one of the files that the example has loaded.
func readHistory(e *example, table string) (rows []methodRow) {
	files, _ := filepath.Glob(filepath.Join(e.tmp, "*", table+".jsonl"))
	if len(files) != 1 {
		e.Fatalf("the files of %s are %v", table, files)
	}
	text, err := os.ReadFile(files[0])
	check(e.T, err)
	for line := range bytes.Lines(text) {
		var r methodRow
		check(e.T, json.Unmarshal(line, &r))
		rows = append(rows, r)
	}
	return rows
}

func checkSimulatedJVMs(e *example) {
	names, stats := map[int64]string{}, readHistory(e, "method_stats")
	for _, method := range readHistory(e, "methods") {
		names[method.ID] = method.Name
	}
	totals := func(group func(methodRow) string) (calls, ms map[string]int) {
		calls, ms = map[string]int{}, map[string]int{}
		for _, s := range stats {
			calls[group(s)] += s.Calls
			ms[group(s)] += s.Ms
		}
		return calls, ms
	}

	calls, ms := totals(func(s methodRow) string { return names[s.ID] })
	for heading, values := range map[string]map[string]int{"source name ms": ms, "source name calls": calls} {
		var want [][]string
		for _, name := range top(3, values) {
			want = append(want, row("simulated", name, values[name]))
		}
		same(e.T, heading, slices.DeleteFunc(e.table(heading), func(r []string) bool { return r[0] == "real" }), want)
	}

	byPeriod := func(start func(time.Time) string) (rows [][]string) {
		calls, ms := totals(func(s methodRow) string { return start(s.At) })
		for _, period := range slices.Sorted(maps.Keys(calls)) {
			rows = append(rows, row(period, calls[period], ms[period]))
		}
		return rows
	}
	e.expect("month calls ms", byPeriod(func(at time.Time) string { return at.Format("2006-01") + "-01" }))

	// The last period goes on growing, and the early hours have expired. Go's zero time is a Monday.
	for rollup, length := range map[string]time.Duration{"hourly": time.Hour, "daily": 24 * time.Hour, "weekly": 7 * 24 * time.Hour} {
		want := byPeriod(func(at time.Time) string { return at.Truncate(length).Format(time.DateTime) + "+00" })
		want = want[max(0, len(want)-100) : len(want)-1]
		same(e.T, rollup, e.query("SELECT period, sum(calls), sum(ms) FROM "+rollup+" WHERE jvm LIKE 'sim-%' AND period BETWEEN '"+
			want[0][0]+"' AND '"+want[len(want)-1][0]+"' GROUP BY 1 ORDER BY 1"), want)
	}
	same(e.T, "raw rows past their retention", e.query("SELECT count(*) FROM method_stats WHERE at < now() - interval '3 days'"), [][]string{{"0"}})
}
