import assert from "node:assert/strict";

import { inBrowser, MARKUP } from "./harness.js";

const drop = (page, name, text) =>
  page.evaluate(([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
  }, [name, text]);

export function pages() {
  inBrowser("a dropped file is previewed and loaded, and its bad rows are listed", async ({ page, button, sees, sql }) => {
    await page.goto("/#/tables");
    await sees("No tables yet");
    await drop(page, "Order.csv", "Sales of 2024\n\nShop Id;Price\n1;1,50\n2;2,25\n3;10,75\n");
    await sees("10.75", ".grid");
    await page.getByLabel("Key columns").fill("shop_id");
    await page.keyboard.press("Enter");
    await sees("PRIMARY", "pre");
    assert.deepEqual(await sql("SELECT table_name FROM millrace.tables WHERE schema_name = 'public'"), []);
    await button("Load").click();
    await sees("Loaded 3 rows into order_");

    await drop(page, "order.csv", `shop_id,price\n4,1\n${MARKUP},2\n`);
    await sees("The table order_ exists");
    await sees("1 row cannot be read, and would stop the load");
    await button("Load").click();
    await sees("line 3", "[role=alert]");
    await page.getByLabel("Set bad rows aside").check();
    await button("Load").click();
    await sees("1 row set aside");
    await page.getByRole("link", { name: "Open the table" }).click();
    await sees(/^4$/, ".figures");

    await page.getByRole("link", { name: "Subscriptions" }).click();
    await sees(`${MARKUP},2`);
    await sees("No subscriptions");
    await sees("No partitions");
  });

  inBrowser("tables, views and shards are described", async ({ page, sees, sql }) => {
    const name = `"${MARKUP}"`;
    await sql(`CREATE TABLE ${name} (n bigint, word text); INSERT INTO ${name} SELECT n * 37 % 251, 'w' || n % 3 FROM generate_series(1, 50000) n;
      CREATE VIEW plain AS SELECT n FROM ${name}; CREATE MATERIALIZED VIEW totals AS SELECT word, count(*) FROM ${name} GROUP BY 1`);
    await sql(`CREATE INDEX by_word ON ${name} (word)`);
    await sql("CHECKPOINT");
    await page.goto("/#/tables");
    await sees("totals");
    await page.getByRole("link", { name: "plain" }).click();
    await sees("37", ".grid");
    await page.goBack();
    await page.getByRole("link", { name: MARKUP }).click();
    await sees("by_word");
    await sees("50,000", ".figures");
    assert.match(await page.getByRole("row", { name: /^n bigint/ }).first().innerText(), /1\.0\d\s+7\.\d×/);
    assert.match(await page.getByRole("row", { name: /^word text/ }).innerText(), /≈ 5\.\d×/);

    const outage = { error: { sqlstate: "08006", message: "Kafka did not answer" } };
    await page.route(/v1\/sql.*consistency=fresh/, (route) => route.fulfill({ status: 503, json: outage }));
    const watching = page.waitForRequest((request) => request.postData()?.includes("millrace.nodes"));
    await page.getByRole("link", { name: "Cluster" }).click();
    assert.match((await watching).url(), /consistency=stale/);
    await sees(outage.error.message, "[role=alert]");
    await sees("runs on its own");
    await sees("serving");
  });

  inBrowser("the theme follows the system until it is switched", async ({ page, button }) => {
    const isDark = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128);
    await page.emulateMedia({ colorScheme: "dark" });
    await page.goto("/");
    assert.equal(await isDark(), true);
    await button("Light or dark").press("Enter");
    await page.reload();
    await button("Light or dark").waitFor();
    assert.equal(await isDark(), false);
  });

  inBrowser("a role signs in, and is asked again when its token is void", async ({ page, button, run, sees, sql }) => {
    async function signIn(password) {
      await page.getByLabel("Role").fill("ann");
      await page.getByLabel("Password").fill(password);
      await page.keyboard.press("Enter");
    }
    await sql("CREATE USER ann PASSWORD 'pâss:😀'; CREATE TABLE secrets (n int)");
    await page.goto("/");
    await signIn("wrong");
    await page.getByRole("alert").waitFor();
    await signIn("pâss:😀");
    await run("TABLE secrets");
    await sees("permission denied");

    await page.getByRole("link", { name: "Cluster" }).click();
    await sees("serving");
    await sql("ALTER ROLE ann PASSWORD 'other'");
    await signIn("other");
    await sees("serving");
    await button("Sign out ann").click();
    await page.getByLabel("Password").waitFor();
    assert.doesNotMatch(await page.evaluate(() => JSON.stringify([localStorage, sessionStorage])), /mrb1_|other/);
  }, { password: "secret" });
}
