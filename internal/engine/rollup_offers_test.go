package engine_test

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

var rollupInPlan = regexp.MustCompile(`Roll-up: (\w+)`)

// wantRollups takes lines such as "hourly: SELECT ...", or "none: ...". Each query must read that roll-up, and give
// what it gives without roll-ups.
func wantRollups(c *client, lines string) {
	c.tb.Helper()
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		want, query, _ := strings.Cut(strings.TrimSpace(line), ": ")
		var answers [2][]string
		for i, setting := range []string{"off", "on"} {
			c.play("SET enable_rollups = " + setting)
			answer, err := c.run(context.Background(), query)
			if err != nil {
				c.tb.Fatalf("%s: %v", query, err)
			}
			answers[i] = slices.Sorted(strings.SplitSeq(strings.ReplaceAll(answer, "; ", ";"), ";"))
			plan, got := c.answer("EXPLAIN "+query), "none"
			if match := rollupInPlan.FindStringSubmatch(plan); match != nil {
				got = match[1]
			}
			if want := []string{"none", want}[i]; got != want {
				c.tb.Errorf("with roll-ups %s, %s reads %s, want %s", setting, query, got, want)
			}
		}
		if !slices.Equal(answers[0], answers[1]) {
			c.tb.Errorf("%s gives\n%v, and without roll-ups\n%v", query, answers[1], answers[0])
		}
	}
}

func TestQueriesReadTheRollupsThatCanAnswerThem(t *testing.T) {
	t.Parallel()
	c := connect(t, openInMemory(t))
	c.play(`
		CREATE TABLE hit (id int PRIMARY KEY, at timestamptz, page text, k int, ms int, tags text[])
		INSERT INTO hit SELECT g, timestamptz '2024-12-20' + g * interval '23 minutes', nullif('p' || g % 4, 'p0'), g % 3, g % 97, ARRAY['t' || g % 5, 'u'] FROM generate_series(1, 1500) g
		CREATE MATERIALIZED VIEW hourly AS SELECT date_trunc('hour', at), page, sum(ms), max(ms), count(DISTINCT k) FROM hit GROUP BY 1, 2 HAVING sum(ms) > 90
		CREATE MATERIALIZED VIEW weekly AS SELECT date_trunc('week', at), sum(ms), min(ms) FROM hit GROUP BY 1
		CREATE MATERIALIZED VIEW slow AS SELECT at::date, k, avg(ms) FROM hit WHERE ms > 50 GROUP BY 1, 2
		CREATE MATERIALIZED VIEW tagged AS SELECT tag, count(*) FROM hit, unnest(tags) tag GROUP BY 1
		CREATE VIEW renamed AS SELECT page AS url, ms AS took FROM hit`)
	const queries = `
		hourly: SELECT date_trunc('hour', at), page, sum(ms), count(*) FROM hit GROUP BY 1, 2
		hourly: SELECT date_trunc('month', at), max(ms), count(DISTINCT k) FROM hit GROUP BY 1
		hourly: SELECT at::date, sum(ms) FROM hit WHERE page LIKE 'p%' GROUP BY 1 HAVING count(*) > 40
		hourly: SELECT upper(page), sum(ms) FROM hit WHERE page IN ('p1', 'p2') OR page IS NULL GROUP BY 1
		hourly: SELECT count(*), sum(ms), max(ms) FROM hit WHERE page = 'absent'
		hourly: SELECT DISTINCT page FROM hit
		hourly: SELECT url, sum(took) FROM renamed GROUP BY 1 ORDER BY 2 DESC LIMIT 2
		hourly: SELECT page, sum(ms) FROM hit GROUP BY ROLLUP (page)
		hourly: SELECT id FROM hit JOIN (SELECT page, max(ms) AS ms FROM hit GROUP BY 1) worst USING (page, ms)
		hourly: SELECT sum(ms) FROM hit WHERE at >= '2024-12-31 05:00' AND at < '2025-01-02'
		hourly: SELECT sum(ms) FROM hit WHERE at < date_trunc('day', now()) - interval '3 hours'
		hourly: SELECT date_trunc('year', at), sum(ms) FROM hit GROUP BY 1
		weekly: SELECT date_trunc('week', at), sum(ms) FROM hit GROUP BY 1
		weekly: SELECT sum(ms), min(ms), count(*) FROM hit
		weekly: SELECT min(ms) FROM hit WHERE at >= '2024-12-30'
		slow: SELECT date_trunc('month', at), avg(ms) FROM hit WHERE k <> 1 AND 50 < ms GROUP BY 1
		slow: SELECT avg(ms) FROM hit WHERE ms > 50 AND at >= date '2025-01-01'
		tagged: SELECT t, count(*) FROM hit, unnest(tags) t WHERE t <> 'u' GROUP BY 1
		none: SELECT date_trunc('month', at), min(ms) FROM hit GROUP BY 1
		none: SELECT date_trunc('minute', at), sum(ms) FROM hit GROUP BY 1
		none: SELECT min(ms) FROM hit WHERE at >= '2024-12-31'
		none: SELECT sum(ms) FROM hit WHERE at >= '2024-12-31 05:30'
		none: SELECT sum(ms) FROM hit WHERE at <= '2025-01-02'
		none: SELECT sum(ms) FROM hit WHERE at < now() - interval '1 hour'
		none: SELECT sum(ms) FROM hit WHERE at < date_trunc('day', now()) - interval '90 minutes'
		none: SELECT sum(ms) FROM hit WHERE k = 1
		none: SELECT sum(ms) FROM hit WHERE random() < 2
		none: SELECT sum(ms) FILTER (WHERE k = 1) FROM hit
		none: SELECT sum(DISTINCT ms) FROM hit
		none: SELECT count(k) FROM hit
		none: SELECT avg(ms) FROM hit
		none: SELECT avg(ms) FROM hit WHERE ms > 60
		none: SELECT 6 / (k + 1), avg(ms) FROM hit WHERE ms > 50 GROUP BY 1
		none: SELECT sum(ms) FROM hit, unnest(tags)
		none: SELECT sum(ms) FROM (SELECT ms FROM hit ORDER BY id LIMIT 5) few
		none: SELECT (SELECT sum(ms) FROM hit WHERE page = p) FROM (VALUES ('p1'), ('p2')) v (p)`
	wantRollups(c, queries)
	c.play(`
		DELETE FROM hit WHERE page = 'p3' OR ms > 90
		UPDATE hit SET at = NULL, ms = ms + 1 WHERE id % 50 = 0`)
	wantRollups(c, queries)
	c.play(`
		BEGIN
		DELETE FROM hit WHERE id < 9`)
	wantRollups(c, `none: SELECT sum(ms) FROM hit`)
	c.play(`COMMIT`)
	wantRollups(c, `weekly: SELECT sum(ms) FROM hit`)
}

