import assert from "node:assert/strict";

import { inBrowser, MARKUP } from "./harness.js";

const SCHEMA = "CREATE TABLE t (n int); CREATE SCHEMA console; CREATE TABLE console.dashboards (name text PRIMARY KEY, panels jsonb NOT NULL)";
const COUNT = { title: "Count", kind: "number", sql: "SELECT count(*) + 1000 AS n FROM t" };

export function dashboards() {
  inBrowser("a dashboard is made, follows the data, and is changed", async ({ page, button, run, sees, sql, restart }) => {
    const name = `a/b% ${MARKUP}`;
    const titles = async () => (await sql("SELECT panels FROM console.dashboards WHERE name = $1", name))[0][0].map(({ title }) => title);
    await sql("CREATE TABLE t (n int)");
    await page.goto("/");
    await run(COUNT.sql);
    await button("Number").click();
    await button("Add to dashboard").click();
    await page.getByRole("combobox", { name: "Dashboard" }).fill(name);
    await page.getByLabel("Title").fill(MARKUP);
    await page.keyboard.press("Enter");
    await sees("1,000", ".panel");
    assert.equal(await page.locator("h1").textContent(), name);
    await restart(() => sees("reconnecting"));
    await sql("INSERT INTO t VALUES (1)");
    await sees("1,001", ".panel");

    await button("Add panel").click();
    await page.getByLabel("Title").fill("Second");
    await page.getByLabel("SQL").fill("SELECT n, nope FROM t");
    await button("Save").click();
    assert.equal(await page.locator("mark").textContent(), "nope");
    await page.getByLabel("SQL").fill("SELECT n, n FROM t");
    await button("Save").click();
    await page.locator(".canvas .points").waitFor({ state: "attached" });
    await button("Move earlier").press("Enter");
    await sees("Second", ".panel:first-child");
    assert.deepEqual(await titles(), ["Second", MARKUP]);

    await sql("UPDATE console.dashboards SET panels = $1", [COUNT]);
    await button("Remove the panel").click();
    await button("Remove").click();
    await sees("has changed since it was opened");
    assert.deepEqual(await titles(), ["Count"]);
    await page.keyboard.press("Escape");
    await button("Delete the dashboard").click();
    await button("Delete").click();
    await sees("No dashboards yet");
  });

  inBrowser("neither a panel nor an address can write", async ({ page, sees, sql }) => {
    await sql(`${SCHEMA}; INSERT INTO t VALUES (1)`);
    const writes = ["DELETE FROM t RETURNING n", "SELECT 1; DELETE FROM t", "SELECT * FROM millrace.start_scan('t')"];
    await sql("INSERT INTO console.dashboards VALUES ('d', $1), ('broken', '{}')", [...writes.map((text) => ({ title: "", kind: "table", sql: text })), COUNT]);
    await page.goto("/?sql=DELETE FROM t#/dashboards/d");
    await sees("1,001");
    await page.getByRole("alert").nth(writes.length - 1).waitFor();
    const pages = { "query/DELETE FROM t": "no such page", 'tables/public/t"; DELETE FROM t; --': "no such table", "dashboards/broken": "cannot be read" };
    for (const [path, text] of Object.entries(pages)) {
      await page.goto(`/#/${path}`);
      await sees(text);
    }
    assert.deepEqual(await sql("SELECT n, (SELECT count(*) FROM millrace.snapshots) FROM t"), [[1, 0]]);
  });

  inBrowser("more dashboards than a browser has connections all stay live", async ({ context, sql }) => {
    await sql(SCHEMA);
    await sql("INSERT INTO console.dashboards VALUES ('d', $1)", Array(8).fill(COUNT));
    const tabs = [context.pages()[0], ...(await Promise.all(Array.from({ length: 6 }, () => context.newPage())))];
    const allShow = (text) => Promise.all(tabs.map((tab) => tab.getByText(text).nth(7).waitFor()));
    await Promise.all(tabs.map((tab) => tab.goto("/#/dashboards/d")));
    await allShow("1,000");
    await sql("INSERT INTO t VALUES (1)");
    await allShow("1,001");
  });
}
