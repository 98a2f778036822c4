package millrace_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace-db/millrace"
	"github.com/millrace-db/millrace/split"
)

var randomRuns = flag.Int("runs", 0, "add this many random combinations to TestEveryWayToRunGivesTheSameTotals, on each backend")

const (
	binRows = 100_000
	putBins = "INSERT INTO bins SELECT 'id-' || i, i, 10 * i, rpad(i::text, 1000, 'x') FROM "

	// The rows are scattered, so that skipping blocks cannot do an index's work.
	makeBins = "CREATE TABLE bins (id text PRIMARY KEY, bin1 bigint, bin2 bigint, padding text);" +
		putBins + "(SELECT n * 7919 % 100000 + 1 AS i FROM generate_series(1, 100000) n) scattered"
)

type totals struct{ count, sum int64 }

func (t *totals) add(more totals) { t.count, t.sum = t.count+more.count, t.sum+more.sum }

type binQuestion struct {
	filter string
	want   totals
}

var (
	allBins      = binQuestion{"", totals{100000, 5000050000}}
	evenBins     = binQuestion{"bin1 % 2 = 0", totals{50000, 2500050000}}
	middleBins   = binQuestion{"bin1 BETWEEN 25001 AND 75000", totals{50000, 2500025000}}
	evenMiddle   = binQuestion{"bin1 BETWEEN 25001 AND 75000 AND bin1 % 2 = 0", totals{25000, 1250025000}}
	fewBins      = binQuestion{"bin1 % 200 = 0", totals{500, 25050000}}
	binQuestions = []binQuestion{allBins, evenBins, middleBins, evenMiddle}
)

type binRun struct {
	binQuestion
	scheme                        split.Scheme
	splits, workers, chunk, async int
	static, padded                bool
}

// With the long ones, these have every question and scheme, and both ends of every range.
var binRuns = []binRun{
	{allBins, split.Exact, 1, 1, 1_000_000, 0, false, true},
	{evenBins, split.AtMost, 1000, 10, 70, 2, true, false},
	{middleBins, split.AtLeast, 10, 100, 1000, 0, true, true},
	{evenMiddle, split.SingleRange, 5000, 5000, millrace.WholeSplit, 1, false, false},
	{fewBins, split.Exact, 3, 2, 1, 0, false, false},
	{allBins, split.Sliced, 7, 3, 5000, 4, false, false},
}

// These take tens of thousands of requests. Without -runs only the first is made, and only in process.
var longBinRuns = []binRun{
	{allBins, split.Exact, 50_000, 5000, millrace.WholeSplit, 0, false, false},
	{evenMiddle, split.Exact, 3, 2, 1, 0, false, false},
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomBinRun(r *rand.Rand, n int) binRun {
	schemes := []split.Scheme{split.Exact, split.AtMost, split.AtLeast, split.SingleRange, split.Sliced}
	return binRun{
		binQuestions[n%len(binQuestions)], schemes[n%len(schemes)],
		pick(r, 1, 2, 3, 10, 100, 1000, 4096, 4097, 10_000, 50_000), pick(r, 1, 2, 10, 100, 1000, 5000),
		pick(r, 1, 2, 10, 100, 1000, 10_000, 1_000_000, millrace.WholeSplit), pick(r, 0, 0, 1, 8),
		r.IntN(2) == 0, r.IntN(4) == 0,
	}
}

func TestEveryWayToRunGivesTheSameTotals(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("loads 100 MB twice")
	}
	r := rand.New(rand.NewPCG(7, uint64(*randomRuns)))
	onBoth(t, makeBins, func(t *testing.T, db *millrace.DB) {
		exec(t, db, "CREATE INDEX ON bins (bin1)")
		t.Run("middle by index", func(t *testing.T) { middleBins.checkByIndex(t, db) })
		t.Run("even middle by index", func(t *testing.T) { evenMiddle.checkByIndex(t, db) })
		runs := slices.Clone(binRuns)
		if *randomRuns > 0 {
			runs = append(runs, longBinRuns...)
		} else if strings.HasSuffix(t.Name(), "embedded") {
			runs = append(runs, longBinRuns[0])
		}
		for n := range *randomRuns {
			runs = append(runs, randomBinRun(r, n))
		}
		for i, run := range runs {
			t.Run(fmt.Sprint(run), func(t *testing.T) { run.check(t, db, 1+i*7919%(binRows-spoiledRows)) })
		}
		wantAll(t, db, "SELECT count(*) FROM millrace.snapshots", 0)
	})
}

var binTotals = millrace.Processor[totals]{
	Add: func(sums *totals, _ int, chunk *millrace.Chunk) error {
		for chunk.Next() {
			var bin1, bin2 int64
			if err := chunk.Scan(&bin1, &bin2); err != nil || bin2 != 10*bin1 {
				return fmt.Errorf("read %d and %d: %w", bin1, bin2, err)
			}
			sums.add(totals{1, bin1})
		}
		return chunk.Err()
	},
	Merge: func(into, from *totals) error { into.add(*from); return nil },
}

