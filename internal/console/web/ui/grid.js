// The grid has elements only for the rows and columns in view, so its cost does not depend on the result's size.

import { isNumeric } from "../api/result.js";
import { openDialog } from "./dialog.js";
import { clamp, fill, h, onResize, styled } from "./dom.js";
import { count, shorten } from "./format.js";

/** @import { Result } from "../api/result.js" */

// In pixels, as results.css has them.
const ROW_HEIGHT = 28;
const HEAD_HEIGHT = 44;
const SPARE_HEAD_HEIGHT = 32;
const CHARACTER_WIDTH = 7.6;
const PADDING = 26;

const SAMPLED_ROWS = 100;
const WIDEST_CHARACTERS = 60;
const ROWS_BEYOND_VIEW = 8;

let grids = 0;

export class Grid {
  #sheet = h("div", { class: "sheet", role: "presentation" });
  element = h(
    "div",
    {
      class: "grid",
      role: "grid",
      tabindex: 0,
      "aria-label": "Rows",
      onscroll: () => this.#draw(),
      onkeydown: (/** @type {KeyboardEvent} */ event) => this.#press(event),
      onmousedown: (/** @type {MouseEvent} */ event) => this.#point(event),
      ondblclick: () => this.#inspect(),
    },
    this.#sheet,
  );

  #activeID = `cell-${++grids}`;
  #row = 0;
  #column = 0;
  /** @type {number[]} Where each column starts, and then where the last ends. The row numbers come before the first. */
  #edges = [];
  /** @type {number[]} In characters. They only grow, so a live grid does not jitter. */
  #widths = [];
  #result;
  #isSpare;

  /**
   * @param {Result} result
   * @param {boolean} isSpare whether to leave out row numbers and types
   */
  constructor(result, isSpare = false) {
    this.#isSpare = isSpare;
    this.element.classList.toggle("spare", isSpare);
    this.#result = result;
    this.show(result);
    onResize(this.element, () => this.#draw());
  }

  /** @param {Result} result */
  show(result) {
    this.#result = result;
    const sample = result.rows(SAMPLED_ROWS);
    if (result.length > SAMPLED_ROWS) sample.push(result.row(result.length - 1));
    this.#widths = result.columns.map(({ name, type }, i) =>
      Math.max(this.#widths[i] ?? 4, name.length, this.#isSpare ? 0 : Math.ceil(type.length * 0.8), ...sample.map((row) => row[i]?.length ?? 0)),
    );
    this.#row = clamp(this.#row, 0, result.length - 1);
    this.#column = clamp(this.#column, 0, result.columns.length - 1);
    this.element.ariaRowCount = String(result.length + 1);
    this.element.ariaColCount = String(result.columns.length);
    this.#draw();
  }

  get #headHeight() {
    return this.#isSpare ? SPARE_HEAD_HEIGHT : HEAD_HEIGHT;
  }

  #layOut() {
    let edge = this.#isSpare ? 4 : count(this.#result.length).length * CHARACTER_WIDTH + PADDING;
    this.#edges = [edge, ...this.#widths.map((width) => (edge += Math.min(width, WIDEST_CHARACTERS) * CHARACTER_WIDTH + PADDING))];
    styled(this.#sheet, { width: `${edge}px`, height: `${this.#headHeight + this.#result.length * ROW_HEIGHT}px` });
  }

  #draw() {
    this.#layOut();
    const { scrollTop, scrollLeft, clientHeight, clientWidth } = this.element;
    const { columns, length } = this.#result;
    const edges = this.#edges;
    const inView = [...columns.keys()].filter((i) => edges[i + 1] > scrollLeft && edges[i] < scrollLeft + clientWidth);
    /** @type {(cell: HTMLElement, i: number) => HTMLElement} */
    const place = (cell, i) => {
      cell.ariaColIndex = String(i + 1);
      cell.classList.toggle("number", isNumeric(columns[i]));
      return styled(cell, { left: `${edges[i]}px`, width: `${edges[i + 1] - edges[i]}px` });
    };
    const ordinal = (text = "") => styled(h("div", { class: "ordinal", "aria-hidden": "true" }, text), { width: `${edges[0]}px` });

