//go:build services && linux

package faulttest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-db/millrace/internal/nodetest"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

const (
	keys     = 8  // few, so that clients of different nodes meet
	madeRows = 50 // some for each shard
)

// Both are atomic across shards. The rows of the first go through the log, and those of the second are built into segments.
var loadRows = []int{34_000, 34_000 * shards}

var schema = fmt.Sprintf(`
	CREATE TABLE inserted (id int);
	CREATE TABLE upserted (key int PRIMARY KEY, id int);
	CREATE TABLE updated (key int PRIMARY KEY, n int, ids text);
	CREATE TABLE loaded (id int);
	CREATE TABLE heard (id int);
	CREATE SCHEMA made;
	INSERT INTO updated SELECT key, 0, '' FROM generate_series(1, %d) key`, keys)

// readings give each write's id and its number of rows. An update that leaves n and ids at odds shows as write -1.
var readings = map[string]string{
	"inserted": "SELECT id, count(*) FROM inserted GROUP BY id",
	"upserted": "SELECT id, count(*) FROM upserted GROUP BY id",
	"loaded":   "SELECT id, count(*) FROM loaded GROUP BY id",
	"heard":    "SELECT id, count(*) FROM heard GROUP BY id",
	"made":     "SELECT substr(table_name, 2), rows FROM millrace.tables WHERE schema_name = 'made'",
	"updated": `SELECT CASE n WHEN cardinality(ids) THEN id ELSE '-1' END, count(*)
		FROM (SELECT n, string_to_array(trim(ids), ' ') AS ids FROM updated) u, unnest(ids) id GROUP BY 1`,
}

// An activity is what one client of each node does again and again.
type activity struct {
	name  string
	pause time.Duration
	do    func(client) error
}

var (
	inserting = activity{"insert", 150 * time.Millisecond, func(c client) error {
		return c.write("inserted", 0, 1, "INSERT INTO inserted VALUES ($id)")
	}}
	upserting = activity{"upsert", 150 * time.Millisecond, func(c client) error {
		key := 1 + rand.N(keys)
		return c.write("upserted", key, 1, fmt.Sprintf("INSERT INTO upserted VALUES (%d, $id) ON CONFLICT (key) DO UPDATE SET id = excluded.id", key))
	}}
	updating = activity{"update", 150 * time.Millisecond, func(c client) error {
		return c.write("updated", 0, 1, fmt.Sprint("UPDATE updated SET n = n + 1, ids = ids || ' $id' WHERE key = ", 1+rand.N(keys)))
	}}
	defining = activity{"DDL", 3 * time.Second, func(c client) error {
		return c.write("made", 0, madeRows, fmt.Sprintf("CREATE TABLE made.t$id AS SELECT generate_series(1, %d) AS n", madeRows))
	}}
	checkpointing = activity{"checkpoint", 6 * time.Second, func(c client) error {
		_, err := c.Query(c.ctx, "CHECKPOINT")
		return err
	}}
	loading  = activity{"load", 6 * time.Second, client.load}
	querying = activity{"query", 300 * time.Millisecond, client.readAll}
	scanning = activity{"scan", 3 * time.Second, client.scan}

	activities = []activity{inserting, upserting, updating, defining, checkpointing, loading, querying, scanning}
)

// A client is a session whose doings go into the history.
type client struct {
	nodetest.Session
	ctx     context.Context
	history *history
	stale   bool // its reads may miss writes
}

func (c client) write(table string, key, rows int, sql string) error {
	id := c.history.begin(table, key, rows)
	_, err := c.Query(c.ctx, strings.ReplaceAll(sql, "$id", strconv.Itoa(id)))
	return c.answered(id, err)
}

func (c client) load() error {
	rows := loadRows[rand.N(len(loadRows))]
	id := c.history.begin("loaded", 0, rows)
	_, err := c.CopyFrom(c.ctx, strings.NewReader(strings.Repeat(fmt.Sprintln(id), rows)), "COPY loaded FROM STDIN")
	return c.answered(id, err)
}

// answered holds the server to its word: any error but 40003 means that nothing was written.
func (c client) answered(id int, err error) error {
	switch code := codeOf(err); {
	case err == nil:
		c.history.acknowledge(id)
	case code != noAnswer && code != sqlerr.StatementCompletionUnknown:
		c.history.refuse(id)
	}
	return err
}

func (c client) readAll() error {
	for table := range readings {
		if err := c.read(table); err != nil {
			return err
		}
	}
	return nil
}

func (c client) read(table string) error {
	var began moment
	if !c.stale {
		began = c.history.now()
	}
	rows, err := c.Query(c.ctx, readings[table])
	if err != nil {
		return err
	}
	found := map[int]int{}
	for _, row := range rows {
		found[number(row[0])] += number(row[1])
	}
	c.history.saw(table, began, found)
	return nil
}

// number returns -1 for what is none, which no write has as its id or its count.
func number(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		return -1
	}
	return n
}

// A scan is a read in chunks, which any client can go on with.
type scan struct {
	began  moment
	first  string   // a token
	tokens []string // of the splits that are not finished
	found  map[int]int
}

func (c client) scan() error {
	s, err := c.startScan()
	if err != nil {
		return err
	}
	return c.finishScan(s)
}

func (c client) startScan() (*scan, error) {
	s := &scan{began: c.history.now(), found: map[int]int{}}
	rows, err := c.Query(c.ctx, "SELECT token FROM millrace.start_scan('inserted', splits => 3)")
	for _, row := range rows {
		s.first, s.tokens = row[0], append(s.tokens, row[0])
	}
	return s, err
}

func (c client) readChunks(s *scan, size int) error {
	for len(s.tokens) > 0 {
		rows, err := c.Query(c.ctx, fmt.Sprintf("SELECT id, _token FROM millrace.chunk('%s', %d)", s.tokens[0], size))
		if err != nil {
			return err
		}
		s.tokens = s.tokens[1:]
		for _, row := range rows {
			if s.found[number(row[0])]++; row[1] != "" {
				s.tokens = append(s.tokens, row[1])
			}
		}
	}
	return nil
}

func (c client) finishScan(s *scan) error {
	if err := c.readChunks(s, 100); err != nil {
		return err
	}
	c.history.saw("inserted", s.began, s.found)
	_, err := c.Query(c.ctx, "CALL millrace.end_scan('"+s.first+"')")
	return err
}
