import { query } from "../api/http.js";
import { watch } from "../api/watch.js";
import { openDialog } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { bytes, duration, shorten } from "../ui/format.js";
import { listing, numberColumn } from "../ui/listing.js";
import { badge, button, empty, failure, heading, liveness } from "../ui/parts.js";

/** @import { Value } from "../api/result.js" */
/** @import { Page } from "../main.js" */

/** @param {Value} id */
const cancel = (id) =>
  query("CALL millrace.cancel_query($1)", { params: [id], writes: true, stale: true }).catch((error) => openDialog("The query was not cancelled", [failure(error)]));

/** @type {(main: Value, aside: Value) => HTMLElement} */
const stacked = (main, aside) => h("div", {}, h("p", {}, main), aside && h("small", { title: aside }, shorten(aside, 22)));

/** @type {Page} */
export function runningPage({ root, signal }) {
  const queries = listing(
    ["id"],
    [
      { title: "Query", cell: (row) => h("code", {}, shorten(row.query ?? "", 600)), class: "wide" },
      { title: "State", cell: (row) => badge(row.state) },
      { title: "Role", cell: (row) => stacked(row.role, row.node && `on ${row.node}`) },
      { title: "From", cell: (row) => stacked(row.client, row.application) },
      numberColumn("Time", "elapsed_ms", (ms) => duration(Number(ms))),
      numberColumn("Memory", "memory_bytes", bytes),
      { title: "Action", cell: ({ id }) => button("Cancel", () => cancel(id)) },
    ],
    empty("Nothing is running", "A superuser sees every role's queries, and any other role its own."),
  );
  const live = liveness();
  fill(root, heading("Running queries", live.element), queries.element);
  watch([{ ...queries, sql: "SELECT * FROM millrace.queries WHERE pid <> pg_backend_pid() ORDER BY started_at, id" }], signal, live.tell, { stale: true });
}
