package demo

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/vector"
)

// A rig is a shop whose database has a clock that can be put forward.
type rig struct {
	*testing.T
	*Shop
	ahead atomic.Int64
}

func (r *rig) now() time.Time { return time.Now().Round(0).Add(time.Duration(r.ahead.Load())) }

func newRig(t *testing.T, orders int64) *rig {
	t.Parallel()
	r := &rig{T: t}
	db, err := engine.Open(t.TempDir(), engine.Options{Clock: r.now})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(db.Crash)
	if r.Shop, err = Open(t.Context(), db, orders); err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *rig) pass(d time.Duration) {
	r.Helper()
	r.ahead.Add(int64(d))
	if err := r.advance(r.Context(), r.now()); err != nil {
		r.Fatal(err)
	}
}

// query returns a line for each row of a script's results.
func (r *rig) query(sql string) string {
	r.Helper()
	session, err := r.db.NewSession(engine.Client{})
	if err != nil {
		r.Fatal(err)
	}
	defer session.Close()
	var text []byte
	err = session.Run(r.Context(), sql, func(result *engine.Result) error {
		return result.Each(func(rows *vector.Batch) error {
			for row := range rows.Len {
				for i, column := range rows.Cols {
					if column.IsNull(row) {
						r.Errorf("%s has a NULL in %s", sql, result.Columns[i].Name)
						continue
					}
					text = append(format.TextPrinter(result.Columns[i].Type, time.UTC)(text, column, row), ' ')
				}
				text[len(text)-1] = '\n'
			}
			return nil
		})
	})
	if err != nil {
		r.Fatalf("%s: %v", sql, err)
	}
	return strings.TrimSpace(string(text))
}

func (r *rig) expect(conditions ...string) {
	r.Helper()
	for _, condition := range conditions {
		if got := r.query("SELECT " + condition); got != "t" {
			r.Errorf("%s is %q", condition, got)
		}
	}
}

func TestOrdersArriveAndChange(t *testing.T) {
	r := newRig(t, 100_000)
	r.expect("count(*) = 100000 AND max(id) = 100000 AND count(DISTINCT category) = 8 FROM orders",
		"max(n) > 3 * min(n) FROM (SELECT count(*) AS n FROM orders WHERE city = 'Lyon' GROUP BY extract(hour FROM placed_at)) hours")
	for range 60 {
		r.pass(45 * time.Second)
	}
	r.expect(
		"count(*) < max(id) - 100000 AND count(*) > 50 FROM orders WHERE id > 100000", // new, and deleted
		"bool_or(status = 'refunded' AND rev = 4) FROM orders WHERE id > 100000",
	)
	replayed := r.query(replayOldVersion + " RETURNING id")
	r.expect("status = 'shipped' AND rev = 2 FROM orders WHERE id = " + replayed)

	for _, sql := range []string{Queries[1].SQL, panels[0].SQL, panels[3].SQL, panels[4].SQL} {
		if !strings.Contains(r.query("EXPLAIN "+sql), "Roll-up: ") {
			t.Errorf("no roll-up answers %s", sql)
		}
	}
	const cities = "SELECT city, count(*), approx_count_distinct(customer) FROM orders WHERE " + thisWeek + " GROUP BY 1 ORDER BY 1"
	if rolled, scanned := r.query(cities), r.query("SET enable_rollups = off; "+cities); rolled != scanned {
		t.Errorf("the roll-up gave\n%s\nand the table\n%s", rolled, scanned)
	}
}

func TestSomeOrdersAreLate(t *testing.T) {
	now, late := time.Now(), 0
	m := market{scale: 1}
	for i := range 500 {
		from := now.Add(time.Duration(i) * time.Second)
		for _, b := range delaySome(m.bursts(from, from.Add(time.Second))) {
			if b.start.Before(from) {
				late++
			}
		}
	}
	if late < 50 || late > 300 {
		t.Errorf("%d of about 3,000 bursts are late", late)
	}
}

func TestWeeksOfTradeTakeNoMoreRows(t *testing.T) {
	r := newRig(t, 10_000)
	for range 5 {
		r.pass(history)
	}
	r.query("CHECKPOINT")
	r.expect("count(*) BETWEEN 10000 AND 13000 AND max(id) > 55000 FROM orders",
		"min(hour) > now() - interval '31 days' FROM hourly", "min(hour) > now() - interval '31 days' FROM by_category")
}
