// Gives each test a server of its own and a page in Chromium. A script error or a breach of the policy fails the test.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, test } from "node:test";

const { chromium } = createRequire(import.meta.url)("playwright-core"); // import would not look in NODE_PATH

const program = process.env.MILLRACE_TEST_BINARY;
assert(program, "MILLRACE_TEST_BINARY is not set: run .ci/run console");
const browser = await chromium.launch({ executablePath: process.env.MILLRACE_TEST_CHROMIUM || "/usr/bin/chromium-headless-shell" });
after(() => browser.close());

export const MARKUP = "<img src=x onerror=alert(1)>";

async function serve(data, address, env) {
  const child = spawn(program, ["serve", "--data", data, "--pg", "127.0.0.1:0", "--http", address], { env: { ...process.env, ...env } });
  const exited = once(child, "exit");
  const said = [];
  const url = await new Promise((resolve, reject) => {
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on("line", (line) => {
        said.push(line);
        const found = / http=(\S+)/.exec(line);
        if (found) resolve(`http://${found[1]}`);
      });
    }
    exited.then(() => reject(new Error(said.join("\n"))), reject);
  });
  return { url, stop: () => (child.kill(), exited) };
}

export function inBrowser(name, body, { password } = {}) {
  test(name, { timeout: 120_000 }, async (t) => {
    const data = await mkdtemp(join(tmpdir(), "millrace-console-"));
    const env = password && { MILLRACE_PASSWORD: password };
    let server = await serve(data, "127.0.0.1:0", env);
    const { url } = server;
    const context = await browser.newContext({ baseURL: url, permissions: ["clipboard-read"] });
    t.after(async () => {
      await context.close();
      await server.stop();
      await rm(data, { recursive: true });
    });
    const problems = [];
    context.on("weberror", (error) => problems.push(error.error().stack));
    context.on("dialog", (dialog) => problems.push(`a dialog opened: ${dialog.message()}`));
    context.on("console", (line) => /Content Security Policy|Trusted/.test(line.text()) && problems.push(line.text()));
    context.on("request", (request) => request.url().startsWith(url) || problems.push(`it asked for ${request.url()}`));
    const page = await context.newPage();

    await body({
      page,
      context,
      button: (label) => page.getByRole("button", { name: label, exact: true }).last(),
      sees: (text, within = "body") => page.locator(within).getByText(text).first().waitFor(),
      async sql(text, ...params) {
        const headers = { "Content-Type": "application/json", ...(password && { Authorization: `Basic ${Buffer.from(`millrace:${password}`).toString("base64")}` }) };
        const answer = await (await fetch(`${url}/v1/sql`, { method: "POST", headers, body: JSON.stringify({ sql: text, params }) })).json();
        assert.equal(answer.error, undefined);
        return answer.rows;
      },
      async run(text, keys = "Control+Enter") {
        if (text) await page.getByLabel("SQL").fill(text);
        await page.keyboard.press(keys);
        const status = page.locator(".composer [role=status]").filter({ hasText: / (in|after) / });
        return status.textContent();
      },
      async restart(meanwhile) {
        await server.stop();
        await meanwhile();
        server = await serve(data, new URL(url).host, env);
      },
      url,
    });
    assert.deepEqual(problems, []);
  });
}
