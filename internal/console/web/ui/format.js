/** @import { Value } from "../api/result.js" */

const NOTHING = "–";

/**
 * Groups the digits of a number's text, and so loses none.
 * @param {Value | number} value
 */
export function count(value) {
  if (value === null) return NOTHING;
  return String(value).replace(/^(-?)(\d{4,40})(?!\d)/, (_, sign, digits) => sign + BigInt(digits).toLocaleString("en-US"));
}

/**
 * @param {number} n
 * @param {string} noun
 */
export const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/**
 * Is count, with a long fraction rounded for reading.
 * @param {Value | number} value
 */
export function figure(value) {
  if (!/\.\d{3}/.test(String(value)) || String(value).includes("e")) return count(value);
  const n = Number(value);
  return n.toLocaleString("en-US", Math.abs(n) < 1 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: Math.abs(n) < 100 ? 2 : 1 });
}

/** @param {Value | number} value */
export function bytes(value) {
  if (value === null) return NOTHING;
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, Number(value))) / 3));
  const n = Number(value) / 1000 ** power;
  return `${n.toFixed(power > 0 && n < 100 ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

/** @param {number} ms */
export function duration(ms) {
  if (ms < 1000) return `${ms.toFixed(ms < 1 ? 2 : ms < 10 ? 1 : 0)} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  return `${Math.floor(ms / 60_000)} min ${Math.floor(ms / 1000) % 60} s`;
}

/** @param {Value} time */
export const toSecond = (time) => time?.replace("T", " ").replace(/\.\d+/, "") ?? NOTHING;

/**
 * @param {string} text
 * @param {number} most
 */
export const shorten = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
