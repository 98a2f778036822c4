package engine_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/vector"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
	"github.com/millrace-db/millrace/split"
)

var scanFigures = regexp.MustCompile(`Scan on [^;]*?rows=(\d+)[^;]*? examined=(\d+)`)

// scanned returns how many rows the one scan of a query returned and examined.
func (c *client) scanned(query string) (returned, examined int) {
	c.tb.Helper()
	plan := c.answer("EXPLAIN ANALYZE " + query)
	match := scanFigures.FindStringSubmatch(plan)
	if match == nil {
		c.tb.Fatalf("%s\nhas no scan: %s", query, plan)
	}
	returned, _ = strconv.Atoi(match[1])
	examined, _ = strconv.Atoi(match[2])
	return returned, examined
}

// fillScanned gives table t segments of an earlier shape, a memtable, and deleted rows in both.
func (c *client) fillScanned(key string, rows int) {
	c.tb.Helper()
	insert := func(from, to int) string {
		return fmt.Sprintf(`INSERT INTO t (a, b, s, x, flag) SELECT i * 7919 %% %d / 8, i, 'id-' || i, nullif(i %% 50, 0) / 4.0, i %% 3 = 0 `+
			`FROM generate_series(%d, %d) i`, rows, from, to)
	}
	c.play(`CREATE TABLE t (a int, b int, s text, x float8, flag bool` + key + `)
		` + insert(1, rows*3/4) + `
		CHECKPOINT
		ALTER TABLE t ALTER b TYPE bigint, ADD extra text DEFAULT 'old'`)
	for from := rows*3/4 + 1; from <= rows; from += 500 {
		c.play(insert(from, min(from+499, rows)))
	}
	c.play(`DELETE FROM t WHERE b % 11 = 0
		UPDATE t SET extra = NULL WHERE b % 97 = 0`)
}

// randomCondition mixes what a scan can turn into ranges or keys with what it cannot.
func randomCondition(rng *rand.Rand, depth int) string {
	if depth > 0 && rng.IntN(4) > 0 {
		form := []string{"(%s OR %s)", "(%s AND %s)", "(%s OR %s)", "(NOT %s AND %s)"}[rng.IntN(4)]
		return fmt.Sprintf(form, randomCondition(rng, depth-1), randomCondition(rng, depth-1))
	}
	tested, greatest := "_digest", int64(math.MaxInt64)
	switch n := rng.IntN(3000); rng.IntN(9) {
	case 0, 1:
		tested, greatest = "_partition", 4095
	case 2, 3:
		tested, greatest = "(_digest & 2251799813685247)", vector.SliceMask
	case 4:
		return []string{"flag", "x < 3", "s LIKE '%7'"}[rng.IntN(3)]
	case 5:
		return fmt.Sprintf([]string{"s = 'id-%d'", "s IN ('id-%d', 'id-77', NULL)", "(a, b) = (%[1]d * 7919 %% 12000 / 8, %[1]d)",
			"a IN (%[1]d, 989) AND b = ANY (ARRAY[%[1]d, 1])", "a = %d"}[rng.IntN(5)], n)
	}
	from := rng.Int64N(greatest)
	switch rng.IntN(8) {
	case 0:
		edge := []any{-1, 0, greatest, math.MaxInt64, math.MinInt64 + 1, "NULL", from, from}[rng.IntN(8)]
		return fmt.Sprintf("%s %s %v", tested, []string{"<", "<=", "=", "<>", ">=", ">"}[rng.IntN(6)], edge)
	case 1:
		return fmt.Sprintf("%s IN (%d, %d, NULL, -3)", tested, from, rng.Int64N(greatest))
	}
	return fmt.Sprintf("%s BETWEEN %d AND %d", tested, from, from+min(greatest-from, greatest>>rng.IntN(12)))
}

func TestNarrowedScansAgreeWithFilters(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		key    string
		shards int
	}{
		"text key": {", PRIMARY KEY (s)", 1}, "two columns in shards": {", PRIMARY KEY (a, b)", 4}, "no key": {"", 2},
	} {
		t.Run(name, func(t *testing.T) {
			c := connect(t, open(t, "/db", engine.Options{FS: faultfs.New(1), Shards: test.shards}))
			c.fillScanned(test.key, 12000)
			rng := rand.New(rand.NewPCG(1, uint64(test.shards)))
			for i := range 150 {
				if i == 100 {
					c.play("BEGIN; DELETE FROM t WHERE b % 13 = 0; INSERT INTO t (a, b, s) SELECT 5, -i, 'new' || i FROM generate_series(1, 300) i")
				}
				// No filter passes a LIMIT, so the second query tests every row.
				query := "SELECT count(*), sum(b * a), sum(b * x), sum(b) FILTER (WHERE flag), count(extra), max(s), min(_digest) FROM %s WHERE %s"
				condition := randomCondition(rng, i%3)
				got := c.answer(fmt.Sprintf(query, "t", condition))
				want := c.answer(fmt.Sprintf(query, "(SELECT *, _digest, _partition FROM t LIMIT 1000000) t", condition))
				if got != want || !strings.Contains(want, "|") {
					t.Fatalf("%s\ngave %s, not %s", condition, got, want)
				}
			}
		})
	}
}

