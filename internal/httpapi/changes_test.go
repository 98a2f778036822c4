package httpapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

const changesPath = "/v1/tables/t/changes?follow=false&from="

type change struct {
	Type, Position string
	Key, Row       map[string]any
	Columns        []struct {
		ID   int
		Name string
		Fill any
	}
}

// changesIn checks each message against openapi.yaml.
func changesIn(a answer) (changes []change) {
	a.t.Helper()
	for line := range strings.Lines(a.has(200).body) {
		if err := spec().Components.Schemas["Change"].Value.VisitJSON(decoded[any](line)); err != nil {
			a.t.Fatalf("%s: %v", line, err)
		}
		changes = append(changes, decoded[change](line))
	}
	return changes
}

func decoded[T any](text string) (value T) {
	err := json.Unmarshal([]byte(text), &value)
	return must(value, err)
}

func (c *client) position(from string) string {
	c.t.Helper()
	changes := changesIn(c.get(changesPath + from))
	return changes[len(changes)-1].Position
}

var varying = regexp.MustCompile(`,"(position|time)":"[^"]*"|(?m)^\{"type":"(columns|heartbeat)".*\n`)

// expectChanges wants the events after a position, and returns the position after them.
func (c *client) expectChanges(from string, want ...string) string {
	c.t.Helper()
	if got := strings.Fields(varying.ReplaceAllString(c.get(changesPath+from).has(200).body, "")); fmt.Sprint(got) != fmt.Sprint(want) {
		c.t.Fatalf("got  %s\nwant %s", got, want)
	}
	return c.position(from)
}

// A clock stands still unless it is moved.
type clock struct{ seconds atomic.Int64 }

func (c *clock) now() time.Time { return time.Unix(1.8e9+c.seconds.Load(), 0) }

func TestChangesAreTheNetEffectOfEachCommit(t *testing.T) {
	c := startIn(t, t.TempDir(), engine.Options{BulkRows: 10})
	c.sql(`CREATE TABLE t (id int PRIMARY KEY, rev int) WITH (changes = '1 day', version_column = 'rev');`)
	c.sql(`INSERT INTO t VALUES (2, 1), (1, 5), (2, 2), (3, 1)`)
	at := c.expectChanges("earliest",
		`{"type":"upsert","key":{"id":1},"row":{"id":1,"rev":5}}`, `{"type":"upsert","key":{"id":2},"row":{"id":2,"rev":2}}`,
		`{"type":"upsert","key":{"id":3},"row":{"id":3,"rev":1},"ends_commit":true}`)
	c.sql(`INSERT INTO t VALUES (1, 4); DELETE FROM t WHERE id = 9; INSERT INTO t VALUES (7, 1); DELETE FROM t WHERE id = 7`)
	c.sql(`INSERT INTO t SELECT 1, 0 FROM generate_series(1, 50)`)
	c.expectChanges(at)
	c.sql(`DELETE FROM t WHERE id < 3; INSERT INTO t VALUES (2, 0)`)
	at = c.expectChanges(at, `{"type":"delete","key":{"id":1}}`, `{"type":"upsert","key":{"id":2},"row":{"id":2,"rev":0},"ends_commit":true}`)
	c.sql(`INSERT INTO t SELECT i, 9 FROM generate_series(1, 11) i`)
	c.sql(`TRUNCATE t`)
	c.expectChanges(at, `{"type":"reset","cause":"bulk","ends_commit":true}`, `{"type":"reset","cause":"truncate","ends_commit":true}`)
}

func TestChangesOfPartialWritesHaveWholeRows(t *testing.T) {
	c := start(t)
	c.sql(`CREATE TABLE t (id int PRIMARY KEY, a int, rev int) WITH (changes = '1 day', version_column = 'rev')`)
	c.sql(`INSERT INTO t VALUES (1, 10, 5), (2, 20, 5); CHECKPOINT`)
	at := c.position("now")
	c.post(toT+"?partial=true", `{"id":1,"rev":6} {"id":2,"a":0,"rev":4}`, asJSON).has(200, `"stale":1`)
	for _, query := range []string{"key=2&version=4", "key=3&version=1", "key=2&version=6"} {
		c.do(http.MethodDelete, "/v1/tables/t/row?"+query, "").has(200)
	}
	c.expectChanges(at, `{"type":"upsert","key":{"id":1},"row":{"id":1,"a":10,"rev":6},"ends_commit":true}`,
		`{"type":"delete","key":{"id":2},"ends_commit":true}`)
}

