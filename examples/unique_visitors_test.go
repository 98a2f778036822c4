package examples_test

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestUniqueVisitors(t *testing.T) {
	t.Parallel()
	e, dir := start(t, "unique-visitors/run", "--rows", "50000").finish(), t.TempDir()
	generate(t, dir, "./unique-visitors/logs", "-rows", "50000")
	logs, _ := filepath.Glob(dir + "/*")
	if len(logs) != 10 {
		t.Fatalf("the logs are %v", logs)
	}
	cityOf := map[[2]string]string{} // by time and card, which are the key
	for _, log := range logs {
		text, err := os.ReadFile(log)
		check(t, err)
		for _, line := range strings.Split(strings.TrimSpace(string(text)), "\n")[1:] {
			fields := strings.Split(line, ",")
			cityOf[[2]string{fields[0], fields[2]}] = fields[1]
		}
	}

	for _, level := range []struct {
		heading      string
		rows, prefix int // of a time, which the period's taps share
	}{{"city day estimate exact", 8, 10}, {"city month estimate exact", 4, 7}, {"city year estimate exact error_pct added_up", 10, 4}} {
		rows := e.table(level.heading)
		if len(rows) != level.rows {
			t.Errorf("%s has %d rows, want %d", level.heading, len(rows), level.rows)
		}
		for _, r := range rows {
			cards := map[string]bool{}
			for tap, city := range cityOf {
				if (r[0] == city || r[0] == "All") && strings.HasPrefix(tap[0], r[1][:level.prefix]) {
					cards[tap[1]] = true
				}
			}
			const threeStandardErrors = 0.024
			if number(t, r[3]) != len(cards) || math.Abs(float64(number(t, r[2]))/float64(len(cards))-1) > threeStandardErrors {
				t.Errorf("it prints %v, and the logs have %d cards", r, len(cards))
			}
		}
	}
}
