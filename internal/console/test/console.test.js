// One process, so that the suites share a browser.

import { describe } from "node:test";

import { dashboards } from "./dashboards.js";
import { modules } from "./modules.js";
import { pages } from "./pages.js";
import { queries } from "./queries.js";

describe("the console", { concurrency: 2 }, () => {
  for (const suite of [modules, queries, dashboards, pages]) suite();
});
