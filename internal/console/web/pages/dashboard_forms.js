import { createDashboard, findDashboard, listDashboards, savePanels } from "../api/dashboards.js";
import { Failure, query, reportOf } from "../api/http.js";
import { isQuery } from "../api/sql.js";
import { KINDS } from "../charts/view.js";
import { openDialog } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { Editor } from "../ui/editor.js";
import { address, check, field, select } from "../ui/parts.js";

/** @import { Panel } from "../api/dashboards.js" */
/** @import { Kind } from "../charts/view.js" */

const nameInput = (attributes = {}) => h("input", { required: true, pattern: ".*\\S.*", maxlength: 200, autocomplete: "off", ...attributes });

export function newDashboard() {
  const name = nameInput();
  async function act() {
    await createDashboard(name.value.trim(), []);
    location.hash = address("dashboards", name.value.trim());
  }
  openDialog("New dashboard", [field("Name", name)], { label: "Create", act });
}

/**
 * @param {string} heading
 * @param {Panel} panel
 * @param {(panel: Panel) => Promise<unknown>} save
 * @param {...HTMLElement} more
 */
export function editPanel(heading, panel, save, ...more) {
  const title = nameInput({ value: panel.title });
  const kind = select(KINDS, panel.kind);
  const wide = h("input", { type: "checkbox", checked: Boolean(panel.wide) });
  const editor = new Editor(panel.sql);
  async function act() {
    const sql = editor.text;
    const prefix = "EXPLAIN ";
    await query(prefix + sql).catch((error) => {
      editor.markError({ sql, start: 0 }, Math.max(0, (reportOf(error).position ?? 0) - prefix.length));
      throw error;
    });
    if (!isQuery(sql)) throw new Failure({ message: "a panel shows one query, and cannot change data" });
    await save({ ...panel, title: title.value.trim(), kind: /** @type {Kind} */ (kind.value), sql, wide: wide.checked });
  }
  const content = [
    h("div", { class: "fields" }, ...more, field("Title", title), field("Kind", kind)),
    h("div", { class: "card composer" }, editor.element),
    h("p", { class: "note" }, "In a chart the first column is x, and each other column of numbers is a series. Columns of x, text and a number give a series for each text."),
    check("Full width", wide),
  ];
  openDialog(heading, content, { label: "Save", act });
}

/** @param {Panel} panel */
export function addToDashboard(panel) {
  const name = nameInput({ list: "dashboard-names", placeholder: "An existing or a new one" });
  const names = h("datalist", { id: "dashboard-names" });
  listDashboards().then(
    (all) => fill(names, ...all.map((row) => h("option", { value: String(row.name) }))),
    () => {}, // saving reports the same error
  );
  /** @param {Panel} edited */
  async function save(edited) {
    const dashboard = await findDashboard(name.value.trim());
    await (dashboard ? savePanels(dashboard, [...dashboard.panels, edited]) : createDashboard(name.value.trim(), [edited]));
    location.hash = address("dashboards", name.value.trim());
  }
  editPanel("Add to a dashboard", panel, save, field("Dashboard", name), names);
}
