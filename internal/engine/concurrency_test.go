package engine_test

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"testing"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// during repeats each background step, in a session of its own, for as long as work runs.
func during(t *testing.T, db *engine.DB, work func(), background ...func(c *client, round int)) {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	for _, step := range background {
		c := connect(t, db)
		running.Go(func() {
			for round := 0; ctx.Err() == nil && !t.Failed(); round++ {
				step(c, round)
			}
		})
	}
	work()
}

// check is for goroutines other than the test's own.
func (c *client) check(sql, want string) {
	if got, err := c.run(context.Background(), sql); got != want || err != nil {
		c.tb.Errorf("%s\ngot %q (error: %v), want %q", sql, got, err, want)
	}
}

func TestNoUpdateIsLost(t *testing.T) {
	t.Parallel()
	const rounds = 15
	increments := []func(c *client){
		func(c *client) { c.check(`UPDATE t SET n = n + 1`, "UPDATE 8") },
		func(c *client) {
			c.check(`INSERT INTO t SELECT g, 1 FROM generate_series(1, 8) g ON CONFLICT (id) DO UPDATE SET n = t.n + 1`, "INSERT 0 8")
		},
		func(c *client) {
			for c.answer(`BEGIN; UPDATE t SET n = n + 1; COMMIT`) == string(sqlerr.SerializationFailure) {
				continue
			}
		},
	}
	eachLocalLayout(t, func(t *testing.T, db *engine.DB) {
		c := connect(t, db)
		c.play(`CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t SELECT g, 0 FROM generate_series(1, 8) g`)
		var writers sync.WaitGroup
		for i := range 2 * len(increments) {
			writer := connect(t, db)
			writers.Go(func() {
				for range rounds {
					increments[i/2](writer)
				}
			})
		}
		during(t, db, writers.Wait, func(c *client, _ int) { c.check(`SELECT max(n) - min(n) FROM t`, "0") })
		c.play(`SELECT DISTINCT n FROM t => ` + strconv.Itoa(2*len(increments)*rounds))
	})
}

func TestCountHoldsWhileKeysAreOverwritten(t *testing.T) {
	t.Parallel()
	eachLayout(t, func(t *testing.T, db *engine.DB) {
		c := connect(t, db)
		c.play(`CREATE TABLE stock (id int PRIMARY KEY, qty int, rev bigint)
			INSERT INTO stock SELECT g, 2, 0 FROM generate_series(1, 5000) g`)
		during(t, db, func() {
			for rev := range 100 {
				c.play(fmt.Sprintf(`INSERT INTO stock SELECT 1 + (g * 613 + %d) %% 5000, 2, %[1]d FROM generate_series(0, %d) g`, rev*37, rev%7))
				if rev%25 == 0 {
					c.play(`CHECKPOINT`)
				}
			}
		}, func(c *client, _ int) {
			c.check(`SELECT count(*), count(DISTINCT id), sum(qty) FROM stock`, "5000|5000|10000")
		})
	})
}

func TestLargeUpdateIsNotStarved(t *testing.T) {
	t.Parallel()
	eachLayout(t, func(t *testing.T, db *engine.DB) {
		c := connect(t, db)
		c.play(`CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t SELECT g, 0 FROM generate_series(0, 4000) g`)
		overwrite := func(c *client, _ int) { c.check(`INSERT INTO t VALUES (0, 0)`, "INSERT 0 1") }
		during(t, db, func() {
			c.play(`UPDATE t SET n = n + 1 => UPDATE 4001
				UPDATE t SET n = n + 1 => UPDATE 4001`)
		}, overwrite, overwrite)
		c.play(`SELECT DISTINCT n FROM t WHERE id > 0 => 2`)
	})
}

func TestConcurrentDDL(t *testing.T) {
	t.Parallel()
	eachLayout(t, func(t *testing.T, db *engine.DB) {
		cycle := func(name string) func(*client, int) {
			return func(c *client, _ int) {
				c.check(`CREATE TABLE IF NOT EXISTS shared (id int)`, "CREATE TABLE")
				c.check(fmt.Sprintf(`CREATE TABLE %s (id int); INSERT INTO %[1]s VALUES (1), (2), (3)`, name), "INSERT 0 3")
				c.check(`SELECT sum(id) FROM `+name, "6")
				c.check(`DROP TABLE IF EXISTS shared, `+name, "DROP TABLE")
			}
		}
		c := connect(t, db)
		during(t, db, func() {
			for round := range 10 {
				cycle("a")(c, round)
			}
		}, cycle("b"), cycle("c"))
	})
}
