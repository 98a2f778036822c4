package engine_test

import (
	"io"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/engine"
)

func (c *client) sending(data, line string) {
	c.tb.Helper()
	c.stdin = strings.NewReader(data)
	c.play(line)
}

func TestCopyWithARequestIDRunsOnce(t *testing.T) {
	t.Parallel()
	for format, rows := range map[string]string{"csv": "1\n2\n3\n", "json": `{"n": 1} {"n": 2} {"n": 3}`} {
		eachLayout(t, func(t *testing.T, db *engine.DB) {
			c, rival := connect(t, db), connect(t, db)
			statement := func(table, id string) string {
				return "COPY " + table + " FROM STDIN (FORMAT " + format + ", request_id '" + id + "')"
			}
			c.play("CREATE TABLE t (n int CHECK (n > 0)); CREATE TABLE u (n int)")
			c.sending(strings.Replace(rows, "3", "0", 1), statement("t", "a")+" => 23514") // which leaves the id free
			c.sending(rows, statement("t", "a")+" => COPY 3")
			c.wantNotices()
			c.sending(rows, statement("t", "a")+" => COPY 3")
			c.wantNotices("NOTICE this request has been carried out already, so nothing was written")
			c.sending(strings.Replace(rows, "3", "4", 1), statement("t", "a")+" => 23505")
			c.sending(rows, statement("u", "a")+" => 23505")
			c.play("SELECT count(*), (SELECT count(*) FROM u) FROM t => 3|0")

			// A twin commits while the first is still sending.
			c.stdin = io.MultiReader(strings.NewReader(rows), hook(func() { rival.sending(rows, statement("t", "b")+" => COPY 3") }))
			c.play(statement("t", "b") + " => COPY 3\nSELECT count(*) FROM t => 6")

			c.sending("", statement("t", "c")+" => COPY 0")
			c.sending(rows, statement("t", "c")+" => 23505")
		})
	}
}

func TestRequestIDRefusals(t *testing.T) {
	connect(t, openInMemory(t)).play(`
		CREATE TABLE t (n int)
		COPY t FROM STDIN (request_id '') => 22023
		COPY t FROM STDIN (request_id 'a', request_id 'b') => 42601
		COPY t FROM STDIN (request_id '` + strings.Repeat("a", 256) + `') => 54000
		COPY t FROM 'rows.csv' (request_id 'a') => 0A000
		SELECT 1; COPY t FROM STDIN (request_id 'a') => 25001
		BEGIN
		COPY t FROM STDIN (FORMAT json, request_id 'a') => 25001`)
}