func TestBucketsNestOnlyWhereTheZoneLetsThem(t *testing.T) {
	c := connect(t, openInMemory(t))
	c.play(`
		CREATE TABLE hit (at timestamptz, wall timestamp)
		INSERT INTO hit SELECT t, t FROM generate_series(1, 900) g, LATERAL (SELECT timestamptz '2010-10-29' + g * interval '17 minutes') x (t)
		SET TimeZone = 'America/St_Johns'
		CREATE MATERIALIZED VIEW island AS SELECT date_trunc('hour', at), count(*) FROM hit GROUP BY 1
		SET TimeZone = 'Europe/Paris'
		CREATE MATERIALIZED VIEW paris AS SELECT date_trunc('hour', at), count(*) FROM hit GROUP BY 1
		CREATE MATERIALIZED VIEW walls AS SELECT date_trunc('day', wall), count(*) FROM hit GROUP BY 1`)
	wantRollups(c, `
		paris: SELECT date_trunc('day', at), count(*) FROM hit GROUP BY 1
		paris: SELECT date_trunc('week', at), count(*) FROM hit GROUP BY 1
		paris: SELECT count(*) FROM hit WHERE at >= '2010-10-31' AND at < '2010-11-01'`)
	c.play(`SET TimeZone = 'America/St_Johns'`) // whose clocks went back from 00:01 to 23:01
	wantRollups(c, `
		island: SELECT date_trunc('hour', at), count(*) FROM hit GROUP BY 1
		none: SELECT date_trunc('day', at), count(*) FROM hit GROUP BY 1`)
	c.play(`SET TimeZone = 'Asia/Kathmandu'`)
	wantRollups(c, `
		none: SELECT date_trunc('hour', at), count(*) FROM hit GROUP BY 1
		none: SELECT at::date, count(*) FROM hit GROUP BY 1
		none: SELECT count(*) FROM hit WHERE at >= '2010-10-31'
		walls: SELECT date_trunc('month', wall), count(*) FROM hit GROUP BY 1`)
}

