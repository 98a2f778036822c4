import { post, query } from "../api/http.js";
import { Result } from "../api/result.js";
import { fill, h } from "../ui/dom.js";
import { sqlBlock } from "../ui/editor.js";
import { bytes, counted, duration } from "../ui/format.js";
import { Grid } from "../ui/grid.js";
import { icon } from "../ui/icons.js";
import { address, busy, button, check, empty, failure, field, heading, message, meter, section, select } from "../ui/parts.js";
import { openInEditor } from "./query.js";

/** @import { Message } from "../api/result.js" */
/** @import { Page } from "../main.js" */
/** @typedef {{rows: number, stale: number, expired?: number, rejected: number, rejects_query?: string, definition?: string, notices?: Message[]}} Written */

/** The server's limit. It closes the connection on a larger body, which a browser reports as a network failure. */
const LARGEST_FILE = 1 << 30;

/** @type {File[]} */
let dropped = [];
const drops = new EventTarget();

/** Lets a file be dropped on any page. */
export function acceptDrops() {
  /** @param {DragEvent} event */
  function take(event) {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", event.type === "dragover");
    if (event.type !== "drop") return;
    dropped = [...event.dataTransfer.files];
    drops.dispatchEvent(new Event("drop"));
    location.hash = address("load");
  }
  for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) addEventListener(type, take);
}

/** @type {Page} */
export function loadPage({ root, signal }) {
  /** @type {HTMLInputElement} */
  const picker = h("input", { type: "file", class: "unseen", onchange: () => open([...(picker.files ?? [])]) });
  const caption = h("strong", {}, "Drop a file here, or choose one");
  const about = h("small", {}, "CSV, JSON, Parquet or Arrow, also in zip, gzip or zstd. Nothing is written until you have seen it.");
  const work = h("div", { class: "stack" });
  let opened = new AbortController();

  /** @param {File[]} files */
  function open([file, ...others]) {
    picker.value = "";
    if (!file) return;
    opened.abort();
    opened = new AbortController();
    fill(caption, `${file.name} · ${bytes(file.size)}`);
    fill(about, others.length > 0 ? "Only the first file was taken. To load several together, zip them." : "Drop or choose another file to start over.");
    if (file.size > LARGEST_FILE) fill(work, message({ message: "the file is larger than 1 GiB", hint: "Compress it, or use millrace load." }));
    else fill(work, ...loadForm(file, AbortSignal.any([signal, opened.signal])));
  }

  fill(root, heading("Load a file"), h("label", { class: "dropzone" }, icon("load"), caption, about, picker), work);
  drops.addEventListener("drop", () => open(dropped.splice(0)), { signal });
  open(dropped.splice(0));
}

/** @param {string} fileName */
async function tableNameFor(fileName) {
  const words = fileName.replace(/(\.[a-z]\w{1,7})+$/i, "").toLowerCase().match(/[\p{L}\p{M}\d]+/gu) ?? ["data"];
  const name = words.join("_").replace(/^\d/, "_$&");
  const quoted = await query("SELECT quote_ident($1)", { params: [name] }).then((result) => result.row(0)[0], () => name);
  return quoted !== name && /^\w+$/.test(name) ? `${name}_` : name; // a reserved word is renamed as a column's would be
}

/**
 * @param {File} file
 * @param {AbortSignal} signal
 */
