import { query } from "../api/http.js";
import { isQuery } from "../api/sql.js";
import { KINDS, viewOf } from "../charts/view.js";
import { fill, h } from "../ui/dom.js";
import { count, counted } from "../ui/format.js";
import { busy, button, empty, failure, message, spacer } from "../ui/parts.js";
import { isPlan, planView } from "../ui/plan.js";
import { addToDashboard } from "./dashboard_forms.js";
import { offerDownload } from "./query_download.js";

/** @import { Result } from "../api/result.js" */
/** @import { Kind } from "../charts/view.js" */

/** @param {Result} result */
export function outcomeOf({ columns, command, count: rows, isCut, length }) {
  if (isCut) return rows === undefined ? `The first ${count(length)} rows` : `The first ${count(length)} of ${count(rows)} rows`;
  if (rows === undefined) return command || "Done";
  return columns.length > 0 ? counted(rows, "row") : `${command}, ${counted(rows, "row")}`;
}

/** @type {Kind} It outlasts a result, so that a chart can be refined by running its query again. */
let chosenKind = "table";

/**
 * Shows a statement's result, in the ways that suit it.
 * @param {string} sql
 * @param {Result} result
 * @param {AbortSignal} signal which ends when another takes its place
 */
export function outputOf(sql, result, signal) {
  const notices = h("div", { class: "notices" }, ...result.notices.map(message));
  if (isPlan(result)) return [notices, planView(result)];
  if (result.columns.length === 0) return [notices, empty(outcomeOf(result))];

  const stage = h("div", { class: "stage" });
  /** @type {HTMLElement | undefined} */
  let plan;
  /** @param {Kind | "plan"} name */
  function choose(name) {
    for (const tab of tabs) tab.ariaPressed = String(tab.value === name);
    fill(stage, name === "plan" ? (plan ??= timedPlan(sql, signal)) : viewOf((chosenKind = name), result).element);
  }
  const mayRunAgain = isQuery(sql);
  const tabs = Object.entries(mayRunAgain ? { ...KINDS, plan: "Plan" } : KINDS).map(([name, label]) =>
    button(label, () => choose(/** @type {Kind | "plan"} */ (name)), { value: name }),
  );
  const tools = [
    button("Add to dashboard", () => addToDashboard({ title: "", kind: chosenKind, sql }), { symbol: "add", class: "quiet" }),
    button("Download", () => offerDownload(sql), { symbol: "download", class: "quiet" }),
  ];
  choose(chosenKind);
  return [h("header", {}, h("div", { class: "tabs", role: "group", "aria-label": "Show as" }, ...tabs), spacer(), ...(mayRunAgain ? tools : [])), notices, stage];
}

/**
 * @param {string} sql
 * @param {AbortSignal} signal
 */
function timedPlan(sql, signal) {
  const element = h("div", { class: "stage" }, busy("Running it again, to time each step"));
  query(`EXPLAIN ANALYZE ${sql}`, { signal }).then(planView, failure).then((view) => fill(element, view));
  return element;
}
