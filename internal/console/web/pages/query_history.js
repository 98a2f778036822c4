import { holdsSecret } from "../api/sql.js";
import { fill, h } from "../ui/dom.js";
import { shorten } from "../ui/format.js";
import { iconButton, spacer } from "../ui/parts.js";

/** @typedef {{sql: string, outcome: string, at: number}} Entry */

const MOST_ENTRIES = 100;
const LONGEST_SQL = 10_000;

const timeFormat = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });

/**
 * What a role has run in this browser, the latest first.
 * @param {string} role
 * @param {(sql: string) => void} recall
 */
export function queryHistory(role, recall) {
  const key = `millrace.history.${role}`;
  const list = h("ol");
  /** @type {() => Entry[]} It is read each time, as other tabs add to it. */
  const entries = () => JSON.parse(localStorage.getItem(key) ?? "[]");
  let recalled = -1;
  let draft = "";

  /** @param {Entry[]} kept */
  function keep(kept) {
    localStorage.setItem(key, JSON.stringify(kept));
    const items = kept.map(({ sql, outcome, at }) => {
      const about = h("small", {}, h("span", {}, outcome), timeFormat.format(at));
      return h("li", {}, h("button", { type: "button", onclick: () => recall(sql) }, h("code", {}, shorten(sql, 300)), about));
    });
    fill(list, ...items);
  }

  keep(entries());
  const title = h("header", {}, h("h2", {}, "History"), spacer(), iconButton("remove", "Clear the history", () => keep([])));
  return {
    element: h("aside", { class: "history", "aria-label": "History" }, title, list),

    /**
     * @param {string} sql
     * @param {string} outcome
     */
    add(sql, outcome) {
      recalled = -1;
      if (holdsSecret(sql) || sql.length > LONGEST_SQL) return;
      keep([{ sql, outcome, at: Date.now() }, ...entries().filter((entry) => entry.sql !== sql)].slice(0, MOST_ENTRIES));
    },

    /**
     * Recalls an older or a newer entry. Past the newest comes the text that was there before.
     * @param {1 | -1} direction
     * @param {string} current
     */
    step(direction, current) {
      if (recalled < 0) draft = current;
      const others = entries().filter(({ sql }) => sql !== draft.trim());
      recalled = Math.max(-1, Math.min(recalled + direction, others.length - 1));
      recall(others[recalled]?.sql ?? draft);
    },
  };
}