function loadForm(file, signal) {
  const table = h("input", { required: true });
  const texts = {
    key: h("input", { placeholder: "None: rows are appended" }),
    type: h("input", { placeholder: "zip=text; price=numeric" }),
    delimiter: select({ "": "Guess", ",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar" }),
    header: select({ "": "Guess", true: "Names", false: "Data" }),
    date_order: select({ "": "Guess", dmy: "Day first", mdy: "Month first" }),
    encoding: h("input", { placeholder: "Guess" }),
  };
  const ignore = h("input", { type: "checkbox" });
  const evolve = h("input", { type: "checkbox" });
  const submit = h("button", { class: "primary" }, icon("load"), "Load");
  const outcome = h("div", { class: "stack" });
  let latest = new AbortController();

  /**
   * @param {string} doing
   * @param {Record<string, string>} more
   * @param {(written: Written, text: string) => Promise<(HTMLElement | false)[]> | (HTMLElement | false)[]} describe
   */
  async function send(doing, more, describe) {
    latest.abort();
    const mine = (latest = new AbortController());
    const options = { file: file.name, create: "true", evolve: String(evolve.checked), on_error: ignore.checked ? "ignore" : "stop", ...more };
    const given = Object.entries(texts).flatMap(([name, { value }]) => (name === "type" ? value.split(";").map((one) => [name, one.trim()]) : [[name, value]]));
    const params = [...Object.entries(options), ...given.filter(([, value]) => value)];
    const { element, onsent, stop } = progressOf(doing, file.size);
    fill(outcome, element);
    try {
      const headers = { "Content-Type": "application/octet-stream" };
      const response = await post(`tables/${encodeURIComponent(table.value)}/rows`, file, { params, headers, onsent, signal: AbortSignal.any([signal, mine.signal]) });
      const text = await response.text();
      const written = JSON.parse(text);
      fill(outcome, ...(written.notices ?? []).map(message), ...(await describe(written, text)));
      return true;
    } catch (error) {
      if (!mine.signal.aborted) fill(outcome, failure(error));
      return false;
    } finally {
      stop();
    }
  }

  const preview = () => table.value && send("Reading the file", { dry_run: "true", preview: "100" }, (written, text) => previewOf(table.value, written, Result.of(text)));
  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    controls.disabled = true;
    form.hidden = await send("Loading. Leaving this page cancels it.", {}, (written) => reportOn(table.value, written));
    controls.disabled = false;
  }
  /** @param {KeyboardEvent} event Enter in a field asks for a preview, which its change does, and not for the load. */
  function onkeydown(event) {
    if (event.key !== "Enter" || !(event.target instanceof HTMLInputElement)) return;
    event.preventDefault();
    submit.focus();
  }
  const controls = h(
    "fieldset",
    { class: "stack" },
    h("div", { class: "fields" }, field("Table", table), field("Key columns", texts.key), field("Column types", texts.type)),
    h("div", { class: "fields" }, field("Delimiter", texts.delimiter), field("First line", texts.header), field("Dates", texts.date_order), field("Encoding", texts.encoding)),
    h("footer", {}, submit, check("Set bad rows aside", ignore), check("Add and widen columns", evolve)),
  );
  const form = h("form", { class: "card options", onsubmit, onkeydown, onchange: preview }, controls);
  void tableNameFor(file.name).then((name) => {
    table.value ||= name;
    void preview();
  });
  return [form, outcome];
}

/**
 * Shows how much of a file has been sent, and then for how long the server has worked on it.
 * @param {string} doing
 * @param {number} size
 */
function progressOf(doing, size) {
  const detail = h("div", { class: "progress", "aria-live": "off" });
  /** @type {number | undefined} */
  let ticking;
  /** @param {number} share */
  function onsent(share) {
    fill(detail, meter(share), `Sent ${bytes(share * size)} of ${bytes(size)}`);
    const sentAt = performance.now();
    if (share === 1) ticking ??= setInterval(() => fill(detail, `The server has worked on it for ${duration(performance.now() - sentAt)}`), 500);
  }
  return { element: h("div", { class: "card" }, busy(doing, detail)), onsent, stop: () => clearInterval(ticking) };
}

/**
 * @param {string} table
 * @param {Written} written
 * @param {Result} rows
 */
function previewOf(table, { definition = "", rows: all }, rows) {
  const exists = !definition.startsWith("CREATE");
  return [
    exists && message({ severity: "NOTICE", message: `The table ${table} exists`, detail: "The rows are added to it, and replace any that have the same key." }),
    section(rows.length < all ? `The first ${rows.length} of ${counted(all, "row")}` : counted(all, "row"), h("div", { class: "card sample" }, new Grid(rows).element)),
    definition !== "" && section("It will run", sqlBlock(definition)),
  ];
}

/**
 * @param {string} table as SQL names it
 * @param {Written} written
 */
async function reportOn(table, { rows, stale, expired, rejected, rejects_query: rejects }) {
  const sql = "SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = $1::text::regclass";
  const names = await query(sql, { params: [table] }).then((result) => result.rows()[0], () => []);
  const skipped = Object.entries({ "set aside": rejected, "older than the stored ones": stale, "past the retention": expired });
  const done = empty(
    `Loaded ${counted(rows, "row")} into ${table}`,
    skipped.flatMap(([why, n]) => (n ? `${counted(n, "row")} ${why}.` : [])).join(" "),
    h("footer", {}, h("a", { href: address("tables", ...names) }, "Open the table"), rejects && button("See the bad rows", () => openInEditor(rejects))),
  );
  done.role = "status";
  return [h("div", { class: "card" }, done)];
}
