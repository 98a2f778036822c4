import { query, reportOf } from "../api/http.js";
import { holdsSecret, isQuery } from "../api/sql.js";
import { fill, h } from "../ui/dom.js";
import { Editor } from "../ui/editor.js";
import { duration } from "../ui/format.js";
import { address, busy, button, empty, heading, message, spacer } from "../ui/parts.js";
import { queryHistory } from "./query_history.js";
import { outcomeOf, outputOf } from "./query_output.js";

/** @import { Page } from "../main.js" */

const COMMAND = navigator.userAgent.includes("Mac") ? "⌘" : "Ctrl";
const LONGEST_DRAFT = 100_000;

/** @type {Workbench | undefined} It outlasts a visit, so a query runs on while the user looks at other pages. */
let bench;
/** @type {string | undefined} */
let offered;

/**
 * Puts SQL in the editor, for the user to run.
 * @param {string} sql
 */
export function openInEditor(sql) {
  offered = sql;
  location.hash = address("query");
}

/** @type {Page} */
export function queryPage({ root, role, signal }) {
  const shown = (bench = bench?.role === role ? bench : new Workbench(role));
  root.className = "query";
  fill(root, h("div", { class: "bench" }, heading("Query"), ...shown.parts), shown.history.element);
  root.addEventListener("keydown", (event) => shown.press(event), { signal });
  shown.editor.focus();
  if (offered !== undefined) shown.editor.replace(offered);
  offered = undefined;
}

class Workbench {
  #output = h("section", { class: "output card", "aria-label": "Result" }, shortcuts());
  #status = h("span", { class: "note", role: "status" });
  #cancel = button("Cancel", () => this.#latest.abort(), { symbol: "stop", hidden: true, title: "Esc" });
  #latest = new AbortController();

  /** @param {string} role */
  constructor(role) {
    const draft = `millrace.draft.${role}`;
    const editor = new Editor(sessionStorage.getItem(draft) ?? "", "SELECT * FROM millrace.tables");
    editor.element.addEventListener("input", () => {
      sessionStorage.setItem(draft, editor.text.length > LONGEST_DRAFT || holdsSecret(editor.text) ? "" : editor.text);
    });
    this.role = role;
    this.editor = editor;
    this.history = queryHistory(role, (sql) => editor.replace(sql));
    const tools = h(
      "footer",
      {},
      button("Run", () => this.#run(false), { symbol: "run", class: "primary", title: `${COMMAND}+Enter` }),
      button("Explain", () => this.#run(true, "EXPLAIN "), { title: "Show the plan of the statement at the cursor, without running it" }),
      this.#cancel,
      spacer(),
      this.#status,
    );
    this.parts = [h("div", { class: "card composer" }, editor.element, tools), this.#output];
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const inEditor = event.target instanceof HTMLTextAreaElement;
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) void this.#run(event.shiftKey);
    else if (event.key === "Escape" && !this.#cancel.hidden) this.#latest.abort();
    else if (inEditor && event.altKey && /^Arrow(Up|Down)$/.test(event.key)) this.history.step(event.key === "ArrowUp" ? 1 : -1, this.editor.text);
    else return;
    event.preventDefault();
  }

  /** @param {boolean} onlyStatement */
  async #run(onlyStatement, prefix = "") {
    const chosen = this.editor.chosen(onlyStatement);
    if (!this.#cancel.hidden || !chosen.sql.trim()) return;
    const sql = prefix + chosen.sql;
    const mayLeave = prefix !== "" || isQuery(sql);
    this.#latest.abort();
    const { signal } = (this.#latest = new AbortController());
    const began = performance.now();
    const elapsed = () => duration(performance.now() - began);
    const ticking = setInterval(() => fill(this.#output, busy(`Running for ${elapsed()}`)), 500);
    this.#cancel.hidden = false;
    this.editor.markError(chosen);
    fill(this.#status, "Running");
    let outcome;
    try {
      const result = await query(sql, { writes: !prefix, mayLeave, signal });
      outcome = `${outcomeOf(result)} in ${elapsed()}`;
      fill(this.#output, ...outputOf(sql, result, signal));
    } catch (error) {
      const report = reportOf(error);
      outcome = `${signal.aborted ? "Cancelled" : "Failed"} after ${elapsed()}`;
      fill(this.#output, signal.aborted ? empty("Cancelled", !mayLeave && "What had committed by then stays.") : message(report));
      this.editor.markError(chosen, report.position && Math.max(1, report.position - prefix.length));
    }
    clearInterval(ticking);
    if (document.activeElement === this.#cancel) this.editor.focus();
    this.#cancel.hidden = true;
    fill(this.#status, outcome);
    if (!prefix) this.history.add(sql.trim(), outcome);
  }
}

function shortcuts() {
  const keys = [
    [`${COMMAND} Enter`, "Run the selection, or everything"],
    [`${COMMAND} Shift Enter`, "Run the statement at the cursor"],
    ["Esc", "Cancel"],
    ["Alt ↑", "Go back through the history"],
  ];
  const terms = keys.flatMap(([names, effect]) => [h("dt", {}, ...names.split(" ").map((name) => h("kbd", {}, name))), h("dd", {}, effect)]);
  return h("div", { class: "empty" }, h("dl", { class: "shortcuts" }, ...terms));
}
