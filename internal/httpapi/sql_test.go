package httpapi

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

func TestResultsInEachFormat(t *testing.T) {
	c := start(t)
	const query = `SELECT * FROM (VALUES (1, '=a,"b"', 1.50), (2, NULL, 'NaN')) v(id, id, price)`
	c.post("/v1/sql", query, asText).is(`{"columns":[{"name":"id","type":"integer"},{"name":"id","type":"text"},{"name":"price","type":"numeric"}],` +
		`"rows":[[1,"=a,\"b\"",1.50],[2,null,"NaN"]],"command":"SELECT","row_count":2}`)
	c.post("/v1/sql?format=jsonl", query, asText).is(`{"id":1,"id_2":"=a,\"b\"","price":1.50}` + "\n" + `{"id":2,"id_2":null,"price":"NaN"}`)
	c.post("/v1/sql?escape_formulas=true", query, asText, "Accept: text/csv").is("id,id,price\n1,\"'=a,\"\"b\"\"\",1.50\n2,,NaN")
	c.post("/v1/sql?format=csv", "CREATE TABLE t (n int)", asText).is(`{"columns":[],"rows":[],"command":"CREATE TABLE"}`)
	c.post("/v1/sql", "INSERT INTO t VALUES (1), (2)", asText).is(`{"columns":[],"rows":[],"command":"INSERT","row_count":2}`)
	c.post("/v1/sql", "DROP TABLE IF EXISTS u", asText).has(200, `"notices":[{"severity":"NOTICE"`)
	if notice := c.post("/v1/sql?format=csv", "DROP TABLE IF EXISTS u; TABLE t", asText).header.Get("Millrace-Notice"); !strings.Contains(notice, "%22u%22") {
		t.Errorf("the notice is %q", notice)
	}
	if rows, err := countArrow(c.post("/v1/sql?format=arrows", "SELECT generate_series(1, 50000)", asText).has(200).body); rows != 50000 || err != nil {
		t.Errorf("the Arrow stream has %d rows: %v", rows, err)
	}
	for accept, want := range map[string]string{
		"*/*": jsonType, "text/html, application/xml;q=0.9, */*;q=0.8": jsonType, "text/*": "text/csv; charset=utf-8",
		"application/json;q=0.5, application/jsonl": linesType, "text/csv;q=0, application/*": jsonType,
	} {
		if got := c.post("/v1/sql", query, asText, "Accept: "+accept).header.Get("Content-Type"); got != want {
			t.Errorf("Accept: %s gave %s", accept, got)
		}
	}
	c.post("/v1/sql", query, "Accept: text/html").fails(406, sqlerr.FeatureNotSupported)
	c.post("/v1/sql?format=xml", query).fails(400, sqlerr.InvalidParameterValue)
	c.post("/v1/sql?escape_formulas=true", query).fails(400, sqlerr.InvalidParameterValue)
}

func countArrow(body string) (rows int64, _ error) {
	reader, err := ipc.NewReader(strings.NewReader(body))
	if err != nil {
		return 0, err
	}
	defer reader.Release()
	for reader.Next() {
		rows += reader.RecordBatch().NumRows()
	}
	return rows, reader.Err()
}

func TestAResultsValuesAreGoodParameters(t *testing.T) {
	c := start(t)
	for typeName, value := range map[string]string{
		"bigint": "9007199254740993", "numeric": "0.1000000000000000000001", "float8": `"-Infinity"`, "bool": "true", "int": "null",
		"text": `"'); DROP TABLE t; --\n\"é"`, "bytea": `"\\x00ff"`, "timestamptz": `"2024-03-01 12:00:00+01"`,
		"text[]": `["a,b",null,"NULL","\"\\",""]`, "int[]": "[]", "jsonb": `{"a": [1, null]}`, " jsonb": `"text"`,
	} {
		c.post("/v1/sql?format=jsonl&timezone=Europe/Oslo", `{"sql": "SELECT $1::`+typeName+` AS v", "params": [`+value+`]}`, asJSON).is(`{"v":` + value + `}`)
	}
	c.post("/v1/sql", `{"sql": "SELECT $1 + 1", "params": [41]}`, asJSON).has(200, "[[42]]")
}

