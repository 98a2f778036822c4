import { deleteDashboard, findDashboard, savePanels } from "../api/dashboards.js";
import { watch } from "../api/watch.js";
import { KINDS, viewOf } from "../charts/view.js";
import { openDialog } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { address, busy, button, empty, failure, heading, iconButton, liveness, message, spacer } from "../ui/parts.js";
import { editPanel } from "./dashboard_forms.js";
import { openInEditor } from "./query.js";

/** @import { Dashboard, Panel } from "../api/dashboards.js" */
/** @import { Watched } from "../api/watch.js" */
/** @import { View } from "../charts/view.js" */
/** @import { Page } from "../main.js" */
/** @typedef {(panels: Panel[], focus?: {place: number, tool: string}) => Promise<void>} Save */

/** @type {Page} */
export async function dashboardPage({ root, names, signal }) {
  const name = names.join("/");
  const found = await findDashboard(name);
  if (!found) return fill(root, heading(name), empty("There is no such dashboard", h("a", { href: address("dashboards") }, "See them all")));

  let dashboard = found;
  let drawn = new AbortController();
  const live = liveness();
  const board = h("div", { class: "board" });

  /** @type {Save} */
  async function save(panels, focus) {
    dashboard = await savePanels(dashboard, panels);
    draw();
    if (focus) board.children[focus.place].querySelectorAll("button").forEach((tool) => tool.title === focus.tool && tool.focus());
  }

  function draw() {
    drawn.abort();
    drawn = new AbortController();
    const cards = dashboard.panels.map((panel, i) => panelCard(panel, toolsFor(dashboard, i, save)));
    fill(board, ...cards.map(({ element }) => element), cards.length === 0 && h("div", { class: "card wide" }, empty("No panels yet", "Add one here, or from the result of a query.")));
    watch(cards, AbortSignal.any([signal, drawn.signal]), live.tell);
  }

  const add = () => editPanel("Add a panel", { title: "", kind: "line", sql: "" }, (panel) => save([...dashboard.panels, panel]));
  const remove = () =>
    openDialog(`Delete “${name}”?`, [h("p", {}, "Its panels go too, for everyone. The data that they show stays.")], {
      label: "Delete",
      isDangerous: true,
      act: () => deleteDashboard(name).then(() => (location.hash = address("dashboards"))),
    });
  fill(root, heading(name, live.element, spacer(), button("Add panel", add, { symbol: "add" }), iconButton("remove", "Delete the dashboard", remove)), board);
  draw();
}

/**
 * @param {Dashboard} dashboard
 * @param {number} place
 * @param {Save} save
 */
function toolsFor({ panels }, place, save) {
  const panel = panels[place];
  const others = panels.toSpliced(place, 1);
  /** @type {(symbol: "earlier" | "later", to: number) => HTMLElement | false} */
  const mover = (symbol, to) => {
    const tool = `Move ${symbol}`;
    const move = () => save(others.toSpliced(to, 0, panel), { place: to, tool }).catch((error) => openDialog("The panel was not moved", [failure(error)]));
    return to in panels && iconButton(symbol, tool, move);
  };
  return h(
    "div",
    { class: "tools" },
    mover("earlier", place - 1),
    mover("later", place + 1),
    iconButton("query", "Open in the editor", () => openInEditor(panel.sql)),
    iconButton("edit", "Edit the panel", () => editPanel("Edit the panel", panel, (edited) => save(panels.with(place, edited)))),
    iconButton("remove", "Remove the panel", () => openDialog(`Remove “${panel.title ?? ""}”?`, [], { label: "Remove", isDangerous: true, act: () => save(others) })),
  );
}

/**
 * @param {Panel} panel
 * @param {HTMLElement} tools
 * @returns {Watched & {element: HTMLElement}}
 */
function panelCard(panel, tools) {
  const kind = Object.hasOwn(KINDS, panel.kind) ? panel.kind : "table";
  const title = String(panel.title ?? "");
  const stage = h("div", { class: "stage" }, busy("Loading"));
  /** @type {View | undefined} */
  let view;
  return {
    element: h("section", { class: `card panel of-${kind}${panel.wide ? " wide" : ""}`, "aria-label": title }, h("header", {}, h("h2", {}, title), tools), stage),
    sql: panel.sql,
    show(result) {
      if (view) view.show(result);
      else fill(stage, (view = viewOf(kind, result, true)).element);
    },
    fail(report) {
      view = undefined;
      fill(stage, message(report));
    },
  };
}
