import { watch } from "../api/watch.js";
import { fill, h } from "../ui/dom.js";
import { sqlBlock } from "../ui/editor.js";
import { count, shorten, toSecond } from "../ui/format.js";
import { listing, numberColumn, textColumn } from "../ui/listing.js";
import { badge, button, empty, heading, liveness, section } from "../ui/parts.js";
import { openInEditor } from "./query.js";
import { tableLink } from "./tables.js";

/** @import { Fields } from "../api/result.js" */
/** @import { Page } from "../main.js" */

const EXAMPLE = "CREATE SUBSCRIPTION feed CONNECTION 'kafka://broker:9092'\n  PUBLICATION \"orders.v1\" WITH (target = 'orders')";

/** @param {Fields} row */
function trouble({ last_error: error, last_error_at: at, resume }) {
  return error && h("div", {}, h("p", {}, error), h("small", {}, toSecond(at)), resume && h("p", {}, button("Review how to resume", () => openInEditor(resume))));
}

/** @type {Page} */
export function subscriptionsPage({ root, signal }) {
  const progress = [numberColumn("Lag", "lag", count), numberColumn("Applied", "applied", count), numberColumn("Stale", "stale", count), numberColumn("Rejected", "rejected", count)];
  const subscriptions = listing(
    ["name"],
    [
      { title: "Name", cell: (row) => h("strong", {}, row.name) },
      { title: "State", cell: (row) => badge(row.state) },
      textColumn("Topic", "topic", "mono"),
      { title: "Table", cell: (row) => tableLink(row.schema_name, row.target) },
      { title: "Last error", cell: trouble, class: "wide" },
      ...progress,
    ],
    empty("No subscriptions", "A subscription copies a Kafka topic into a table. Only superusers see them.", sqlBlock(EXAMPLE)),
  );
  const partitions = listing(
    ["name", "partition"],
    [textColumn("Subscription", "name", "wide"), numberColumn("Partition", "partition", count), numberColumn("Next offset", "next_offset", count), numberColumn("End", "end_offset", count), ...progress],
    empty("No partitions"),
  );
  const rejects = listing(
    ["n"],
    [
      { title: "When", cell: (row) => toSecond(row.rejected_at) },
      textColumn("Source", "source"),
      { title: "Place", cell: ({ partition, line }) => (partition === null ? `line ${line}` : `partition ${partition}, offset ${line}`) },
      { title: "Table", cell: (row) => tableLink(row.schema_name, row.table_name) },
      { title: "Reason", cell: (row) => h("div", {}, h("p", {}, shorten(row.reason ?? "", 300)), h("code", { class: "faint" }, row.raw)), class: "wide" },
    ],
    empty("Nothing has been set aside"),
  );
  const live = liveness();
  fill(root, heading("Subscriptions", live.element), subscriptions.element, section("Partitions", partitions.element), section("Latest rejects", rejects.element));
  watch(
    [
      { ...subscriptions, sql: "SELECT * FROM millrace.subscriptions ORDER BY name" },
      { ...partitions, sql: "SELECT * FROM millrace.subscription_partitions ORDER BY name, partition" },
      {
        ...rejects,
        sql: `SELECT row_number() OVER (ORDER BY rejected_at DESC, line DESC) AS n, * FROM (
          SELECT rejected_at, source, partition, line, schema_name, table_name, left(reason, 400) AS reason, left(raw, 200) AS raw
          FROM millrace.rejects ORDER BY rejected_at DESC, line DESC LIMIT 50) latest ORDER BY n`,
      },
    ],
    signal,
    live.tell,
    { stale: true },
  );
}
