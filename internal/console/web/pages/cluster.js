import { query, reportOf } from "../api/http.js";
import { watch } from "../api/watch.js";
import { fill, h } from "../ui/dom.js";
import { count } from "../ui/format.js";
import { listing, numberColumn, textColumn } from "../ui/listing.js";
import { badge, empty, heading, liveness, message, section } from "../ui/parts.js";

/** @import { Value } from "../api/result.js" */
/** @import { Page } from "../main.js" */

/**
 * @param {Value} isSo
 * @param {string} label
 */
const tag = (isSo, label) => isSo === "true" && h("span", { class: "tag" }, label);

const PROBE_MS = 2000;

/**
 * The page reads what the nodes have, by which all looks well while Kafka is down. An ordinary query finds that out.
 * @param {HTMLElement} alarm
 * @param {AbortSignal} signal
 */
async function probe(alarm, signal) {
  while (!signal.aborted) {
    const report = await query("SELECT 1", { signal }).then(() => undefined, reportOf);
    const shown = report && message({ message: "Queries fail, and what follows may be out of date", sqlstate: report.sqlstate, detail: report.message });
    if (!shown || !shown.isEqualNode(alarm.firstChild)) fill(alarm, shown);
    alarm.hidden = !shown;
    await new Promise((resolve) => setTimeout(resolve, PROBE_MS));
  }
}

/** @type {Page} */
export function clusterPage({ root, signal }) {
  const nodes = listing(
    ["name"],
    [
      { title: "Name", cell: (row) => h("strong", {}, row.name, tag(row.is_self, "this one"), tag(row.is_controller, "controller")) },
      { title: "State", cell: (row) => badge(row.state) },
      textColumn("Zone", "zone"),
      textColumn("PostgreSQL", "pg", "mono"),
      textColumn("HTTP", "http", "mono wide"),
      numberColumn("Shards", "shards", count),
      numberColumn("Owned", "owned_shards", count),
      numberColumn("Lag", "lag", count),
    ],
    empty("This server runs on its own", "In a cluster, each node is listed here with its shards and its lag."),
  );
  const shards = listing(
    ["shard", "node"],
    [
      textColumn("Shard", "shard"),
      { title: "State", cell: (row) => badge(row.state) },
      { title: "Node", cell: (row) => h("span", {}, row.node ?? "–", row.node && tag(row.is_owner, "owner")) },
      { title: "Partitions", cell: (row) => `${row.first_partition} to ${row.last_partition}` },
      textColumn("Error", "error", "wide"),
      numberColumn("Position", "position", count),
      numberColumn("Lag", "lag", count),
    ],
    empty("No shards"),
  );
  const live = liveness();
  const alarm = h("div", { hidden: true });
  void probe(alarm, signal);
  fill(root, heading("Cluster", live.element), alarm, section("Nodes", nodes.element), section("Shards", shards.element));
  watch(
    [
      { ...nodes, sql: "SELECT * FROM millrace.nodes ORDER BY name" },
      { ...shards, sql: "SELECT * FROM millrace.shards ORDER BY shard, node" },
    ],
    signal,
    live.tell,
    { stale: true },
  );
}
