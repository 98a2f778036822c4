// Draws the axes and marks of a chart.

import { svg } from "../ui/dom.js";
import { numberTicks, timeLabel, timeTicks } from "./ticks.js";

/** @import { Data, Place, Series } from "./series.js" */
/** @import { Tick } from "./ticks.js" */
/** @typedef {Series & {colour: string}} Drawn */

const CHARACTER_WIDTH = 6.6;
const [TOP, RIGHT, BOTTOM] = [8, 8, 24];
const MOST_DOTTED = 24;
// Names that do not fit side by side are slanted. Each then needs this much of the axis, and is cut to this many characters.
const [SLANTED_ROOM, SLANTED_CHARACTERS] = [22, 18];

export class Plot {
  /**
   * @param {"line" | "bar"} kind
   * @param {Data} data
   * @param {Drawn[]} series
   * @param {number} width
   * @param {number} height
   */
  constructor(kind, { scale, places }, series, width, height) {
    let [low, high, whole] = [0, 0, true];
    for (const { values } of series) {
      for (const value of values.values()) {
        if (!Number.isNaN(value)) [low, high, whole] = [Math.min(low, value), Math.max(high, value), whole && Number.isInteger(value)];
      }
    }
    this.levels = numberTicks(low, high, Math.max(2, height / 44), { whole });
    this.left = Math.max(...this.levels.map(({ label }) => label.length)) * CHARACTER_WIDTH + 12;
    this.right = width - RIGHT;
    const longest = scale === "category" ? places.reduce((most, { label }) => Math.max(most, label.length), 0) : 0;
    this.isSlanted = longest > 0 && places.length * (longest + 1) * CHARACTER_WIDTH > this.right - this.left;
    const slantedWidth = this.isSlanted ? Math.min(longest, SLANTED_CHARACTERS) * CHARACTER_WIDTH : 0;
    this.left = Math.max(this.left, slantedWidth * 0.85 - (this.right - this.left) / places.length / 2);
    this.bottom = height - BOTTOM - slantedWidth * 0.45;
    this.kind = kind;
    this.scale = scale;
    this.places = places;
    this.series = series;
    /** The least distance between two places. A bar has that much room, so a gap in time shows as one. */
    this.step = places.reduce((least, { at }, i) => (i > 0 && at > places[i - 1].at ? Math.min(least, at - places[i - 1].at) : least), Infinity);
    const margin = places.length === 1 || this.step === Infinity ? 0.5 : kind === "bar" || scale === "category" ? this.step / 2 : 0;
    this.from = places[0].at - margin;
    this.to = places[places.length - 1].at + margin;
  }

  /** @param {number} at */
  x(at) {
    return this.left + ((at - this.from) / (this.to - this.from) || 0) * (this.right - this.left);
  }

  /** @param {number} value */
  y(value) {
    const [low, high] = [this.levels[0].at, this.levels[this.levels.length - 1].at];
    return this.bottom - ((value - low) / (high - low)) * (this.bottom - TOP);
  }