    const titles = inView.map((i) => place(h("div", { role: "columnheader", title: columns[i].name }, columns[i].name, h("small", {}, columns[i].type)), i));
    const rows = [h("div", { role: "row", class: "head", "aria-rowindex": 1 }, ordinal(), ...titles)];
    const end = Math.min(length, Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT) + ROWS_BEYOND_VIEW);
    for (let r = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT) - ROWS_BEYOND_VIEW); r < end; r++) {
      const values = this.#result.row(r);
      const cells = inView.map((i) => {
        const id = r === this.#row && i === this.#column ? this.#activeID : undefined;
        const text = shorten(values[i] ?? "NULL", 2 * WIDEST_CHARACTERS).replaceAll(/\r?\n/g, "↵");
        return place(h("div", { role: "gridcell", id, class: values[i] === null && "null" }, text), i);
      });
      rows.push(styled(h("div", { role: "row", "aria-rowindex": r + 2 }, ordinal(count(r + 1)), ...cells), { top: `${this.#headHeight + r * ROW_HEIGHT}px` }));
      if (this.#widen(values)) requestAnimationFrame(() => this.#draw());
    }
    fill(this.#sheet, ...rows);
    this.element.setAttribute("aria-activedescendant", this.#activeID);
  }

  /**
   * Makes room for values that the sample did not foresee, and reports whether there were any.
   * @param {(string | null)[]} values
   */
  #widen(values) {
    const wider = this.#widths.map((width, i) => Math.max(width, Math.min(values[i]?.length ?? 0, WIDEST_CHARACTERS)));
    const grew = wider.some((width, i) => width > this.#widths[i]);
    this.#widths = wider;
    return grew;
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const page = Math.floor((this.element.clientHeight - this.#headHeight) / ROW_HEIGHT);
    const held = event.ctrlKey || event.metaKey;
    const far = held ? Infinity : 0;
    /** @type {Record<string, [rows: number, columns: number]>} */
    const moves = {
      ArrowUp: [-1 - far, 0], ArrowDown: [1 + far, 0], ArrowLeft: [0, -1 - far], ArrowRight: [0, 1 + far],
      PageUp: [-page, 0], PageDown: [page, 0], Home: [-far, -Infinity], End: [far, Infinity],
    };
    if (this.#result.length === 0 || event.altKey) return;
    if (event.key in moves) this.#moveTo(this.#row + moves[event.key][0], this.#column + moves[event.key][1]);
    else if (event.key === "Enter" && !held) this.#inspect();
    else if (event.key === "c" && held) return this.#copy();
    else return;
    event.preventDefault();
  }

  /** The clipboard's own API is missing over plain HTTP, so this fills in the copy that the key is about to make. */
  #copy() {
    const text = this.#value() ?? "";
    /** @param {ClipboardEvent} event */
    const supply = (event) => {
      event.clipboardData?.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", supply, { once: true, signal: AbortSignal.timeout(100) });
  }

  /** @param {MouseEvent} event */
  #point({ target }) {
    const cell = target instanceof Element && target.closest("[role=gridcell]");
    if (!cell) return;
    // Drawing anew would replace the cell between the two halves of a double click.
    this.#sheet.querySelector("[id]")?.removeAttribute("id");
    [cell.id, this.#row, this.#column] = [this.#activeID, Number(cell.parentElement?.ariaRowIndex) - 2, Number(cell.ariaColIndex) - 1];
  }

  /**
   * @param {number} row
   * @param {number} column
   */
  #moveTo(row, column) {
    const { element } = this;
    this.#row = clamp(row, 0, this.#result.length - 1);
    this.#column = clamp(column, 0, this.#result.columns.length - 1);
    const top = this.#row * ROW_HEIGHT;
    element.scrollTop = clamp(element.scrollTop, top + ROW_HEIGHT + this.#headHeight - element.clientHeight, top);
    element.scrollLeft = clamp(element.scrollLeft, this.#edges[this.#column + 1] - element.clientWidth, this.#edges[this.#column] - this.#edges[0]);
    this.#draw();
  }

  #value() {
    return this.#result.row(this.#row)[this.#column];
  }

  #inspect() {
    if (this.#result.length === 0) return;
    const title = `${this.#result.columns[this.#column].name}, row ${count(this.#row + 1)}`;
    openDialog(title, [h("pre", { class: "sql", tabindex: 0 }, this.#value() ?? h("span", { class: "null" }, "NULL"))]);
  }
}
