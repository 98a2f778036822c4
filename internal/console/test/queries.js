import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";

import { inBrowser, MARKUP } from "./harness.js";

export function queries() {
  inBrowser("the editor runs, marks errors and remembers", async ({ page, run, sees }) => {
    await page.goto("/");
    assert.match(await run(`SELECT 9007199254740993 AS "${MARKUP}", 1.50, '${MARKUP}', NULL`), /^1 row in/);
    await sees("1.50", ".grid");
    assert.deepEqual(await page.getByRole("gridcell").allTextContents(), ["9007199254740993", "1.50", MARKUP, "NULL"]);

    await page.getByLabel("SQL").fill("SELECT 1;\nSELECT '😀😀😀', nope, 2");
    assert.match(await run("", "Control+Shift+Enter"), /^Failed/);
    await sees('column "nope" does not exist');
    assert.equal(await page.locator("mark").textContent(), "nope");

    await run("CREATE USER ann PASSWORD 'hunter2'");
    assert.doesNotMatch(await page.evaluate(() => JSON.stringify([localStorage, sessionStorage])), /hunter2/);
    await page.reload();
    await page.getByLabel("SQL").press("Alt+ArrowUp");
    assert.equal(await page.getByLabel("SQL").inputValue(), "SELECT '😀😀😀', nope, 2");
  });

  inBrowser("a large result is cut short, but a write that returns one is not", async ({ page, run, sees, sql }) => {
    await page.goto("/");
    assert.match(await run("SELECT n, 'row ' || n FROM generate_series(1, 1000000000) n"), /^The first 200,000 rows/);
    await page.getByRole("grid").press("Control+End");
    await sees("row 200000");
    assert((await page.getByRole("row").count()) < 60);
    await page.keyboard.press("Control+c");
    assert.equal(await page.evaluate(() => navigator.clipboard.readText()), "row 200000");
    await page.keyboard.press("Enter");
    await sees("row 200000", "dialog pre");
    await page.keyboard.press("Escape");

    await sql("CREATE TABLE t (n int)");
    assert.match(await run("INSERT INTO t SELECT generate_series(1, 250000) RETURNING n"), /^The first 200,000 of 250,000 rows/);
    assert.deepEqual(await sql("SELECT count(*) FROM t"), [[250000]]);
    await run("SELECT n, 1 / (150000 - n) FROM generate_series(1, 160000) n");
    await sees("division by zero");
  });

  inBrowser("a query is cancelled from the editor or from the list", async ({ page, button, sees }) => {
    await page.goto("/");
    await page.getByLabel("SQL").fill("SELECT sum(n % 7) FROM generate_series(1, 1000000000000) n");
    await page.keyboard.press("Control+Enter");
    await page.getByRole("link", { name: "Running" }).click();
    await sees("sum(n % 7)", ".listing");
    await button("Cancel").click();
    await sees("Nothing is running");
    await page.getByRole("link", { name: "Query" }).click();
    await sees("canceling statement due to user request");

    await page.keyboard.press("Control+Enter");
    await page.keyboard.press("Escape");
    await sees("Cancelled after");
    await page.getByRole("link", { name: "Running" }).click();
    await sees("Nothing is running");
  });

  inBrowser("a result is drawn, timed and downloaded", async ({ page, button, run, sees }) => {
    await page.goto("/");
    await run("SELECT name, sum(n) AS a, -sum(n) AS b FROM (VALUES ('=1+1', 1), ('Zoë', 2), ('Zoë', 3)) v (name, n) GROUP BY 1 ORDER BY 1");
    for (const kind of ["Line", "Bar"]) {
      await button(kind).click();
      await page.locator(".canvas .series-1").waitFor();
      await page.getByRole("application").press("End");
      assert.equal(await page.locator(".tip").textContent(), "Zoëa5b-5");
    }
    await button("b").click();
    assert.equal(await page.locator(".bars").count(), 1);

    await button("Plan").click();
    assert.match(await page.getByRole("row", { name: /Aggregate/ }).innerText(), /Group Key: .*\s2\s+[\d.]+ m?s/s);

    await button("Download").click();
    const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("dialog").getByText("Download", { exact: true }).click()]);
    assert.equal(await readFile(await download.path(), "utf8"), `\ufeffname,a,b\n"'=1+1",1,-1\nZoë,5,-5\n`);

    await button("Explain").click();
    await sees("It has not been run");

    await run("SELECT 'memory pool ' || n, n, -n FROM generate_series(1, 20) n");
    await sees("memory pool 20", ".canvas");
    assert.equal(await page.locator(".canvas").getByText("memory pool").count(), 20);
  });
}
