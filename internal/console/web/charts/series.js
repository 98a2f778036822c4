// Reads a result as a chart: the first column is x, and each other column of numbers is a series.
// Three columns of x, text and a number give a series for each text.

import { isNumeric, isTemporal } from "../api/result.js";
import { count } from "../ui/format.js";

/** @import { Result, Value } from "../api/result.js" */
/** @typedef {{label: string, at: number}} Place */
/** @typedef {{name: string, values: Map<Place, number>}} Series NaN stands for NULL, and for what is not finite */
/** @typedef {{scale: "time" | "number" | "category", places: Place[], series: Series[], omissions: string[]}} Data */

const MOST_SERIES = 12;
const MOST_ROWS = 50_000;

/**
 * @param {Value} text
 * @returns {[instant: number, offset: number]} in milliseconds
 */
function timeOf(text) {
  const [, day, clock = "00:00:00", sign = "+", hours = 0, minutes = 0] = /^(\d{4}-\d\d-\d\d)(?:[ T]([\d:.]+)(?:([+-])(\d\d)(?::(\d\d))?[:\d]*|Z)?)?$/.exec(text ?? "") ?? [];
  const offset = Number(`${sign}1`) * (Number(hours) * 60 + Number(minutes)) * 60_000;
  return [day ? Date.parse(`${day}T${clock}Z`) - offset : NaN, offset];
}

/** @param {Value} text */
const numberOf = (text) => (text !== null && Number.isFinite(Number(text)) ? Number(text) : NaN);

/**
 * @param {Result} result
 * @returns {Data}
 */
export function dataOf(result) {
  const { columns } = result;
  const rows = result.rows(MOST_ROWS);
  const scale = isTemporal(columns[0]) ? "time" : isNumeric(columns[0]) ? "number" : "category";
  const isLong = columns.length === 3 && !isNumeric(columns[1]) && isNumeric(columns[2]);
  const measures = [...columns.keys()].filter((i) => i > 0 && isNumeric(columns[i]));
  const offset = timeOf(rows.at(-1)?.[0] ?? null)[1] || 0; // so that the axis reads as the values do

  /** @type {Map<Value, Place>} */ const places = new Map();
  /** @type {Map<Value | number, Series>} */ const series = new Map();
  let [unplaced, repeated] = [0, 0];
  for (const row of rows) {
    const [x] = row;
    const place = places.get(x) ?? { label: x ?? "NULL", at: scale === "time" ? timeOf(x)[0] + offset : scale === "number" ? numberOf(x) : places.size };
    if (Number.isNaN(place.at)) {
      unplaced++;
      continue;
    }
    places.set(x, place);
    for (const i of measures) {
      const key = isLong ? row[1] : i;
      const one = series.get(key) ?? { name: isLong ? (row[1] ?? "NULL") : columns[i].name, values: new Map() };
      if (one.values.has(place) && i === measures[0]) repeated++;
      series.set(key, one);
      one.values.set(place, numberOf(row[i]));
    }
  }
  const kept = largest([...series.values()]);
  if (isLong) kept.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true })); // so that colours stay as rows come and go
  const omissions = [
    result.length > MOST_ROWS && `Only the first ${count(MOST_ROWS)} rows are drawn.`,
    series.size > MOST_SERIES && `Only the ${MOST_SERIES} largest of ${count(series.size)} series are drawn.`,
    unplaced > 0 && `Rows without a place on the axis: ${count(unplaced)}.`,
    repeated > 0 && `Where rows share a value of ${columns[0].name}, only the last is drawn.`,
  ];
  return { scale, places: [...places.values()].sort((a, b) => a.at - b.at), series: kept, omissions: omissions.filter((text) => text !== false) };
}

/** @param {Series[]} all */
function largest(all) {
  const weighed = all.map((one) => ({ one, weight: [...one.values.values()].reduce((sum, value) => sum + (Math.abs(value) || 0), 0) }));
  const kept = new Set(weighed.sort((a, b) => b.weight - a.weight).slice(0, MOST_SERIES).map(({ one }) => one));
  return all.filter((one) => kept.has(one));
}
