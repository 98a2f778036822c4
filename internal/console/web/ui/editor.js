// The SQL editor is a transparent textarea over a coloured copy of its text, so typing, undo and input methods are the browser's.

import { statementAt, tokensOf } from "../api/sql.js";
import { fill, h } from "./dom.js";

/** @import { Token } from "../api/sql.js" */

/** Past this many characters, colouring would slow typing down. */
const MOST_COLOURED = 20_000;

export class Editor {
  #copy = h("div", { class: "code", "aria-hidden": "true" });
  #input = h("textarea", { "aria-label": "SQL", spellcheck: "false", autocapitalize: "off", autocomplete: "off", oninput: () => this.#paint() });
  element = h("div", { class: "editor" }, h("div", {}, this.#copy, this.#input));

  constructor(text = "", placeholder = "") {
    this.#input.placeholder = placeholder;
    this.text = text;
  }

  get text() {
    return this.#input.value;
  }

  set text(text) {
    this.#input.value = text;
    this.#paint();
  }

  focus() {
    this.#input.focus();
  }

  /**
   * Replaces all the text in a way that undo takes back, which only execCommand can.
   * @param {string} text
   */
  replace(text) {
    this.#input.focus();
    this.#input.select();
    document.execCommand("insertText", false, text);
  }

  /**
   * Returns the selection, or else all the text or the statement at the cursor.
   * @param {boolean} onlyStatement
   */
  chosen(onlyStatement) {
    const { selectionStart, selectionEnd, value } = this.#input;
    const unselected = onlyStatement ? statementAt(value, selectionStart) : [0, value.length];
    const [start, end] = selectionStart < selectionEnd ? [selectionStart, selectionEnd] : unselected;
    return { sql: value.slice(start, end), start };
  }

  /**
   * Marks the place of an error until the next edit, unless the text has changed since it was sent.
   * @param {{sql: string, start: number}} sent
   * @param {number} [position] in characters of the SQL, from 1. Without one the mark is removed
   */
  markError({ sql, start }, position) {
    if (!position || !this.text.startsWith(sql, start)) return this.#paint();
    const offset = [...sql].slice(0, position - 1).join("").length;
    this.#paint(start + Math.min(offset, sql.trimEnd().length - 1));
    this.#copy.querySelector("mark")?.scrollIntoView({ block: "nearest" });
  }

  #paint(errorAt = -1) {
    const { text } = this;
    const isPlain = text.length > MOST_COLOURED;
    this.element.classList.toggle("plain", isPlain);
    if (isPlain) {
      const [before, rest] = [text.slice(0, Math.max(0, errorAt)), text.slice(Math.max(0, errorAt))];
      const marked = errorAt < 0 ? "" : (/^\w+|^[^]/u.exec(rest)?.[0] ?? "");
      fill(this.#copy, h("div", {}, before, marked && h("mark", {}, marked), rest.slice(marked.length), "\n"));
    } else {
      fill(this.#copy, ...linesOf(tokensOf(text), errorAt));
    }
  }
}

/**
 * @param {Token[]} tokens
 * @param {number} errorAt
 */
function linesOf(tokens, errorAt) {
  const lines = [h("div")];
  for (const { kind, text, start } of tokens) {
    const tag = start <= errorAt && errorAt < start + text.length ? "mark" : "span";
    text.split("\n").forEach((piece, i) => {
      if (i > 0) lines.push(h("div"));
      if (piece) lines[lines.length - 1].append(h(tag, { class: `sql-${kind}` }, piece));
    });
  }
  return lines;
}

/**
 * Shows SQL that is only to be read.
 * @param {string} sql
 */
export const sqlBlock = (sql) =>
  h("pre", { class: "sql", tabindex: 0 }, ...(sql.length > MOST_COLOURED ? [sql] : tokensOf(sql).map(({ kind, text }) => h("span", { class: `sql-${kind}` }, text))));
