package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/stream/streamtest"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

// Each row takes over 1 KiB.
const addWideRows = `INSERT INTO %s SELECT g, repeat(md5(g::text), 32) FROM generate_series(%d, %d) g`

// fillUp inserts into a table until no more fits, and returns how many rows did.
func (c *client) fillUp(table string) (rows int) {
	c.tb.Helper()
	for _, step := range []int{300, 90, 8, 1} { // the first bypasses the log
		for {
			_, err := c.run(c.tb.Context(), fmt.Sprintf(addWideRows, table, rows+1, rows+step))
			if sqlerr.Is(err, sqlerr.DiskFull) {
				break
			}
			must(c.tb, err)
			rows += step
		}
	}
	return rows
}

func (c *client) retry(script string) {
	c.tb.Helper()
	eventually(c.tb, script+" finds room", func() bool { return c.answer(script) != string(sqlerr.DiskFull) })
}

func TestADiskThatTheDatabaseHasFilledCanBeFreed(t *testing.T) {
	t.Parallel()
	for _, shards := range []int{1, 4} {
		for _, remedy := range []string{"DROP TABLE hog", "TRUNCATE hog"} {
			t.Run(fmt.Sprint(shards, "/", remedy), func(t *testing.T) {
				disk := faultfs.New(1)
				db := open(t, "/db", engine.Options{FS: disk, Shards: shards, BulkRows: 100})
				c := connect(t, db)
				c.play(`CREATE TABLE hog (id int PRIMARY KEY, v text); CREATE TABLE t (id int PRIMARY KEY, v text)
					` + fmt.Sprintf(addWideRows, "hog", 1, 3000) + "; CHECKPOINT")
				for from := 1; from < 900; from += 90 { // which the checkpoint that frees the space must write first
					c.play(fmt.Sprintf(addWideRows, "t", -from-89, -from))
				}
				disk.SetCapacity(disk.Used() + 1<<20)
				rows := 900 + c.fillUp("t")
				c.play(fmt.Sprintf("SELECT count(*) FROM t => %d\n%s", rows, remedy))
				c.retry(fmt.Sprintf(addWideRows, "t", 10_001, 11_000))
				db.Crash()
				connect(t, open(t, "/db", engine.Options{FS: disk.Reboot()})).play(fmt.Sprint("SELECT count(*) FROM t => ", rows+1000))
			})
		}
	}
}

func TestADiskThatAnotherHasFilledRefusesWritesUntilThereIsRoom(t *testing.T) {
	writes := []string{
		`CHECKPOINT`, fmt.Sprintf(addWideRows, "wide", 2001, 2090), fmt.Sprintf(addWideRows, "wide", 3001, 3500),
		`UPDATE wide SET v = v || '!'`, `CREATE TABLE twin AS SELECT * FROM wide`, `CREATE INDEX ON wide (v)`, `VACUUM FULL`,
	}
	for _, shards := range []int{1, 4} {
		t.Run(fmt.Sprint(shards), func(t *testing.T) {
			disk, topic := faultfs.New(1), streamtest.NewBroker(1)
			opts := engine.Options{FS: disk, Shards: shards, BulkRows: 100, Streams: topic}
			db := open(t, "/db", opts)
			c := connect(t, db)
			c.play(`CREATE TABLE wide (id int PRIMARY KEY, v text); CREATE TABLE t (n int); CREATE TEMP TABLE mine (n int)
				CREATE MATERIALIZED VIEW total AS SELECT count(*) FROM wide
				` + fmt.Sprintf(addWideRows, "wide", 1, 200) + "\n" + subscribe + ")")
			const reads = `SELECT count(*), max(length(v)), (SELECT * FROM total), (SELECT count(*) FROM t) FROM wide => `

			disk.SetCapacity(0) // not even the reserve gives any room
			c.play("CHECKPOINT => 53100")
			topic.Produce(0, `{"n":1}`, `{"n":2}`)
			for _, script := range writes {
				c.play(script + " => 53100\n" + reads + "200|1024|200|0")
			}
			c.sending(strings.Repeat("1\n", 500), "COPY t FROM STDIN => 53100")
			c.play(reads + "200|1024|200|0")

			disk.SetCapacity(1 << 40)
			for _, script := range writes {
				c.retry(script)
			}
			c.play(catchUp + "\n" + reads + "790|1025|790|2")

			db.Crash()
			disk = disk.Reboot()
			opts.FS = disk.SetCapacity(disk.Used() - shards*(128<<10)) // also without the zeros that the logs had ahead
			connect(t, open(t, "/db", opts)).play(reads + `790|1025|790|2
				DROP TABLE wide, twin CASCADE
				CHECKPOINT
				INSERT INTO t VALUES (3)`)
		})
	}
}
