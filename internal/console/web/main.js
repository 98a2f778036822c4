// Starts the console: finds out who the user is, and shows the page that the address names.
// An address only ever names a page, a dashboard or a table. SQL is never taken from it.

import { Failure, isSignedIn, query, session, signOut } from "./api/http.js";
import { clusterPage } from "./pages/cluster.js";
import { dashboardPage } from "./pages/dashboard.js";
import { dashboardsPage } from "./pages/dashboards.js";
import { acceptDrops, loadPage } from "./pages/load.js";
import { loginPage } from "./pages/login.js";
import { queryPage } from "./pages/query.js";
import { runningPage } from "./pages/running.js";
import { subscriptionsPage } from "./pages/subscriptions.js";
import { tablePage } from "./pages/table.js";
import { tablesPage } from "./pages/tables.js";
import { fill, h } from "./ui/dom.js";
import { icon } from "./ui/icons.js";
import { address, button, empty, failure, heading } from "./ui/parts.js";

/** @import { Icon } from "./ui/icons.js" */
/** @typedef {{root: HTMLElement, names: string[], role: string, signal: AbortSignal}} Visit The signal ends when the user leaves. */
/** @typedef {(visit: Visit) => void | Promise<void>} Page */

/** @type {{path: Icon, title: string, page: Page, detail?: Page}[]} */
const SECTIONS = [
  { path: "query", title: "Query", page: queryPage },
  { path: "dashboards", title: "Dashboards", page: dashboardsPage, detail: dashboardPage },
  { path: "tables", title: "Tables", page: tablesPage, detail: tablePage },
  { path: "load", title: "Load a file", page: loadPage },
  { path: "subscriptions", title: "Subscriptions", page: subscriptionsPage },
  { path: "running", title: "Running", page: runningPage },
  { path: "cluster", title: "Cluster", page: clusterPage },
];

const THEME = "millrace.theme";
const links = SECTIONS.map(({ path, title }) => h("a", { href: address(path) }, icon(path), title));
let main = h("main");
let visit = new AbortController();
let role = "";

function leave() {
  visit.abort();
  visit = new AbortController();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

async function route() {
  if (!role) return;
  leave();
  const { signal } = visit;
  const root = h("main", { tabindex: -1 }); // its own, so that a page that is slow to load cannot draw over the next
  main.replaceWith(root);
  (main = root).focus();
  try {
    const [path = "query", ...names] = location.hash.split("/").slice(1).filter(Boolean).map(decodeURIComponent);
    const section = SECTIONS.find((candidate) => candidate.path === path);
    links.forEach((link, i) => (link.ariaCurrent = SECTIONS[i] === section ? "page" : null));
    const page = names.length > 0 ? section?.detail : section?.page;
    if (page) await page({ root, names, role, signal });
    else fill(root, heading("Not found"), empty("There is no such page"));
  } catch (error) {
    if (!signal.aborted) fill(root, failure(error));
  }
}

function switchTheme() {
  const prefersDark = matchMedia("(prefers-color-scheme: dark)").matches;
  const { dataset } = document.documentElement;
  const opposite = prefersDark ? "light" : "dark";
  dataset.theme = dataset.theme === opposite ? "" : opposite; // and otherwise the system's
  localStorage.setItem(THEME, dataset.theme);
}

function askToSignIn(mayDecline = false) {
  leave();
  role = "";
  signOut();
  loginPage(document.body, start, mayDecline);
}

function sidebar() {
  const account = isSignedIn()
    ? button(`Sign out ${role}`, () => (signOut(), location.reload()), { symbol: "role" })
    : button(role, () => askToSignIn(true), { symbol: "role", title: "Sign in as another role" });
  return h(
    "nav",
    { "aria-label": "Pages" },
    h("div", { class: "brand" }, h("img", { src: "console/icon.svg", alt: "" }), "Millrace"),
    ...links,
    h("footer", {}, button("Light or dark", switchTheme, { symbol: "theme" }), account),
  );
}

async function start() {
  try {
    role = String((await query("SELECT current_user", { stale: true })).row(0)[0]);
  } catch (error) {
    const isAsked = error instanceof Failure && error.status === 401;
    if (!isAsked) fill(document.body, h("main", { class: "login" }, failure(error), button("Try again", start)));
    return;
  }
  fill(document.body, sidebar(), main);
  await route();
}

document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? "";
session.addEventListener("unauthorized", () => askToSignIn());
addEventListener("hashchange", route);
acceptDrops();
await start();
