package httpapi

import (
	"archive/zip"
	"io"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

const (
	asBytes = "Content-Type: application/octet-stream"
	report  = "Sales of 2024\n\nShop Id;Price\n1;1,50\n2;2,25\n3;10,75\n"
)

func TestAFileIsReadAsALoadReadsIt(t *testing.T) {
	c := start(t)
	var packed strings.Builder
	archive := zip.NewWriter(&packed)
	must(io.WriteString(must(archive.Create("report.csv")), report))
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	c.post(toT+"?file=report.zip&create=true&key=shop_id", packed.String(), asBytes).has(200, `"rows":3`)
	c.expectRows("SELECT shop_id, price::float8 FROM t ORDER BY 1", "[[1,1.5],[2,2.25],[3,10.75]]")

	c.post(toT+"?file=more.jsonl&on_error=ignore", `{"shop_id":"x"}`, asBytes).has(200, `"rejected":1`)
	c.expectRows("SELECT source FROM millrace.rejects", `[["more.jsonl"]]`)
	c.post(toT+"?file=", "", asBytes).fails(400, sqlerr.InvalidParameterValue, "file must be")

	c.post(toT+"?file=a.csv", report, asBytes, "Idempotency-Key: k").has(200)
	c.post(toT+"?file=b.csv", report, asBytes, "Idempotency-Key: k").has(422)
}

func TestEveryFormatHasTheSamePreview(t *testing.T) {
	c := start(t)
	for _, format := range []string{"csv", "jsonl", "parquet", "arrow", "arrows"} {
		file := c.post("/v1/sql?format="+format, "SELECT n, 'w' || n % 2 AS word FROM generate_series(1, 500) n ORDER BY n", asText).has(200).body
		c.post(toT+"?file=data&create=true&dry_run=true&preview=3", file, asBytes).has(200, `"rows":500,`, `"rows":[[1,"w1"],[2,"w0"],[3,"w1"]]}`)
	}
}

func TestADryRunShowsItsFirstRows(t *testing.T) {
	c := start(t)
	c.post(toT+"?file=report.csv&create=true&dry_run=true&preview=2", report, asBytes).
		has(200, `"preview":{"columns":[{"name":"shop_id",`, `"rows":[[1,1.5],[2,2.25]]}`)
	c.post("/v1/sql", "TABLE t", asText).fails(400, sqlerr.UndefinedTable)

	c.sql("CREATE TABLE t (n int, note text)")
	c.post(toT+"?dry_run=true&preview=5", "n\n1\nx\n3\n", asCSV).has(200, `"rows":[[1,null],[3,null]]}`, "1 row cannot be read, and would stop", "line 3")
	late := "n\n" + strings.Repeat("1\n", 20_000) + "x\ny\n"
	c.post(toT+"?dry_run=true&preview=1&on_error=ignore", late, asCSV).
		has(200, `"rows":20000,`, `"rejected":2,`, "2 rows cannot be read, and would be set aside", "line 20002", `"rows":[[1,null]]}`)
	c.post(toT+"?dry_run=true&preview=1&on_error=ignore&reject_limit=1", late, asCSV).has(200, "at its limit")
	c.post(toT+"?dry_run=true&preview=5", "n\n", asCSV).has(200, `"type":"text"}],"rows":[]}`)
	c.post(toT+"?dry_run=true&preview=5", "m\n1\n", asCSV).fails(400, sqlerr.UndefinedColumn)
	c.post(toT+"?preview=5", "n\n1\n", asCSV).fails(400, sqlerr.InvalidParameterValue, "dry_run")
	c.post(toT+"?dry_run=true&preview=1001", "n\n1\n", asCSV).fails(400, sqlerr.InvalidParameterValue, "1000")
	c.expectRows("SELECT count(*) FROM t", "[[0]]")
}
