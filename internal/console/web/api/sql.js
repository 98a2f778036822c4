// Knows enough of SQL's words to colour them and to tell statements apart. The server is the judge of the rest.

/** @typedef {{kind: string, text: string, start: number}} Token */

const KEYWORDS = new Set(
  `add all alter analyze and any as asc begin between by call case cast checkpoint column comment commit conflict connection copy create
  cross default delete desc distinct do drop else end except exists explain false filter from full grant group having if ilike in index
  inner insert intersect interval into is join key lateral left like limit materialized not null nulls offset on or order outer over
  partition primary publication recursive returning revoke right role rollback schema select set show subscription table then to true
  truncate union update using vacuum values view when where window with within`.split(/\s+/),
);

const PATTERNS = {
  space: /\s+/,
  comment: /--.*|\/\*/,
  string: /[eE]'(?:[^'\\]+|\\[^]|'')*'?|'[^']*(?:''[^']*)*'?|(?<tag>\$(?:[\p{L}_][\p{L}\d_]*)?\$)[^]*?(?:\k<tag>|$)/u,
  quoted: /"[^"]*(?:""[^"]*)*"?/,
  number: /(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][+-]?\d+)?/,
  word: /[\p{L}_][\p{L}\p{M}\d_$]*/u,
  symbol: /[^]/,
};
const KINDS = Object.keys(PATTERNS);
const TOKEN = new RegExp(Object.entries(PATTERNS).map(([kind, { source }]) => `(?<${kind}>${source})`).join("|"), "uy");

/** @param {string} sql */
export function tokensOf(sql) {
  /** @type {Token[]} */
  const tokens = [];
  for (let start = 0; start < sql.length; ) {
    TOKEN.lastIndex = start;
    const match = /** @type {RegExpExecArray} */ (TOKEN.exec(sql));
    const text = match[0] === "/*" ? sql.slice(start, commentEnd(sql, start)) : match[0];
    const kind = KINDS.find((name) => match.groups?.[name]) ?? "symbol";
    tokens.push({ kind: kind === "word" && KEYWORDS.has(text.toLowerCase()) ? "keyword" : kind, text, start });
    start += text.length;
  }
  return tokens;
}

/**
 * Block comments nest.
 * @param {string} sql
 * @param {number} start
 */
function commentEnd(sql, start) {
  const marks = /\/\*|\*\//g;
  marks.lastIndex = start;
  for (let depth = 0, mark; (mark = marks.exec(sql)); ) {
    if ((depth += mark[0] === "/*" ? 1 : -1) === 0) return marks.lastIndex;
  }
  return sql.length;
}

/**
 * Returns each statement's tokens, without spaces, comments and its semicolon.
 * @param {string} sql
 */
function statementsOf(sql) {
  /** @type {Token[][]} */
  const statements = [[]];
  for (const token of tokensOf(sql)) {
    if (token.text === ";") statements.push([]);
    else if (token.kind !== "space" && token.kind !== "comment") statements[statements.length - 1].push(token);
  }
  return statements.filter((tokens) => tokens.length > 0);
}

/**
 * Returns the bounds of the last statement that starts by an offset, or else of the first.
 * @param {string} sql
 * @param {number} offset
 * @returns {[number, number]}
 */
export function statementAt(sql, offset) {
  const statements = statementsOf(sql);
  const tokens = statements.findLast(([first]) => first.start <= offset) ?? statements[0];
  const last = tokens?.at(-1);
  return last ? [tokens[0].start, last.start + last.text.length] : [0, 0];
}

/**
 * Reports whether SQL is one query, which is safe to run again or to leave unfinished.
 * @param {string} sql
 */
export function isQuery(sql) {
  const [tokens, second] = statementsOf(sql);
  if (!tokens || second || !/^(select|with|values|table|\()$/i.test(tokens[0].text)) return false;
  return !tokens.some(({ text }) => /^(insert|update|delete|into)$/i.test(text));
}

/**
 * Reports whether SQL may hold a password, for a role or in a URL. It may be mistyped, and a password may hold anything.
 * @param {string} sql
 */
export const holdsSecret = (sql) => /password/i.test(sql) || (sql.includes("://") && sql.includes("@", sql.indexOf("://")));

/** @param {...(string | null)} names */
export const quoteName = (...names) => names.map((name) => `"${String(name).replaceAll('"', '""')}"`).join(".");