func TestRangesIncludeExactlyTheirEnds(t *testing.T) {
	c := connect(t, openInMemory(t))
	c.fillScanned(", PRIMARY KEY (b)", 2000)
	for _, digest := range []string{"_digest", "(_digest & 2251799813685247)"} {
		c.play("DEALLOCATE ALL; PREPARE rows_in (bigint, bigint) AS SELECT count(*) FROM t WHERE " + digest + " BETWEEN $1 AND $2")
		all := strings.Split(c.answer("SELECT "+digest+" FROM t ORDER BY 1"), "; ")
		for from := 0; from < len(all); from += 7 {
			to := min(from+2+from%5, len(all)-1)
			c.play(fmt.Sprintf("EXECUTE rows_in(%s, %s) => %d", all[from], all[to], to-from+1))
			c.play(fmt.Sprintf("EXECUTE rows_in(%s + 1, %s - 1) => %d", all[from], all[to], max(0, to-from-1)))
		}
	}
}

func TestASplitExaminesLittleMoreThanItHolds(t *testing.T) {
	c := connect(t, openInMemory(t))
	c.fillScanned(", PRIMARY KEY (s)", 20000)
	live, _ := c.scanned("SELECT * FROM t")
	for _, scheme := range []split.Scheme{split.Exact, split.SingleRange, split.Sliced} {
		for _, n := range []int{1, 3, 100} {
			splits, err := split.Divide(n, scheme)
			if err != nil {
				t.Fatal(err)
			}
			var returned, examined int
			for _, s := range splits {
				rows, looked := c.scanned("SELECT * FROM t WHERE " + s.Predicate())
				returned, examined = returned+rows, examined+looked
			}
			if returned != live || examined < returned || examined > returned*5/4 {
				t.Errorf("%d %s splits returned %d rows of %d, and examined %d", n, scheme, returned, live, examined)
			}
		}
	}
}

func TestLookUpsExamineFewRows(t *testing.T) {
	c := connect(t, openInMemory(t))
	c.fillScanned(", PRIMARY KEY (a, s)", 40000)
	c.play(`INSERT INTO t (a, b, s) VALUES (1, -1, 'last')
		PREPARE some_keys (int, text[]) AS SELECT * FROM t WHERE a = $1 AND s = ANY ($2)`)
	for range 20 { // an order by prefix is made once it is in demand
		c.play("SELECT count(*) FROM t WHERE a = 2")
	}
	last := c.answer("SELECT _written_at FROM t WHERE b = -1")
	for query, most := range map[string]int{
		"SELECT * FROM t WHERE a = 989 AND s = 'id-1'":                     30,
		"SELECT * FROM t WHERE (a, s) IN ((989, 'id-1'), (1979, 'id-2'))":  60,
		"EXECUTE some_keys(989, '{id-1,id-2}')":                            60,
		"SELECT * FROM t WHERE a = 989":                                    11000, // the memtable is too short to be worth an order
		"SELECT * FROM t WHERE _partition = 17":                            60,
		"SELECT * FROM t WHERE _written_at >= '" + last + "' AND s <> 'x'": 1,
	} {
		if returned, examined := c.scanned(query); returned == 0 || examined > most {
			t.Errorf("%s returned %d rows and examined %d", query, returned, examined)
		}
	}
	if returned, examined := c.scanned("SELECT * FROM t WHERE s LIKE '%-1'"); returned != 1 || examined < 36000 {
		t.Errorf("a full scan returned %d rows and examined %d", returned, examined)
	}
}

// An older snapshot must not see the rows that a newer one has put into the memtable's order.
func TestRangesOfAGrowingMemtable(t *testing.T) {
	db := openInMemory(t)
	writer, reader := connect(t, db), connect(t, db)
	writer.play("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 200)")
	halves := "SELECT (SELECT count(*) FROM t WHERE _partition < 60) + (SELECT count(*) FROM t WHERE _partition >= 60) => %d"
	reader.play("BEGIN ISOLATION LEVEL REPEATABLE READ\n" + fmt.Sprintf(halves, 200))
	for rows := 200; rows < 1000; rows += 10 {
		writer.play(fmt.Sprintf("INSERT INTO t SELECT generate_series(%d, %d)\n"+halves, rows+1, rows+10, rows+10))
		reader.play(fmt.Sprintf(halves, 200))
	}
}
