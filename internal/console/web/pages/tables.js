import { watch } from "../api/watch.js";
import { fill, h } from "../ui/dom.js";
import { bytes, count } from "../ui/format.js";
import { listing, numberColumn, textColumn } from "../ui/listing.js";
import { address, button, empty, heading, liveness, section, spacer } from "../ui/parts.js";

/** @import { Value } from "../api/result.js" */
/** @import { Page } from "../main.js" */
/** @import { ListedColumn } from "../ui/listing.js" */

/**
 * @param {Value} schema
 * @param {Value} name
 */
export const tableLink = (schema, name) =>
  h("a", { href: address("tables", schema, name) }, schema !== "public" && h("span", { class: "faint" }, `${schema}.`), name);

/** @type {ListedColumn} */
const NAME = { title: "Name", cell: (row) => tableLink(row.schema_name, row.name) };
const KEY = ["schema_name", "name"];
const ORDER = "ORDER BY schema_name <> 'public', schema_name, name";

/** @type {Page} */
export function tablesPage({ root, signal }) {
  const tables = listing(
    KEY,
    [NAME, textColumn("Key", "key", "mono"), textColumn("Comment", "comment", "wide faint"), numberColumn("Rows", "rows", count),
      numberColumn("Size", "bytes", bytes), numberColumn("Segments", "segments", count)],
    empty("No tables yet", "Drop a CSV, JSON or Parquet file on this page to make one."),
  );
  const rollups = listing(
    KEY,
    [NAME, textColumn("Of", "table_name", "wide"), textColumn("Retention", "retention"), numberColumn("Entries", "entries", count), numberColumn("Size", "bytes", bytes)],
    empty("No roll-ups", "CREATE MATERIALIZED VIEW makes one, which stays current as rows change."),
  );
  const views = listing(KEY, [NAME], empty("No views"));
  const live = liveness();
  const load = button("Load a file", () => (location.hash = address("load")), { symbol: "load" });
  fill(root, heading("Tables", live.element, spacer(), load), tables.element, section("Roll-ups", rollups.element), section("Views", views.element));
  watch(
    [
      { ...tables, sql: `SELECT schema_name, table_name AS name, key, comment, rows, bytes, segments FROM millrace.tables WHERE schema_name <> 'millrace' ${ORDER}` },
      { ...rollups, sql: `SELECT schema_name, rollup_name AS name, table_name, retention, entries, bytes FROM millrace.rollups ${ORDER}` },
      {
        ...views,
        sql: `SELECT * FROM (
          SELECT schema_name, table_name AS name FROM millrace.columns WHERE schema_name <> 'millrace'
          EXCEPT SELECT schema_name, table_name FROM millrace.tables
          EXCEPT SELECT schema_name, rollup_name FROM millrace.rollups) views ${ORDER}`,
      },
    ],
    signal,
    live.tell,
  );
}
