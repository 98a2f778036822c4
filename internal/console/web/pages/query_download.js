import { postJSON } from "../api/http.js";
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { field, select } from "../ui/parts.js";

const LABELS = { spreadsheet: "CSV for a spreadsheet, with formulas disarmed", csv: "CSV, exactly as stored", jsonl: "JSON Lines", parquet: "Parquet" };

/**
 * Offers all the rows of a query as a file, for which it runs again.
 * @param {string} sql
 */
export function offerDownload(sql) {
  const choice = select(LABELS);
  const closed = new AbortController();
  async function act() {
    const forSpreadsheet = choice.value === "spreadsheet";
    const format = forSpreadsheet ? "csv" : choice.value;
    const params = { format, read_only: "true", escape_formulas: String(forSpreadsheet) };
    const content = await (await postJSON("sql", { sql }, { params, signal: closed.signal })).blob();
    // Without a byte order mark, Excel does not read UTF-8.
    const href = URL.createObjectURL(new Blob([forSpreadsheet ? "\ufeff" : "", content]));
    h("a", { href, download: `result.${format}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
  const content = [field("Format", choice), h("p", { class: "note" }, "The query runs again, and the file has all of its rows.")];
  openDialog("Download the result", content, { label: "Download", act }).addEventListener("close", () => closed.abort());
}
