// The small pieces that pages share.

import { reportOf } from "../api/http.js";
import { fill, h, styled } from "./dom.js";
import { icon } from "./icons.js";

/** @import { Message, Value } from "../api/result.js" */
/** @import { State } from "../api/watch.js" */
/** @import { Attributes, Child } from "./dom.js" */
/** @import { Icon } from "./icons.js" */

/** @param {...Value} parts */
export const address = (...parts) => `#/${parts.map((part) => encodeURIComponent(String(part))).join("/")}`;

/**
 * @param {string} title
 * @param {...Child} beside
 */
export function heading(title, ...beside) {
  document.title = `${title} · Millrace`;
  return h("header", { class: "heading" }, h("h1", {}, title), ...beside);
}

export const spacer = () => h("span", { class: "spacer" });

/**
 * @param {string} label
 * @param {() => unknown} onclick
 * @param {{symbol?: Icon} & Attributes} more
 */
export const button = (label, onclick, { symbol, ...attributes } = {}) =>
  h("button", { type: "button", onclick, ...attributes }, symbol && icon(symbol), label);

/**
 * @param {Icon} symbol
 * @param {string} label
 * @param {() => unknown} onclick
 */
export const iconButton = (symbol, label, onclick) => button("", onclick, { symbol, class: "quiet", title: label, "aria-label": label });

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
export const field = (label, control) => h("label", { class: "field" }, h("span", {}, label), control);

/**
 * @param {string} label
 * @param {HTMLInputElement} box
 */
export const check = (label, box) => h("label", { class: "check" }, box, label);

/**
 * @param {Record<string, string>} labels by value
 * @param {string} [chosen]
 */
export const select = (labels, chosen) =>
  h("select", {}, ...Object.entries(labels).map(([value, label]) => h("option", { value, selected: value === chosen }, label)));

/**
 * @param {string} title
 * @param {...Child} advice
 */
export const empty = (title, ...advice) => h("div", { class: "empty" }, h("strong", {}, title), ...advice);

/**
 * @param {string} doing
 * @param {...Child} detail
 */
export const busy = (doing, ...detail) => h("div", { class: "empty busy", role: "status" }, doing, ...detail);

/**
 * @param {string} title
 * @param {...Child} content
 */
export const section = (title, ...content) => h("section", {}, h("h2", {}, title), ...content);

/** @param {Message} report */
export function message({ severity, sqlstate, message: text, detail, where, hint }) {
  return h(
    "div",
    { class: `message ${severity ? "notice" : "error"}`, role: severity ? "status" : "alert" },
    h("p", {}, h("strong", {}, text), !severity && sqlstate && h("code", {}, sqlstate)),
    ...[where, detail, hint].map((line) => line && h("p", {}, line)),
  );
}

/** @param {unknown} error */
export const failure = (error) => message(reportOf(error));

const TONES = { good: /^(live|up|running|serving|ready)$/, bad: /^(paused|unreachable|unplaced|stopped|damaged)$/, plain: /^disabled$/ };

/** @param {Value} state */
export function badge(state) {
  const tone = Object.entries(TONES).find(([, states]) => states.test(String(state)))?.[0] ?? "busy";
  return h("span", { class: `badge ${tone}` }, state);
}

/** Shows whether what a page shows is current. */
export function liveness() {
  const element = h("span", { role: "status" });
  /** @param {State} state */
  const tell = (state) => element.textContent === state || fill(element, badge(state));
  return { element, tell };
}

/** @param {number} share from 0 to 1 */
export const meter = (share) => h("span", { class: "meter" }, styled(h("span"), { width: `${(100 * share || 0).toFixed(1)}%` }));

/** @param {[label: string, value: string][]} pairs */
export const figures = (pairs) =>
  h("dl", { class: "figures" }, ...pairs.map(([label, value]) => h("div", {}, h("dt", {}, label), h("dd", {}, value))));
