import { h, styled } from "./dom.js";
import { count, duration } from "./format.js";
import { meter } from "./parts.js";

/** @import { Result } from "../api/result.js" */
/** @typedef {{title: string, depth: number, details: string[], rows?: string, ms?: number, ownMs: number}} Step */

const ARROW = "  ->  ";

/** @param {Result} result */
export const isPlan = ({ command }) => command === "EXPLAIN";

/** @param {string[]} lines of EXPLAIN */
function parse(lines) {
  /** @type {Step[]} */ const steps = [];
  /** @type {Step[]} The latest at each depth. */ const path = [];
  /** @type {string[]} */ const totals = [];
  for (const line of lines) {
    const indent = /^ *-> {2}/.exec(line)?.[0] ?? "";
    if (steps.length > 0 && !indent) {
      (line.startsWith(" ") ? steps[steps.length - 1].details : totals).push(line.trim());
      continue;
    }
    const [, title = line.slice(indent.length), rows, ms, notes] = /^(.*) {2}rows=(\d+)(?: time=([\d.]+) ms)? ?(.*)$/s.exec(line.slice(indent.length)) ?? [];
    const step = { title, depth: indent.length / ARROW.length, details: notes ? [notes] : [], rows, ms: ms ? Number(ms) : undefined, ownMs: Number(ms ?? 0) };
    if (step.depth > 0) path[step.depth - 1].ownMs -= step.ownMs; // a step's time includes its inputs'
    path[step.depth] = step;
    steps.push(step);
  }
  return { steps, totals };
}

/** @param {Result} result */
export function planView(result) {
  const { steps, totals } = parse(result.rows().map(([line]) => line ?? ""));
  const allMs = steps.reduce((sum, step) => sum + Math.max(0, step.ownMs), 0);
  const ran = steps.some((step) => step.rows !== undefined);
  const rows = steps.map(({ title, depth, details, rows, ms, ownMs }) => {
    const step = h("div", { class: depth > 0 ? "step input" : "step" }, h("strong", {}, title), ...details.map((detail) => h("code", {}, detail)));
    const numbers = [rows && count(rows), ms !== undefined && duration(ms), ms !== undefined && duration(Math.max(0, ownMs))];
    const measured = [...numbers.map((text) => h("td", { class: "number" }, text)), h("td", {}, allMs > 0 && meter(Math.max(0, ownMs) / allMs))];
    return h("tr", {}, h("td", { class: "wide" }, styled(step, { marginLeft: `${depth * 20}px` })), ...(ran ? measured : []));
  });
  const titles = ran ? ["Rows", "With inputs", "Own time", "Share"] : [];
  const head = h("tr", {}, h("th", {}, "Step"), ...titles.map((title) => h("th", { class: title !== "Share" && "number" }, title)));
  const remark = ran ? "A step's time is summed over its workers." : "It has not been run.";
  return h("div", { class: "listing plan", tabindex: 0 }, h("table", {}, h("thead", {}, head), h("tbody", {}, ...rows)), h("p", {}, [...totals, remark].join("  ·  ")));
}
