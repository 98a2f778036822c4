// Reads the server's JSON results. JSON.parse would round a bigint and drop the zeros of 1.50, so values stay text.
// A row is only cut into values when it is wanted, which keeps a large result quick.

/** @typedef {{name: string, type: string}} Column */
/** @typedef {string | null} Value */
/** @typedef {Record<string, Value>} Fields */
/** @typedef {{message: string, sqlstate?: string, severity?: string, detail?: string, hint?: string, where?: string, position?: number}} Message */

const [QUOTE, BACKSLASH, COMMA, NEWLINE, OPEN, CLOSE, OPEN_BRACE, CLOSE_BRACE] = [...'"\\,\n[]{}'].map((c) => c.charCodeAt(0));

/** Cuts the inside of a JSON array into its elements, as it arrives. */
class Elements {
  #depth = 0;
  #inString = false;
  #escaped = false;
  #begun = "";

  /** @param {(element: string) => void} emit */
  constructor(emit) {
    this.emit = emit;
  }

  /**
   * @param {string} text
   * @returns {string | undefined} what follows, once the array has closed or a line break has cut it short
   */
  push(text) {
    let start = 0;
    for (let i = 0; i < text.length; i++) {
      const c = text.charCodeAt(i);
      if (c === NEWLINE) return text.slice(i);
      if (this.#inString) {
        this.#inString = this.#escaped || c !== QUOTE;
        this.#escaped = !this.#escaped && c === BACKSLASH;
      } else if (c === QUOTE) {
        this.#inString = true;
      } else if (c === OPEN || c === OPEN_BRACE) {
        this.#depth++;
      } else if (this.#depth > 0) {
        if (c === CLOSE || c === CLOSE_BRACE) this.#depth--;
      } else if (c === COMMA || c === CLOSE) {
        const element = this.#begun + text.slice(start, i);
        if (element) this.emit(element);
        this.#begun = "";
        start = i + 1;
        if (c === CLOSE) return text.slice(start);
      }
    }
    this.#begun += text.slice(start);
  }
}

const ROWS_BEGIN = '],"rows":[';
const MOST_ROWS = 200_000;
const MOST_CHARACTERS = 64 << 20;

export class Result {
  /** @type {Column[]} */ columns = [];
  /** @type {Message[]} */ notices = [];
  /** @type {Message | undefined} An error that came after the first rows. */ error;
  /** @type {number | undefined} The rows that the statement returned or wrote. */ count;
  command = "";
  /** Whether there were more rows than it keeps. */
  isCut = false;

  /** @type {string[]} */ #rows = [];
  /** @type {string | undefined} */ #head = "";
  /** @type {string | undefined} */ #tail;
  #characters = 0;
  #elements = new Elements((row) => {
    this.isCut ||= this.#rows.length === MOST_ROWS || this.#characters > MOST_CHARACTERS;
    if (this.isCut) return;
    this.#rows.push(row);
    this.#characters += row.length;
  });

  /** @param {string} text which holds one result, perhaps within another object */
  static of(text) {
    const result = new Result();
    result.push(text);
    return result;
  }

  /** @param {string} text the next piece of the answer */
  push(text) {
    if (this.#head !== undefined) {
      this.#head += text;
      const end = this.#head.indexOf(ROWS_BEGIN);
      if (end < 0) return;
      this.columns = JSON.parse(this.#head.slice(this.#head.indexOf('"columns":[') + '"columns":'.length, end + 1));
      text = this.#head.slice(end + ROWS_BEGIN.length);
      this.#head = undefined;
    }
    this.#tail = this.#tail === undefined ? this.#elements.push(text) : this.#tail + text;
  }

  /** Takes in what followed the rows, and reports whether the answer had an ending. */
  end() {
    if (!this.#tail?.endsWith("}\n")) return false;
    const ending = JSON.parse(this.#tail.replace(/^,/, "{"));
    ({ command: this.command = "", row_count: this.count, notices: this.notices = [], error: this.error } = ending);
    return true;
  }

  get length() {
    return this.#rows.length;
  }

  /** @param {number} index */
  row(index) {
    /** @type {Value[]} */
    const values = [];
    new Elements((text) => {
      const isString = text[0] === '"' && this.columns[values.length].type !== "jsonb";
      values.push(text === "null" ? null : isString ? JSON.parse(text) : text);
    }).push(this.#rows[index].slice(1));
    return values;
  }

  /** @param {number} most */
  rows(most = Infinity) {
    return Array.from({ length: Math.min(most, this.length) }, (_, i) => this.row(i));
  }

  /** @returns {Fields[]} */
  records() {
    return this.rows().map((row) => Object.fromEntries(this.columns.map(({ name }, i) => [name, row[i]])));
  }
}

/** @param {Column} column */
export const isNumeric = ({ type }) => /^(smallint|integer|bigint|real|double precision|numeric(\(.*\))?)$/.test(type);

/** @param {Column} column */
export const isTemporal = ({ type }) => /^(date|timestamp[^[]*)$/.test(type);