func TestChangesShowAFillAsTheOldRowsReadIt(t *testing.T) {
	c := startIn(t, t.TempDir(), engine.Options{})
	c.sql(`CREATE TABLE t (id int PRIMARY KEY) WITH (changes = '1 day')`)
	c.sql(`ALTER TABLE t ADD r real DEFAULT 0.1, ADD n int DEFAULT 3, ADD d date DEFAULT '2020-01-02'`)
	c.sql(`ALTER TABLE t ALTER r TYPE float8, ALTER n TYPE numeric(12, 2), ALTER d TYPE timestamp`)
	got := regexp.MustCompile(`"fill":[^}]*`).FindAllString(c.get(changesPath+"now").has(200).body, -1)
	if want := `["fill":0.10000000149011612 "fill":3.00 "fill":"2020-01-02 00:00:00"]`; fmt.Sprint(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// A position in mid-commit means the same after recovery only if the order does not depend on where rows lay.
func TestChangesListDeletesInOrderOfKey(t *testing.T) {
	c := start(t)
	c.sql(`CREATE TABLE t (id int PRIMARY KEY) WITH (changes = '1 day', order_by = 'id DESC')`)
	c.sql(`INSERT INTO t VALUES (1), (2)`)
	c.sql(`CHECKPOINT`)
	at := c.position("now")
	c.sql(`DELETE FROM t`)
	c.expectChanges(at, `{"type":"delete","key":{"id":1}}`, `{"type":"delete","key":{"id":2},"ends_commit":true}`)
}

func TestAViewHasNeitherChangesNorKeys(t *testing.T) {
	c := start(t)
	c.sql(`CREATE TABLE u (id int PRIMARY KEY); CREATE MATERIALIZED VIEW t AS SELECT id, count(*) FROM u GROUP BY 1`)
	c.get(changesPath+"now").fails(400, sqlerr.WrongObjectType, "is not a table", "watch")
	c.get("/v1/tables/t/row?key=1").fails(400, sqlerr.WrongObjectType, "is not a table", "query")
}

func TestPositionsThatCannotBeServed(t *testing.T) {
	var now clock
	const create = `CREATE TABLE t (id int PRIMARY KEY) WITH (changes = '1 hour')`
	c := startIn(t, t.TempDir(), engine.Options{Clock: now.now})
	c.get(changesPath+"now").fails(404, sqlerr.UndefinedTable)
	c.sql(create)
	empty := c.position("now")
	c.sql(`INSERT INTO t VALUES (1), (2)`)
	all := changesIn(c.get(changesPath + empty))
	middle, end := all[1].Position, all[2].Position
	for i := range end {
		c.get(changesPath+end[:i]+string("AB"[strings.Count(end[i:i+1], "A")])+end[i+1:]).fails(400, sqlerr.InvalidParameterValue, "damaged")
		c.get(changesPath+end[:i]).fails(400, sqlerr.InvalidParameterValue)
	}

	other := start(t)
	other.sql(create)
	other.get(changesPath+end).fails(410, sqlerr.SnapshotTooOld, "future")
	other.sql(`INSERT INTO t VALUES (1), (2)`)
	other.get(changesPath+end).fails(410, sqlerr.SnapshotTooOld, "never had")

	now.seconds.Add(3601)
	c.sql(`CHECKPOINT`)
	c.get(changesPath+empty).fails(410, sqlerr.SnapshotTooOld, "expired")
	c.get(changesPath+middle).fails(410, sqlerr.SnapshotTooOld, "expired")
	c.expectChanges(end)
	c.expectChanges("earliest")

	c.sql(`ALTER TABLE t RESET (changes)`)
	c.get(changesPath+"now").fails(409, sqlerr.ObjectNotInPrerequisiteState)
	c.get(changesPath+end).fails(410, sqlerr.SnapshotTooOld, "dropped")
	c.sql(`ALTER TABLE t SET (changes = '1 day')`)
	c.get(changesPath+end).fails(410, sqlerr.SnapshotTooOld, "dropped")
	end = c.expectChanges("earliest", `{"type":"reset","cause":"start","ends_commit":true}`)
	c.sql(`DROP TABLE t`)
	c.sql(create)
	c.get(changesPath+end).fails(410, sqlerr.SnapshotTooOld, "dropped")
}

func TestExpiryFreesTheFilesOfAnIdleTable(t *testing.T) {
	var now clock
	disk := faultfs.New(1)
	c := startIn(t, "/db", engine.Options{FS: disk, Clock: now.now})
	var segments func(dir string) int
	segments = func(dir string) int {
		names, _ := disk.List(dir) // a file has none
		n := strings.Count(dir, ".seg")
		for _, name := range names {
			n += segments(dir + "/" + name)
		}
		return n
	}
	c.sql(`CREATE TABLE t (id int) WITH (changes = '1 hour')`)
	c.sql(`INSERT INTO t VALUES (1)`)
	c.sql(`VACUUM`)
	before := segments("/db")
	now.seconds.Add(3601)
	if c.sql(`VACUUM`); before != 2 || segments("/db") != 1 {
		t.Fatalf("%d segments became %d, want the table's and the feed's, and then the table's", before, segments("/db"))
	}
}

func TestFollowingChangesAsEvents(t *testing.T) {
	c := startIn(t, t.TempDir(), engine.Options{Shards: 2}, func(s *server) { s.keepAlive = 20 * time.Millisecond })
	c.sql(`CREATE TABLE t (id int PRIMARY KEY) WITH (changes = '1 day')`)
	await := func(s stream, name string) (id, data string) {
		var line string
		for previous := ""; ; previous = line {
			if line = s.line(); line == "event: "+name {
				return strings.TrimPrefix(previous, "id: "), s.line()
			}
		}
	}
	const path = "/v1/tables/t/changes?from=now"
	s := c.open(path, "Accept: "+eventsType)
	await(s, "heartbeat")
	await(s, "heartbeat")
	c.sql(`INSERT INTO t VALUES (1)`)
	id, _ := await(s, "upsert")
	c.sql(`INSERT INTO t VALUES (2)`)
	if _, data := await(c.open(path, "Accept: "+eventsType, "Last-Event-ID: "+id), "upsert"); !strings.Contains(data, `"row":{"id":2}`) {
		t.Fatalf("resumed with %s", data)
	}
	c.sql(`DROP TABLE t`)
	if _, data := await(s, "error"); !strings.Contains(data, string(sqlerr.SnapshotTooOld)) {
		t.Fatalf("ended with %s", data)
	}
}

func TestAStalledReaderGetsAnErrorAndNoGap(t *testing.T) {
	var now clock
	c := startIn(t, t.TempDir(), engine.Options{Clock: now.now})
	c.sql(`CREATE TABLE t (id int PRIMARY KEY, body text) WITH (changes = '1 hour')`)
	s := c.open("/v1/tables/t/changes?from=now")
	const commits = 12 // of more than the sockets hold
	for range commits {
		c.sql(`INSERT INTO t SELECT i, repeat('x', 100000) FROM generate_series(0, 19) i`)
	}
	now.seconds.Add(3601)
	c.sql(`VACUUM`)
	for n := 0; n < 20*commits; {
		line := s.line()
		if strings.Contains(line, string(sqlerr.SnapshotTooOld)) && strings.HasPrefix(line, `{"error"`) {
			return
		}
		if e := decoded[change](line); e.Type == "upsert" {
			if e.Key["id"] != float64(n%20) {
				t.Fatalf("event %d has key %v", n, e.Key)
			}
			n++
		}
	}
	t.Fatal("the reader kept expired events alive")
}