// check has the table rewritten from the first chunk, after which the run waits for the first change, to the end.
func (run binRun) check(t *testing.T, db *millrace.DB, from int) {
	splits, err := split.Divide(run.splits, run.scheme)
	must(t, err)
	start := sync.OnceFunc(func() { startRewriting(t, db, from) })
	work := millrace.Work{
		Table: "bins", ScanOptions: millrace.ScanOptions{Filter: run.filter, Columns: []string{"bin1", "bin2"}}, Splits: splits,
		Workers: run.workers, ChunkRows: run.chunk, Async: run.async, Progress: func(millrace.Summary, int) { start() },
	}
	if run.static {
		work.Scheduler = millrace.Static
	}
	processor := binTotals
	if run.padded {
		work.Columns, processor.Add = nil, addWholeBins
	}
	got, summaries, err := millrace.Run(t.Context(), db, work, processor)
	must(t, err)
	if all := sumOf(summaries); *got != run.want || all.Rows != run.want.count || all.Splits != len(splits) || len(summaries) != run.workers {
		t.Errorf("got %v, want %v; %d workers did %+v", *got, run.want, len(summaries), all)
	}
}

func addWholeBins(sums *totals, _ int, chunk *millrace.Chunk) error {
	type bin struct {
		ID, Padding string
		Bin1, Bin2  int64
	}
	for row, err := range millrace.All[bin](chunk.Rows) {
		if i := fmt.Sprint(row.Bin1); err != nil || row != (bin{"id-" + i, i + strings.Repeat("x", 1000-len(i)), row.Bin1, 10 * row.Bin1}) {
			return fmt.Errorf("read %v: %w", row, err)
		}
		sums.add(totals{1, row.Bin1})
	}
	return nil
}

// checkByIndex asks in narrow bands, since the planner rightly prefers a scan to the index for half of the table.
func (q binQuestion) checkByIndex(t *testing.T, db *millrace.DB) {
	const width = 50
	band := func(first int) string {
		return fmt.Sprintf("bin1 BETWEEN %d AND %d AND %s", first, first+width-1, q.filter)
	}
	exec(t, db, "CALL millrace.create_snapshot('indexed')")
	defer exec(t, db, "CALL millrace.drop_snapshot('indexed')")
	plan, err := collect(millrace.All[string](query(t, db, "EXPLAIN ANALYZE SELECT bin1, bin2 FROM bins WHERE "+band(25001))))
	if err != nil || !strings.Contains(strings.Join(plan, "\n"), "index=") {
		t.Fatalf("a band is not read by index: %q, %v", plan, err)
	}
	startRewriting(t, db, 50_000)
	var tokens []millrace.Token
	for first := 25001; first <= 75000; first += width {
		scan, err := db.StartScan(t.Context(), "bins", millrace.ScanOptions{Columns: []string{"bin1", "bin2"}, Filter: band(first), Snapshot: "indexed"})
		must(t, err)
		tokens = append(tokens, scan)
	}
	got, _, err := millrace.Run(t.Context(), db, millrace.Work{Tokens: tokens, ChunkRows: millrace.WholeSplit}, binTotals)
	if must(t, err); *got != q.want {
		t.Errorf("got %v, want %v", *got, q.want)
	}
}

const spoiledRows = 500

// spoil changes some rows all over the digests, deletes others and adds new ones.
func spoil(t *testing.T, db *millrace.DB, from int) {
	rewrite(t, db, fmt.Sprintf(`UPDATE bins SET bin1 = bin1 + 33333, bin2 = 0 WHERE bin2 BETWEEN 10 * %[1]d AND 10 * %[2]d;
		DELETE FROM bins WHERE bin2 BETWEEN 10 * %[2]d AND 10 * %[3]d;
		INSERT INTO bins SELECT 'new-' || i, 50000, -1, '' FROM generate_series(1, 100) i`, from, from+spoiledRows/2, from+spoiledRows))
}

// startRewriting spoils some rows. Until the test ends it goes on mending those and spoiling the next, and then it mends the last.
func startRewriting(t *testing.T, db *millrace.DB, from int) {
	var rewriter sync.WaitGroup
	t.Cleanup(rewriter.Wait)
	spoil(t, db, from)
	rewriter.Go(func() {
		for round, ended := 1, false; !ended; round++ {
			select {
			case <-t.Context().Done():
				ended = true
			case <-time.After(time.Duration(round) * 20 * time.Millisecond): // so a slow machine is not given more to do
			}
			if round%5 == 0 {
				rewrite(t, db, "CHECKPOINT")
			}
			rewrite(t, db, "DELETE FROM bins WHERE bin2 = -1;"+putBins+fmt.Sprintf("generate_series(%d, %d) i", from, from+spoiledRows))
			if from = 1 + (from+spoiledRows)%(binRows-spoiledRows); !ended {
				spoil(t, db, from)
			}
		}
	})
}

// rewrite outlasts the test's context.
func rewrite(t *testing.T, db *millrace.DB, sql string) {
	if _, err := db.Exec(context.Background(), sql); err != nil {
		t.Error(err)
	}
}
