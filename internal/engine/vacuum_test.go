package engine_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/millrace-db/millrace/internal/engine"
)

func segmentsHolding(t *testing.T, dir, text string) (count int) {
	files, err := filepath.Glob(filepath.Join(dir, "*", "objects", "*.seg"))
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		if bytes.Contains(data, []byte(text)) {
			count++
		}
	}
	return count
}

func TestVacuumFullErasesDeletedText(t *testing.T) {
	dir := t.TempDir()
	c := connect(t, open(t, dir, engine.Options{SegmentRows: 2000, BulkRows: 100}))
	c.play(`CREATE TABLE t (id int PRIMARY KEY, word text)
		INSERT INTO t SELECT i, CASE i WHEN 2500 THEN 'confidential' ELSE 'word ' || i % 50 END FROM generate_series(1, 10000) i
		SELECT count(DISTINCT word) FROM t => 51
		DELETE FROM t WHERE id = 2500
		VACUUM t`)
	if segmentsHolding(t, dir, "confidential") == 0 {
		t.Fatal("no segment has inherited the word, so the test shows nothing")
	}
	// Later loads and compactions must not bring it back from a dictionary that is shared in memory.
	c.play(`VACUUM FULL t
		SELECT count(*), count(DISTINCT word) FROM t => 9999|50
		INSERT INTO t SELECT id + 10000, word FROM t
		DELETE FROM t WHERE id % 1000 = 1
		VACUUM t`)
	if count := segmentsHolding(t, dir, "confidential"); count > 0 {
		t.Errorf("%d segments still hold the word", count)
	}
}
