import { query } from "../api/http.js";
import { quoteName } from "../api/sql.js";
import { watch } from "../api/watch.js";
import { fill, h } from "../ui/dom.js";
import { bytes, count } from "../ui/format.js";
import { Grid } from "../ui/grid.js";
import { listing, numberColumn, textColumn } from "../ui/listing.js";
import { badge, busy, button, empty, failure, figures, heading, liveness, message, meter, section, spacer } from "../ui/parts.js";
import { openInEditor } from "./query.js";

/** @import { Fields, Result, Value } from "../api/result.js" */
/** @import { Page } from "../main.js" */
/** @import { ListedColumn } from "../ui/listing.js" */

const THIS_TABLE = "schema_name = $1 AND table_name = $2";
const SAMPLED_ROWS = 10_000;
/** What a value of varying length takes, besides its bytes, when it is not compressed. */
const OFFSET_BYTES = 4;

/** @type {(rows: Fields[], name: string) => number} */
const total = (rows, name) => rows.reduce((sum, row) => sum + Number(row[name]), 0);

/**
 * @param {Fields[]} columns
 * @param {Value} stored their bytes
 */
function compression(columns, stored) {
  if (!Number(stored) || columns.some((column) => column.plain_bytes === null)) return "–";
  const ratio = total(columns, "plain_bytes") / Number(stored);
  return `${columns.some((column) => column.estimated) ? "≈ " : ""}${ratio < 100 ? ratio.toFixed(1) : count(Math.round(ratio))}×`;
}

/** @param {Fields} column */
const remarks = ({ nullable, key_position, default_value, generated, comment }) =>
  [!key_position && nullable === "false" && "not null", default_value && `default ${default_value}`, generated && `generated as ${generated}`, comment].filter(Boolean).join(" · ");

/** @type {ListedColumn[]} */
const DEFINITION = [
  { title: "Name", cell: (row) => h("strong", {}, row.column_name, row.key_position && h("span", { class: "tag" }, "key")) },
  textColumn("Type", "type", "mono"),
  { title: "Notes", cell: remarks, class: "wide faint" },
];

/** @type {ListedColumn[]} */
const STORAGE = [
  numberColumn("Size", "bytes", bytes),
  { title: "Share", cell: (row, all) => meter(Number(row.bytes) / total(all, "bytes")) },
  { title: "Bytes a value", cell: (row) => (Number(row.rows) ? (Number(row.bytes) / Number(row.rows)).toFixed(2) : "–"), class: "number" },
  { title: "Compression", cell: (row) => compression([row], row.bytes), class: "number" },
];

/** @type {ListedColumn[]} */
const INDEXES = [
  textColumn("Name", "index_name"),
  textColumn("Columns", "columns", "mono"),
  textColumn("Method", "method", "wide"),
  { title: "State", cell: (row) => badge(row.damage ? "damaged" : row.ready === "true" ? "ready" : "building") },
  numberColumn("Size", "bytes", bytes),
];

/** @type {Page} */
export async function tablePage({ root, names: [schema, name = ""], signal }) {
  const params = [schema, name];
  const title = schema === "public" ? name : `${schema}.${name}`;
  const sql = `SELECT c.*, s.rows, s.bytes, s.plain_bytes, t.bytes AS table_bytes FROM millrace.columns c
    LEFT JOIN millrace.tables t USING (schema_name, table_name)
    LEFT JOIN millrace.column_sizes s USING (schema_name, table_name, column_name) WHERE ${THIS_TABLE} ORDER BY position`;
  const columns = (await query(sql, { params, signal })).records();
  if (columns.length === 0) return fill(root, heading(title), empty("There is no such table", "Or this role has no privilege on it."));

  const source = quoteName(schema, name);
  const isStored = columns[0].bytes !== null;
  const summary = h("div", { class: "card summary" });
  const definition = listing(["column_name"], isStored ? [...DEFINITION, ...STORAGE] : DEFINITION, empty("No columns"));
  const indexes = listing(["index_name"], INDEXES, empty("No indexes"));
  const sample = h("div", { class: "card sample" }, busy("Loading"));
  const live = liveness();
  const edit = button("Query", () => openInEditor(`SELECT *\nFROM ${source}\nLIMIT 100`), { symbol: "query" });
  fill(
    root,
    heading(title, live.element, spacer(), edit),
    isStored && summary,
    section("Columns", definition.element, isStored && h("p", { class: "note" }, "Sizes are those in segments. Rows that are only in the log count after a CHECKPOINT.")),
    section("First rows", sample),
    isStored && section("Indexes", indexes.element),
  );
  definition.list(columns);
  query(`SELECT * FROM ${source} LIMIT 100`, { signal }).then((rows) => new Grid(rows).element, failure).then((view) => fill(sample, view));
  if (!isStored) return;

  await estimatePlainBytes(source, columns, signal).catch(() => {}); // a role may see a table that it cannot read
  definition.list(columns);
  watch(
    [
      {
        sql: `SELECT * FROM millrace.tables WHERE ${THIS_TABLE}`,
        params,
        show: (result) => fill(summary, ...summaryOf(result, columns)),
        fail: (report) => fill(summary, message(report)),
      },
      { ...indexes, sql: `SELECT * FROM millrace.indexes WHERE ${THIS_TABLE} ORDER BY index_name`, params },
    ],
    signal,
    live.tell,
  );
}

/**
 * @param {Result} result
 * @param {Fields[]} columns
 */
function summaryOf(result, columns) {
  const [table] = result.records();
  if (!table) return [empty("The table has been dropped")];
  return [
    figures([["Rows", count(table.rows)], ["Size", bytes(table.bytes)], ["Compression", compression(columns, columns[0].table_bytes)], ["Segments", count(table.segments)]]),
    table.comment && h("p", {}, table.comment),
    table.options && h("p", { class: "mono faint" }, table.options),
  ];
}

/**
 * Fills in what the columns of varying width would take without compression, judging by their first rows.
 * @param {string} source
 * @param {Fields[]} columns
 * @param {AbortSignal} signal
 */
async function estimatePlainBytes(source, columns, signal) {
  const varying = columns.filter((column) => column.plain_bytes === null);
  if (varying.length === 0) return;
  const names = varying.map((column) => quoteName(column.column_name));
  const averages = names.map((name, i) => `avg(coalesce(octet_length(${name}${varying[i].type === "bytea" ? "" : "::text"}), 0))`);
  const widths = (await query(`SELECT ${averages} FROM (SELECT ${names} FROM ${source} LIMIT ${SAMPLED_ROWS}) sample`, { signal })).row(0);
  varying.forEach((column, i) => Object.assign(column, { estimated: "true", plain_bytes: String(Number(column.rows) * (Number(widths[i]) + OFFSET_BYTES)) }));
}
