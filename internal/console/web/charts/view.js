import { isNumeric } from "../api/result.js";
import { fill, h } from "../ui/dom.js";
import { figure, shorten } from "../ui/format.js";
import { Grid } from "../ui/grid.js";
import { empty, figures } from "../ui/parts.js";
import { Chart } from "./chart.js";

/** @import { Result } from "../api/result.js" */
/** @typedef {keyof typeof KINDS} Kind */
/** @typedef {{element: HTMLElement, show: (result: Result) => void}} View */

export const KINDS = { table: "Table", line: "Line", bar: "Bar", number: "Number" };

/**
 * Returns a view of a result, which can go on to show later ones.
 * @param {Kind} kind
 * @param {Result} result
 * @param {boolean} isPanel
 * @returns {View}
 */
export function viewOf(kind, result, isPanel = false) {
  if (kind === "table" || result.columns.length === 0) return new Grid(result, isPanel);
  const view = kind === "number" ? numbers() : new Chart(kind);
  view.show(result);
  return view;
}

/**
 * Shows each value of the first row in large type.
 * @returns {View}
 */
function numbers() {
  const element = h("div", { class: "numbers" });
  /** @param {Result} result */
  function show(result) {
    const [row] = result.rows(1);
    if (!row) return fill(element, empty("No rows"));
    fill(element, figures(result.columns.map((column, i) => [column.name, isNumeric(column) ? figure(row[i]) : shorten(row[i] ?? "–", 100)])));
  }
  return { element, show };
}