func TestBadRequestsForSQL(t *testing.T) {
	c := start(t)
	c.sql("CREATE TABLE t (id int PRIMARY KEY, city text)")
	c.post("/v1/sql", "SELECT 'é', ctiy FROM t").fails(400, sqlerr.UndefinedColumn, `"position":13`, `"hint":"Perhaps`)
	c.post("/v1/sql", "TABLE missing").fails(400, sqlerr.UndefinedTable)
	c.post("/v1/sql", "INSERT INTO t VALUES (1), (2); UPDATE t SET id = 1").fails(409, sqlerr.UniqueViolation)
	c.post("/v1/sql", "COPY t FROM 'x.csv'").fails(403, sqlerr.InsufficientPrivilege)
	c.post("/v1/sql", "COPY t FROM STDIN").fails(400, sqlerr.FeatureNotSupported, "/rows")
	c.post("/v1/sql", "COPY t TO STDOUT").fails(400, sqlerr.FeatureNotSupported)
	c.post("/v1/sql", "").fails(400, sqlerr.SyntaxError)
	c.post("/v1/sql", "SELECT '\xff'").fails(400, sqlerr.CharacterNotInRepertoire)
	c.post("/v1/sql", `{"sql": "SELECT 1"}`).fails(415, sqlerr.ProtocolViolation, "--json")
	c.post("/v1/sql", "SELECT 1", "Content-Encoding: br").fails(415, sqlerr.FeatureNotSupported)
	for body, code := range map[string]sqlerr.Code{
		`{"query": "SELECT 1"}`:                            sqlerr.ProtocolViolation,
		`{"sql": "SELECT 1"} {}`:                           sqlerr.ProtocolViolation,
		`{"sql": "SELECT $1"}`:                             sqlerr.ProtocolViolation,
		`{"sql": "SELECT $1::int", "params": [1.5]}`:       sqlerr.InvalidTextRepresentation,
		`{"sql": "SELECT $1", "params": ["\u0000"]}`:       sqlerr.CharacterNotInRepertoire,
		`{"sql": "SELECT $1; SELECT $1", "params": ["a"]}`: sqlerr.FeatureNotSupported,
	} {
		c.post("/v1/sql", body, asJSON).fails(400, code)
	}
}

func TestARequestIsOneTransactionAndOneSession(t *testing.T) {
	c := start(t)
	c.sql("CREATE TABLE t (n int)")
	c.post("/v1/sql", "INSERT INTO t VALUES (1); SELECT 1 / (n - 1) FROM t").fails(400, sqlerr.DivisionByZero)
	c.post("/v1/sql", "BEGIN; INSERT INTO t VALUES (1)").fails(400, sqlerr.ActiveTransaction)
	c.post("/v1/sql", "INSERT INTO t VALUES (1); SELECT 1; SELECT 2").fails(400, sqlerr.FeatureNotSupported)
	c.expectRows("TABLE t", "[]")
	c.sql("BEGIN; INSERT INTO t VALUES (1); COMMIT")
	c.expectRows("INSERT INTO t VALUES (2); INSERT INTO t VALUES (3) RETURNING n", "[[3]]")
	c.expectRows("SET timezone = 'Asia/Tokyo'; CREATE TEMP TABLE u AS TABLE t; SELECT sum(n) FROM u", "[[6]]")
	c.expectRows("SHOW timezone", `[["UTC"]]`)
	c.post("/v1/sql", "TABLE u").fails(400, sqlerr.UndefinedTable)
}

func TestALateErrorBreaksTheConnectionInHTTP10(t *testing.T) {
	const query = "SELECT 1 / (100000 - i) FROM generate_series(1, 200000) i"
	conn := must(net.Dial("tcp", start(t).address))
	defer conn.Close()
	must(fmt.Fprintf(conn, "POST /v1/sql?format=csv HTTP/1.0\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", len(query), query))
	if text, err := io.ReadAll(conn); err == nil {
		t.Errorf("the answer %.20q... looks whole", text)
	}
}

func TestHalfASurrogatePairIsRefused(t *testing.T) {
	c := start(t)
	c.post("/v1/sql", `{"sql":"SELECT $1","params":["\ud83d\ude00\\ud83d"]}`, asJSON).has(200, `[["😀\\ud83d"]]`)
	c.post("/v1/sql", `{"sql":"SELECT $1","params":["\ud83d"]}`, asJSON).fails(400, sqlerr.InvalidTextRepresentation)
}

func TestAScriptCanReadALateError(t *testing.T) {
	c := start(t)
	const sql, fromScript = "SELECT g, 1 / (g - 300000) FROM generate_series(1, 300000) g", "X-Requested-With: page"
	// Not by c.post, as the description knows only JSON that is whole.
	answer := func(format string) answer {
		conn := c.raw("POST /v1/sql?format="+format, asText, fromScript, fmt.Sprint("Content-Length: ", len(sql)))
		must(io.WriteString(conn, sql))
		return c.answerOn(conn)
	}
	if a := answer("json"); a.cut != nil || json.Valid([]byte(a.body)) || !strings.Contains(a.body, "\n"+`{"error":{"sqlstate":"22012"`) {
		t.Errorf("JSON ends in %q (%v)", a.body[max(0, len(a.body)-100):], a.cut)
	}
	if answer("csv").cut == nil {
		t.Error("CSV that lacks rows seems whole")
	}
}

func TestALateErrorCannotPassForTheEnd(t *testing.T) {
	c := start(t)
	for _, f := range formats {
		if f.name == "parquet" { // which sends nothing until it has a row group
			continue
		}
		a := c.post("/v1/sql?format="+f.name, "SELECT g, 1 / (g - 300000) FROM generate_series(1, 300000) g", asText)
		lastLine := a.body[strings.LastIndexByte(strings.TrimSuffix(a.body, "\n"), '\n')+1:]
		if a.status != 200 || a.cut == nil || !strings.HasPrefix(lastLine, `{"error":{"sqlstate":"22012"`) {
			t.Errorf("%s: got %d, which ends in %.100q (%v)", f.name, a.status, lastLine, a.cut)
		}
		if f == document && json.Valid([]byte(a.body)) {
			t.Error("the JSON is valid")
		}
		if f.name == "arrows" {
			if rows, err := countArrow(a.body); err == nil {
				t.Errorf("the Arrow stream seems to end after %d rows", rows)
			}
		}
	}
}
