// What needs no page.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Result } from "../web/api/result.js";
import { holdsSecret, isQuery, statementAt, tokensOf } from "../web/api/sql.js";
import { dataOf } from "../web/charts/series.js";
import { numberTicks, timeTicks } from "../web/charts/ticks.js";
import { bytes, count, figure } from "../web/ui/format.js";

const resultOf = (types, rows) => Result.of(JSON.stringify({ columns: types.map((type, i) => ({ name: `c${i}`, type })), rows }));
const labels = (ticks) => ticks.map(({ label }) => label).join(" | ");

export function modules() {
  test("a result is the same wherever its pieces are cut", () => {
    const text = String.raw`{"columns":[{"name":"],\"rows\":[","type":"text"},{"name":"n","type":"numeric"},{"name":"j","type":"jsonb"}],"rows":[` +
      String.raw`["a\\\"],[\\",9007199254740993.50,{"k": ["]", 1.0]}],["null",null,"s"]],"command":"SELECT","row_count":2}` + "\n";
    for (let size = 1; size <= text.length; size++) {
      const result = new Result();
      for (let at = 0; at < text.length; at += size) result.push(text.slice(at, at + size));
      assert(result.end());
      assert.deepEqual([result.columns[0].name, result.count], ['],"rows":[', 2]);
      assert.deepEqual(result.rows(), [['a\\"],[\\', "9007199254740993.50", '{"k": ["]", 1.0]}'], ["null", null, '"s"']]);
      assert.equal(Result.of(text.slice(0, size - 1)).end(), false);
    }
  });

  test("statements end only at a bare semicolon", () => {
    const first = String.raw`SELECT ';', E'\';', "a;", $x$;$$;$x$ /* ; /* ; */ ; */ -- ;` + "\n, 1";
    const sql = `${first};\n\nTABLE t; -- the end`;
    assert.equal(tokensOf(sql).map(({ text }) => text).join(""), sql);
    assert.deepEqual([0, first.length + 1, sql.length].map((at) => sql.slice(...statementAt(sql, at))), [first, first, "TABLE t"]);
    assert.deepEqual([first, sql, "(VALUES ('delete'));", "WITH a AS (SELECT) DELETE FROM t", "CHECKPOINT", ""].map(isQuery), [true, false, true, false, false, false]);
  });

  test("a secret is noticed however it is written", () => {
    for (const sql of ["ALTER ROLE a Password 'b'", 'ALTER ROLE a PASSWORD = "b"', "CONNECTION 'kafka://a:b/ c@d'"]) assert(holdsSecret(sql), sql);
    assert(!holdsSecret("SELECT 'ann@a.example', 'kafka://b'"));
  });

  test("numbers keep their digits", () => {
    assert.deepEqual([count("-9007199254740993"), figure("1234.50"), figure("0.000123456"), bytes(1500)], ["-9,007,199,254,740,993", "1,234.50", "0.000123", "1.5 kB"]);
  });

  test("axes have round ticks", () => {
    assert.equal(labels(numberTicks(-0.1, 0.3, 4)), "-0.1 | 0 | 0.1 | 0.2 | 0.3");
    assert.equal(labels(numberTicks(0, 0, 4, { whole: true })), "0 | 1");
    assert.equal(labels(numberTicks(0, 1_400_000, 3)), "0 | 500K | 1M | 1.5M");
    assert.equal(labels(timeTicks(Date.UTC(2024, 1, 28, 11), Date.UTC(2024, 1, 29, 13), 3)), "12:00 | Feb 29 | 12:00");
    assert.equal(labels(timeTicks(Date.UTC(2023, 10, 5), Date.UTC(2024, 6, 9), 4)), "Jan 2024 | Apr 2024 | Jul 2024");
  });

  test("a chart says what it leaves out", () => {
    const rows = Array.from({ length: 14 }, (_, i) => ["2024-03-01 10:00:00+05:30", `s${i}`, i]);
    const { places, series, omissions } = dataOf(resultOf(["timestamp with time zone", "text", "integer"], [["infinity", "s1", 1], ...rows, rows[13]]));
    assert.deepEqual([places.map(({ at }) => at), series[0].name, series.length], [[Date.UTC(2024, 2, 1, 10)], "s2", 12]);
    assert.match(omissions.join(" "), /12 largest of 14.*axis: 1.*only the last/);
  });
}