  draw() {
    const levels = this.levels.flatMap(({ at, label }) => [
      svg("line", { class: at === 0 ? "zero" : "level", x1: this.left, x2: this.right, y1: this.y(at), y2: this.y(at) }),
      svg("text", { x: this.left - 8, y: this.y(at) + 4, "text-anchor": "end" }, label),
    ]);
    const labels = this.#ticks().map(({ at, label }) => {
      if (this.isSlanted) return svg("text", { transform: `translate(${this.x(at) + 4} ${this.bottom + 14}) rotate(-30)`, "text-anchor": "end" }, label);
      const x = Math.min(this.x(at), this.right + RIGHT - (label.length * CHARACTER_WIDTH) / 2);
      return svg("text", { x, y: this.bottom + 18, "text-anchor": "middle" }, label);
    });
    const marks = this.series.map((one, i) => svg("g", { class: one.colour }, ...(this.kind === "bar" ? [this.#bars(one, i)] : this.#line(one))));
    return [...levels, ...labels, ...marks];
  }

  /**
   * Marks the values at one place.
   * @param {Place} place
   */
  cursor(place) {
    const x = this.x(place.at);
    const dots = this.kind === "bar" ? [] : this.series.filter(({ values }) => Number.isFinite(values.get(place)));
    return [
      svg("line", { class: "cursor", x1: x, x2: x, y1: TOP, y2: this.bottom }),
      ...dots.map(({ colour, values }) => svg("circle", { class: `dot ${colour}`, cx: x, cy: this.y(Number(values.get(place))), r: 4 })),
    ];
  }

  /** @returns {Tick[]} */
  #ticks() {
    const { places, scale, step } = this;
    const room = this.right - this.left;
    const wanted = Math.max(2, room / 72);
    if (scale === "category") {
      if (!this.isSlanted) return places;
      const every = Math.ceil((places.length * SLANTED_ROOM) / room);
      return places.filter((_, i) => i % every === 0).map(({ at, label }) => ({ at, label: withoutMiddle(label) }));
    }
    if (places.length === 1) return places;
    if (scale === "time") {
      const isEven = this.to - this.from <= step * wanted;
      return isEven ? places.map(({ at }) => ({ at, label: timeLabel(at, step) })) : timeTicks(this.from, this.to, wanted);
    }
    const ticks = numberTicks(this.from, this.to, wanted, { whole: places.every(({ at }) => Number.isInteger(at)), compact: this.to >= 10_000 });
    return ticks.filter(({ at }) => at >= this.from && at <= this.to);
  }

  /**
   * A line passes over a place that has no row, and breaks at a NULL.
   * @param {Drawn} series
   */
  #line({ values }) {
    /** @type {[x: number, y: number][][]} */
    const stretches = [[]];
    for (const place of this.places) {
      const value = values.get(place);
      if (Number.isNaN(value)) stretches.push([]);
      else if (value !== undefined) stretches[stretches.length - 1].push([this.x(place.at), this.y(value)]);
    }
    const drawn = stretches.filter((points) => points.length > 0).map(thin);
    const trace = (/** @type {number[][]} */ points) => `M${points.map(([x, y]) => `${x.toFixed(1)} ${y.toFixed(1)}`).join("L")}`;
    const area = drawn.map((points) => `${trace(points)}V${this.y(0)}H${points[0][0]}Z`);
    const dots = drawn.filter((points) => points.length === 1 || values.size <= MOST_DOTTED).flat();
    return [
      this.series.length === 1 && svg("path", { class: "area", d: area.join("") }),
      svg("path", { class: "line", d: drawn.map(trace).join("") }),
      svg("path", { class: "points", d: dots.map((point) => `${trace([point])}h0`).join("") }),
    ];
  }

  /**
   * @param {Drawn} series
   * @param {number} index
   */
  #bars({ values }, index) {
    const room = (this.right - this.left) * Math.min(1, this.step / (this.to - this.from));
    const width = Math.min(56, (room * 0.8) / this.series.length);
    const bars = [...values].filter(([, value]) => !Number.isNaN(value)).map(([{ at }, value]) => {
      const x = this.x(at) + (index - this.series.length / 2) * width;
      return `M${x.toFixed(1)} ${this.y(0)}V${this.y(value).toFixed(1)}h${Math.max(1, width > 6 ? width - 1 : width).toFixed(1)}V${this.y(0)}Z`;
    });
    return svg("path", { class: "bars", d: bars.join("") });
  }
}

/**
 * Long names often differ only at their ends.
 * @param {string} name
 */
const withoutMiddle = (name) => (name.length > SLANTED_CHARACTERS ? `${name.slice(0, SLANTED_CHARACTERS / 2 - 1)}…${name.slice(-SLANTED_CHARACTERS / 2)}` : name);

/**
 * Keeps the first, highest, lowest and last point of each pixel's column, which look the same as all of them.
 * @param {[x: number, y: number][]} points
 */
function thin(points) {
  return [...Map.groupBy(points, ([x]) => Math.floor(x)).values()].flatMap((column) => {
    if (column.length <= 4) return column;
    const byHeight = column.toSorted((a, b) => a[1] - b[1]);
    return [column[0], byHeight[0], byHeight[column.length - 1], column[column.length - 1]];
  });
}