func TestPreparedPlansFollowWhatRollupsCanAnswer(t *testing.T) {
	var day atomic.Int64
	clock := func() time.Time { return time.Date(2025, 1, int(day.Load()), 12, 0, 0, 0, time.UTC) }
	day.Store(3)
	c := connect(t, open(t, "/db", engine.Options{FS: faultfs.New(1), Clock: clock}))
	c.play(`
		CREATE TABLE a (at timestamptz, n int) WITH (time_column = 'at', retention = '10 days')
		CREATE TABLE b (at timestamptz, n int)
		INSERT INTO a VALUES ('2025-01-01 23:00', 1), ('2025-01-02 01:00', 2), ('2025-01-09', 4)
		INSERT INTO b TABLE a
		CREATE MATERIALIZED VIEW outlives AS SELECT at::date, sum(n) FROM a GROUP BY 1
		CREATE MATERIALIZED VIEW lapses WITH (retention = '10 days') AS SELECT at::date, sum(n) FROM b GROUP BY 1
		PREPARE days AS SELECT sum(n) FROM a GROUP BY at::date ORDER BY 1
		PREPARE recent AS SELECT sum(n) FROM b WHERE at >= '2025-01-01'`)
	wantRollups(c, `lapses: EXECUTE recent`)
	c.play(`EXECUTE recent => 7`)
	whole := c.answer("EXECUTE days")
	c.play(`SET TimeZone = 'Europe/Paris'`)
	if c.answer("EXECUTE days") == whole {
		t.Error("the days of Paris are those of UTC")
	}
	c.play(`
		RESET TimeZone
		EXECUTE days => ` + whole)
	day.Store(15)
	c.play(`
		CHECKPOINT
		EXECUTE days => 4
		EXECUTE recent => 7
		SELECT sum(sum) FROM outlives => 7
		SELECT sum(sum) FROM lapses => 4`)
	wantRollups(c, `
		none: SELECT sum(n) FROM a
		none: SELECT sum(n) FROM b
		none: SELECT sum(n) FROM a WHERE at >= '2025-01-05'
		none: SELECT sum(n) FROM b WHERE at >= '2025-01-05'
		outlives: SELECT sum(n) FROM a WHERE at >= '2025-01-06'
		lapses: SELECT sum(n) FROM b WHERE at >= date_trunc('day', now()) - interval '7 days'`)
	c.play(`
		PREPARE last AS SELECT sum(n) FROM a WHERE at >= '2025-01-06'
		EXECUTE last => 4
		DROP MATERIALIZED VIEW outlives
		EXECUTE last => 4`)
}

func TestAFailingRollupFailsNoQueryOnItsTable(t *testing.T) {
	c := connect(t, openInMemory(t))
	c.play(`
		CREATE TABLE t (k int, v int)
		CREATE MATERIALIZED VIEW r AS SELECT k, sum(v), sum(6 / v) AS shares FROM t GROUP BY 1
		PREPARE total AS SELECT sum(v) FROM t
		INSERT INTO t VALUES (1, 2)`)
	wantRollups(c, `r: EXECUTE total`)
	c.play(`
		EXECUTE total => 2
		INSERT INTO t VALUES (1, 0)
		EXECUTE total => 2`)
	wantRollups(c, `none: EXECUTE total`)
}

func TestOnePeriodOfARankingReadsOnlyItsGroups(t *testing.T) {
	const days, pages = 40, 1000
	c := connect(t, openInMemory(t))
	c.play(fmt.Sprintf(`
		CREATE TABLE hit (at timestamp, page int, ms int)
		INSERT INTO hit SELECT timestamp '2025-01-01' + d * interval '1 day', p, p + d FROM generate_series(1, %d) d, generate_series(1, %d) p
		CREATE MATERIALIZED VIEW daily AS SELECT date_trunc('day', at) AS day, page, count(*), sum(ms), max(ms) FROM hit GROUP BY 1, 2
		CREATE VIEW slowest AS SELECT * FROM (SELECT day, page, max, rank() OVER (PARTITION BY day ORDER BY sum::float8 / count DESC) FROM daily) r WHERE rank <= 3
		VACUUM`, days, pages))
	const query = "SELECT page, max FROM slowest WHERE day = '2025-01-21' AND rank = 1"
	c.play(query + " => 1000|1020")
	plan, rows, blocks := c.answer("EXPLAIN ANALYZE "+query), 0, 0
	for _, match := range regexp.MustCompile(`Scan on [^;]*?rows=(\d+)[^;]*?blocks=(\d+)/`).FindAllStringSubmatch(plan, -1) {
		r, _ := strconv.Atoi(match[1])
		b, _ := strconv.Atoi(match[2])
		rows, blocks = rows+r, blocks+b
	}
	if rows != pages || blocks > 2 {
		t.Errorf("scans gave %d rows from %d blocks, want %d from one or two:\n%s", rows, blocks, pages, plan)
	}
}
