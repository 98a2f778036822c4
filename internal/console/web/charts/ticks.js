// Chooses round places on an axis, and their labels.

/** @typedef {{at: number, label: string}} Tick */

/**
 * Returns about so many round numbers, from one at or below `low` to one at or above `high`.
 * @param {number} low
 * @param {number} high
 * @param {number} wanted
 * @returns {Tick[]}
 */
export function numberTicks(low, high, wanted, { whole = false, compact = true } = {}) {
  const rough = Math.max(high / wanted - low / wanted || 1, Math.abs(high) * 1e-12, whole ? 1 : 1e-300);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.floor(low / step);
  const size = Math.max(-low, high);
  const notation = size >= 1e15 || step < 1e-6 ? "scientific" : compact && size >= 10_000 ? "compact" : "standard";
  const format = new Intl.NumberFormat("en-US", { notation, maximumSignificantDigits: 13, useGrouping: compact });
  return Array.from({ length: Math.max(1, Math.ceil(high / step) - first) + 1 }, (_, i) => {
    const at = (first + i) * step;
    return { at, label: format.format(at) };
  }).filter(({ at }) => Number.isFinite(at));
}

const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
const STEPS = [1, 10, 100, ...[1, 5, 15, 30].map((n) => n * SECOND), ...[1, 2, 5, 15, 30].map((n) => n * MINUTE),
  ...[1, 3, 6, 12].map((n) => n * HOUR), ...[1, 2, 7, 14].map((n) => n * DAY)];
const MONTH_STEPS = [1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1200, 6000, 12_000];

const dayFormat = new Intl.DateTimeFormat("en-US", { month: "short", day: "numeric", timeZone: "UTC" });
const monthFormat = new Intl.DateTimeFormat("en-US", { month: "short", year: "numeric", timeZone: "UTC" });

/**
 * Labels a time as finely as its distance from its neighbours calls for.
 * @param {number} at
 * @param {number} step
 */
export function timeLabel(at, step) {
  const iso = new Date(at).toISOString();
  if (step >= 365 * DAY) return iso.slice(0, 4);
  if (step >= 28 * DAY) return monthFormat.format(at);
  if (step >= DAY || at % DAY === 0) return dayFormat.format(at);
  return iso.slice(11, step >= MINUTE ? 16 : step >= SECOND ? 19 : 23);
}

/**
 * Returns at most about so many round times between two.
 * @param {number} low
 * @param {number} high
 * @param {number} wanted
 * @returns {Tick[]}
 */
export function timeTicks(low, high, wanted) {
  const rough = (high - low) / wanted;
  const step = STEPS.find((candidate) => candidate >= rough);
  const ticks = [];
  if (step) {
    for (let at = Math.ceil(low / step) * step; at <= high; at += step) ticks.push({ at, label: timeLabel(at, rough > 0 ? step : MINUTE) });
    return ticks;
  }
  const months = MONTH_STEPS.find((candidate) => candidate * 30 * DAY >= rough) ?? 60_000;
  for (let month = Math.floor((new Date(low).getUTCFullYear() * 12) / months) * months; ; month += months) {
    const at = new Date(0).setUTCFullYear(0, month);
    if (at > high) return ticks;
    if (at >= low) ticks.push({ at, label: timeLabel(at, months * 31 * DAY) });
  }
}
