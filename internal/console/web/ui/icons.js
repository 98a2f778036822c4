import { svg } from "./dom.js";

const PATHS = {
  query: "M3 4.5 6.5 8 3 11.5M8.5 12H13",
  dashboards: "M2.5 2.5v11h11M5 10l2.5-3.5 2.5 2L13.5 4",
  tables: "M2.5 3h11v10h-11zM2.5 6.5h11M6.5 6.5V13",
  load: "M8 10.5v-8M5 5.5l3-3 3 3M2.5 10v3.5h11V10",
  subscriptions: "M2 5h7M2 8h11M2 11h7M11 5.5 13.5 8 11 10.5",
  running: "M1.5 8h3l2-5 3 10 2-5h3",
  cluster: "M6 2h4v4H6zM2 10h4v4H2zM10 10h4v4h-4zM8 6v2M4 10V8h8v2",
  theme: "M8 2.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11v11M10 4v8M12 5v6",
  role: "M8 2.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5M3 13.5c0-4.5 10-4.5 10 0",
  run: "M5 3v10l8-5z",
  stop: "M4 4h8v8H4z",
  download: "M8 2.5v8M5 7.5l3 3 3-3M2.5 13.5h11",
  add: "M8 3v10M3 8h10",
  edit: "M3 13l.5-3L11 2.5 13.5 5 6 12.5z",
  remove: "M3 4.5h10M6.5 2.5h3M4.5 4.5l.5 9h6l.5-9",
  earlier: "M10 3.5 5.5 8l4.5 4.5",
  later: "M6 3.5 10.5 8 6 12.5",
};

/** @typedef {keyof typeof PATHS} Icon */

/** @param {Icon} name */
export const icon = (name) => svg("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
