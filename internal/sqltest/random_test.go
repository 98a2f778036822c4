//go:build services

package sqltest

import (
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/pgtest"
)

var (
	firstSeed    = flag.Uint64("seed", 1, "the first seed of TestRandomStatements")
	seedCount    = flag.Uint64("seeds", 24, "how many seeds it runs")
	randomTime   = flag.Duration("for", 0, "run further seeds until this much time has passed")
	showOneSided = flag.Bool("one-sided", false, "log the statements that fail on their data on one side only")
)

const statementsPerSeed = 150

// TestRandomStatements runs generated queries and writes here and on PostgreSQL, each seed in another mode,
// and compares rows, types and counts.
func TestRandomStatements(t *testing.T) {
	theirs, start := newPostgres(t, pgtest.URL(t)), time.Now()
	var tally agreement
	seed := *firstSeed
	for ; (seed < *firstSeed+*seedCount || time.Since(start) < *randomTime) && tally.differed < 10; seed++ {
		m := modes[seed%uint64(len(modes))]
		pair{t: t, seed: seed, theirs: theirs, ours: openInstance(t, m), tally: &tally}.play()
	}
	t.Logf("seeds %d to %d in %v: %+v", *firstSeed, seed-1, time.Since(start).Round(time.Second), tally)
	if tally.oneFailed*20 > tally.same {
		t.Error("too many statements failed on one side only for that to be the order of evaluation")
	}
}

type agreement struct {
	same, withRows int
	bothFailed     int
	oneFailed      int // on its data; SQL leaves open which rows an expression is evaluated for
	differed       int
}

// A pair is the two databases of one seed.
type pair struct {
	t      *testing.T
	seed   uint64
	theirs *postgres
	ours   *instance
	tally  *agreement
}

func (p pair) play() {
	defer p.ours.close()
	if p.ours.portable {
		defer kernel.UsePortable()()
	}
	g := &generator{Rand: rand.New(rand.NewPCG(p.seed, 0))}
	_, err := p.theirs.Run("DROP SCHEMA public CASCADE; CREATE SCHEMA public", "")
	must(p.t, err)
	for _, sql := range g.setUp() {
		p.both(sql)
	}
	for before, n := p.tally.differed, 0; n < statementsPerSeed && p.tally.differed == before; n++ {
		if g.IntN(5) > 0 {
			sql, ordered := g.topQuery()
			p.compare(sql, sql, ordered)
			continue
		}
		table := g.tables[g.IntN(len(g.tables))]
		ours, theirs := g.write(table)
		p.both("BEGIN")
		if p.compare(ours, theirs, false) && g.IntN(8) > 0 {
			p.both("COMMIT")
		} else {
			p.both("ROLLBACK")
		}
		p.compare("SELECT * FROM "+table.name, "SELECT * FROM "+table.name, false)
	}
}

func (p pair) both(sql string) {
	for _, db := range []Database{p.theirs, p.ours} {
		if _, err := db.Run(sql, ""); err != nil {
			p.t.Fatalf("seed %d on %s: %s\n%v", p.seed, db.Dialect(), sql, err)
		}
	}
}

// compare reports whether both succeeded.
func (p pair) compare(ourSQL, theirSQL string, ordered bool) bool {
	want, theirErr := p.theirs.Run(theirSQL, "")
	got, ourErr := p.ours.Run(ourSQL, "")
	if !ordered {
		slices.Sort(want.rows)
		slices.Sort(got.rows)
	}
	switch {
	case theirErr == nil && ourErr == nil && got.Tag == want.Tag && slices.Equal(got.Types, want.Types) && slices.Equal(got.rows, want.rows):
		p.tally.same++
		p.tally.withRows += min(len(got.rows), 1)
		return true
	case isAboutData(theirErr) && isAboutData(ourErr), theirErr != nil && sqlState(theirErr) == sqlState(ourErr):
		p.tally.bothFailed++
	case movesKey(ourErr): // which a cluster refuses
	case theirErr == nil && isAboutData(ourErr), ourErr == nil && isAboutData(theirErr):
		p.tally.oneFailed++
		if *showOneSided {
			p.t.Logf("-seed %d: error %v, and on PostgreSQL %v:\n%s", p.seed, ourErr, theirErr, ourSQL)
		}
	default:
		p.tally.differed++
		p.t.Errorf("-seed %d (mode %s):\n%s\nerror %v, want %v\ntag %q, want %q; types %v, want %v; %s",
			p.seed, p.ours.name, ourSQL, ourErr, theirErr, got.Tag, want.Tag, got.Types, want.Types, diff(want.rows, got.rows))
	}
	return false
}

func isAboutData(err error) bool {
	code := sqlState(err)
	return strings.HasPrefix(code, "22") || code == "21000" ||
		code == "0A000" && strings.Contains(err.Error(), "cannot convert") // PostgreSQL's code for NaN::int
}
