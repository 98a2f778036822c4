package engine_test

import (
	"fmt"
	"testing"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

// Each statement has 9,000 rows, so the blocks fill at other places than where the statements end.
func TestAMemtableAnswersAsASegmentDoesWhileItGrows(t *testing.T) {
	t.Parallel()
	recent := connect(t, openInMemory(t))
	stored := connect(t, open(t, "/db", engine.Options{FS: faultfs.New(1), BulkRows: 1}))
	insert := func(starts ...int) (lines string) {
		for _, from := range starts {
			lines += fmt.Sprintf("INSERT INTO t SELECT g, nullif(g %% 300, 7), date '2025-01-01' + g / 1000, nullif('w' || g / 700, 'w20'), "+
				"g %% 9, g || '-%[1]d', CASE WHEN g > 17000 THEN g END FROM generate_series(%[1]d, %[1]d + 8999) g\n", from)
		}
		return lines
	}
	queries := []string{
		`SELECT word, count(*), sum(n), min(day), max(rare), count(gap) FROM t GROUP BY 1 ORDER BY 1`,
		`SELECT count(*), sum(digits::int) FROM t WHERE word >= 'w2' AND n < 100`,
		`SELECT count(*) FROM t WHERE day BETWEEN '2025-01-09' AND '2025-01-18' OR word IS NULL`,
		`SELECT count(*) FROM t WHERE gap IS NULL`,
		`SELECT id FROM t WHERE rare IN ('5-0', '8192-4000', '26999-18000') ORDER BY 1`,
	}
	for _, step := range []string{
		`CREATE TABLE t (id int PRIMARY KEY, n smallint, day date, word varchar(9), digits text, rare text, gap int)`,
		`INSERT INTO t (id, digits) VALUES (-1, 'none'); DELETE FROM t`, // stays in the dictionary, and cannot be cast
		insert(0), insert(9000, 4000),
		insert(18000, 27000, 36000, 45000, 54000), // enough for rare to lose its dictionary
		`ALTER TABLE t ALTER n TYPE numeric(9, 2), ALTER day TYPE timestamp, ALTER word TYPE text`,
	} {
		recent.play(step)
		stored.play(step)
		for _, query := range queries {
			stored.play(query) // which must not fail
			recent.play(query + " => " + stored.answer(query))
		}
	}
}
