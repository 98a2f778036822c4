package engine_test

import (
	"strings"
	"testing"
)

func TestScansUseAnIndexOnlyWhereItIsSelective(t *testing.T) {
	c := connect(t, openInMemory(t))
	c.play(`
		CREATE TABLE t (id int PRIMARY KEY, n int, other int) => CREATE TABLE
		INSERT INTO t SELECT i, i * 7919 % 40000, i * 7919 % 40000 FROM generate_series(1, 40000) i => INSERT 0 40000
		CREATE INDEX by_n ON t (n, other) => CREATE INDEX
		CREATE INDEX by_id ON t (id) => CREATE INDEX
		DELETE FROM t WHERE other = 101 => DELETE 1`)
	for condition, want := range map[string]struct{ count, index string }{
		"n = 100":               {"1", "blocks=1/5 index=by_n"},
		"n IN (100, 101, 9000)": {"2", "index=by_n"},
		"n > 99 AND n < 150":    {"49", "index=by_n"},
		"n < 20000":             {"19999", ""},
		"other = 100":           {"1", ""},
		"id = 100":              {"1", ""},
	} {
		query := "SELECT count(*) FROM t WHERE " + condition
		count, plan := c.answer(query), c.answer("EXPLAIN ANALYZE "+query)
		if count != want.count || !strings.Contains(plan, want.index) || strings.Contains(plan, "index=") != (want.index != "") {
			t.Errorf("%s gave %s rows by\n%s", condition, count, plan)
		}
	}
}
