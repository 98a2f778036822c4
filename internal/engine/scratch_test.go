package engine_test

import (
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/fuzztest"
)

func TestLongValuesCountAgainstTheMemoryLimit(t *testing.T) {
	const (
		long    = "repeat('x', 500000)"
		rows    = " FROM generate_series(1, 4000) g"
		squared = "(repeat('x', 30000), 'x', repeat('y', 30000))"
	)
	c := connect(t, open(t, t.TempDir(), engine.Options{MemoryLimit: 1 << 20}))
	for _, sql := range []string{
		"SELECT repeat('x', 900000000)", "SELECT lpad('x', 200000000)", "SELECT format('%900000000s', 'x')", "SELECT replace" + squared,
		"SELECT array_fill(1, ARRAY[100000000])", "SELECT string_to_array(repeat(" + long + ", 5), NULL)",
		"SELECT max(length(" + long + " || g))" + rows, "SELECT string_agg(" + long + ", '')" + rows,
		"SELECT max(" + long + ")" + rows + " GROUP BY g", "SELECT lag(" + long + ") OVER ()" + rows,
		"SELECT " + strings.Repeat("repeat('x', 5000000), ", 200) + "1",
		"SELECT array_agg(1e2000 + g)" + rows, "SELECT array_agg(1e-16000)" + rows, "SELECT lag(1e2000 + g) OVER ()" + rows,
		"CREATE TABLE t (n int CHECK (repeat('x', n) > '')); INSERT INTO t VALUES (900000000)",
	} {
		t.Run("", func(t *testing.T) {
			fuzztest.Frugal(t, 20_000)
			if got := c.answer(sql); got != "53200" {
				t.Errorf("%.80s gave %.80s", sql, got)
			}
		})
	}
}

func TestArgumentsTakeMemoryInProportion(t *testing.T) {
	c := connect(t, openInMemory(t))
	fuzztest.Frugal(t, 0)
	if got := c.answer("SELECT length(concat(" + strings.Repeat("g, ", 6000) + "'')) FROM generate_series(1, 1) g"); got != "6000" {
		t.Error(got)
	}
}

func TestRepeatedWorkReturnsItsScratchMemory(t *testing.T) {
	c := connect(t, open(t, t.TempDir(), engine.Options{MemoryLimit: 1 << 20, NoOptimizer: true}))
	for _, sql := range []string{
		"SELECT count(*) FROM generate_series(1, 50) g, LATERAL (SELECT length(repeat('x', 500000 + g)) AS n) q WHERE n > 0",
		"WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE length(repeat('x', 500000 + n)) < 500050) SELECT max(n) FROM r",
	} {
		if got := c.answer(sql); got != "50" {
			t.Errorf("%s gave %s", sql, got)
		}
	}
}
