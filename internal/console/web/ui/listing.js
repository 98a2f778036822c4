import { fill, h } from "./dom.js";
import { busy, message } from "./parts.js";

/** @import { Fields, Message, Result } from "../api/result.js" */
/** @import { Child } from "./dom.js" */
/** @typedef {{title: string, cell: (row: Fields, all: Fields[]) => Child, class?: string}} ListedColumn */

/**
 * A table that follows a watched query. It replaces only the cells that differ, so focus and selections survive.
 * @param {string[]} key the fields that tell its rows apart
 * @param {ListedColumn[]} columns
 * @param {HTMLElement} whenEmpty
 */
export function listing(key, columns, whenEmpty) {
  const body = h("tbody");
  const table = h("table", {}, h("thead", {}, h("tr", {}, ...columns.map((c) => h("th", { class: c.class, scope: "col" }, c.title)))), body);
  const element = h("div", { class: "listing card" }, busy("Loading"));
  /** @type {Map<string, HTMLTableRowElement>} */
  let shown = new Map();

  /** @param {Fields[]} records */
  function list(records) {
    const before = shown;
    shown = new Map();
    for (const record of records) {
      const id = JSON.stringify(key.map((name) => record[name]));
      const row = before.get(id) ?? h("tr", {}, ...columns.map(() => h("td")));
      columns.forEach((column, i) => {
        const cell = h("td", { class: column.class }, column.cell(record, records));
        if (!cell.isEqualNode(row.cells[i])) row.cells[i].replaceWith(cell);
      });
      shown.set(id, row);
    }
    for (const [id, row] of before) if (!shown.has(id)) row.remove();
    let next = body.firstChild;
    for (const row of shown.values()) {
      if (row === next) next = row.nextSibling;
      else body.insertBefore(row, next);
    }
    const content = records.length > 0 ? table : whenEmpty;
    if (element.firstChild !== content) fill(element, content);
  }

  return {
    element,
    list,
    show: (/** @type {Result} */ result) => list(result.records()),
    fail: (/** @type {Message} */ report) => fill(element, message(report)),
  };
}

/**
 * A column that shows one field.
 * @param {string} title
 * @param {string} name
 * @param {string} [className]
 * @returns {ListedColumn}
 */
export const textColumn = (title, name, className) => ({ title, cell: (row) => row[name], class: className });

/**
 * @param {string} title
 * @param {string} name
 * @param {(value: string | null) => string} format
 * @returns {ListedColumn}
 */
export const numberColumn = (title, name, format) => ({ title, cell: (row) => format(row[name]), class: "number" });
