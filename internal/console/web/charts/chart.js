import { clamp, fill, h, onResize, styled, svg } from "../ui/dom.js";
import { figure } from "../ui/format.js";
import { empty, meter } from "../ui/parts.js";
import { Plot } from "./plot.js";
import { dataOf } from "./series.js";

/** @import { Result } from "../api/result.js" */
/** @import { Data } from "./series.js" */

/** Up to this many named bars lie on their sides, where their names have room. */
const MOST_RANKED = 30;

/** A line or bar chart, with its legend and the values under the pointer or the keyboard's cursor. */
export class Chart {
  #legend = h("div", { class: "legend" });
  #picture = svg("svg", { "aria-hidden": "true" });
  #cursor = svg("g");
  #tip = h("div", { class: "tip", role: "status" });
  /** @type {HTMLDivElement} */
  #canvas = h(
    "div",
    {
      class: "canvas",
      tabindex: 0,
      role: "application",
      "aria-label": "Chart. The arrow keys read its values.",
      onpointermove: (/** @type {PointerEvent} */ event) => this.#point(event.clientX - this.#canvas.getBoundingClientRect().left),
      onpointerleave: () => this.#point(),
      onblur: () => this.#point(),
      onkeydown: (/** @type {KeyboardEvent} */ event) => this.#press(event),
    },
    this.#picture,
    this.#tip,
  );
  #note = h("p", { class: "note" });
  #instead = h("div", { class: "instead" });
  element = h("div", { class: "chart" }, this.#legend, this.#canvas, this.#instead, this.#note);

  #kind;
  /** @type {Set<string>} The names of series that were switched off. */ #hidden = new Set();
  /** @type {Data | undefined} */ #data;
  /** @type {Plot | undefined} */ #plot;
  /** @type {number | undefined} */ #pointerX;
  #place = -1;
  #legendNames = "";

  /** @param {"line" | "bar"} kind */
  constructor(kind) {
    this.#kind = kind;
    onResize(this.#canvas, () => this.#draw());
  }

  /** @param {Result} result */
  show(result) {
    const data = dataOf(result);
    const instead = this.#substitute(result, data);
    this.#data = instead ? undefined : data;
    this.#canvas.hidden = Boolean(instead);
    this.#instead.hidden = !instead;
    fill(this.#instead, instead);
    fill(this.#note, data.omissions.join(" "));
    this.#showLegend(data.series.length > 1 ? data.series.map(({ name }) => name) : []);
    this.#draw();
  }

  /**
   * @param {Result} result
   * @param {Data} data
   */
  #substitute(result, { scale, places, series }) {
    if (result.length === 0) return empty("No rows");
    if (series.length === 0) return empty("Nothing to draw", "The first column is x, and each other column of numbers is a series.");
    const values = places.map((place) => series[0].values.get(place) ?? NaN);
    if (this.#kind !== "bar" || scale !== "category" || series.length > 1 || places.length > MOST_RANKED || values.some((value) => value < 0)) return;
    const most = Math.max(...values.map((value) => value || 0));
    const bars = places.flatMap(({ label }, i) => [h("span", { title: label }, label), meter(values[i] / most), h("span", { class: "number" }, valueText(values[i]))]);
    return h("div", { class: "ranking" }, ...bars);
  }

  /** @param {string[]} names */
  #showLegend(names) {
    if (JSON.stringify(names) === this.#legendNames) return; // a button may have the focus
    this.#legendNames = JSON.stringify(names);
    this.#hidden = new Set(names.filter((name) => this.#hidden.has(name)));
    const entries = names.map((name, i) => {
      const onclick = () => {
        if (!this.#hidden.delete(name)) this.#hidden.add(name);
        entry.ariaPressed = String(!this.#hidden.has(name));
        this.#draw();
      };
      const entry = h("button", { type: "button", "aria-pressed": String(!this.#hidden.has(name)), onclick }, swatch(`series-${i}`), name);
      return entry;
    });
    fill(this.#legend, ...entries);
  }

  #draw() {
    const { clientWidth, clientHeight } = this.#canvas;
    if (!this.#data || clientWidth === 0) return;
    const series = this.#data.series.map((one, i) => ({ ...one, colour: `series-${i}` })).filter(({ name }) => !this.#hidden.has(name));
    this.#plot = new Plot(this.#kind, this.#data, series, clientWidth, clientHeight);
    fill(this.#picture, ...this.#plot.draw(), this.#cursor);
    if (this.#pointerX === undefined) this.#read(this.#place);
    else this.#point(this.#pointerX);
  }

  /** @param {number} [x] */
  #point(x) {
    const plot = this.#plot;
    this.#pointerX = x;
    if (x === undefined || !plot) return this.#read(-1);
    const distance = (/** @type {number} */ i) => Math.abs(plot.x(plot.places[i].at) - x);
    this.#read(plot.places.reduce((nearest, _, i) => (distance(i) < distance(nearest) ? i : nearest), 0));
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const last = (this.#plot?.places.length ?? 0) - 1;
    const target = { ArrowLeft: this.#place < 0 ? last : this.#place - 1, ArrowRight: this.#place + 1, Home: 0, End: last }[event.key];
    if (target === undefined || event.altKey) return;
    event.preventDefault();
    this.#pointerX = undefined;
    this.#read(clamp(target, 0, last));
  }

  /** @param {number} index of a place, or -1 for none */
  #read(index) {
    const plot = this.#plot;
    const place = plot?.places[(this.#place = index)];
    this.#tip.hidden = !place;
    if (!plot || !place) return fill(this.#cursor);
    fill(this.#cursor, ...plot.cursor(place));
    const lines = plot.series.filter(({ values }) => values.has(place)).map(({ name, colour, values }) =>
      h("div", {}, swatch(colour), h("span", {}, name), h("b", {}, valueText(Number(values.get(place))))),
    );
    fill(this.#tip, h("strong", {}, place.label), ...lines);
    const [x, width] = [plot.x(place.at), this.#tip.offsetWidth];
    styled(this.#tip, { left: `${Math.max(0, x + width + 12 < plot.right ? x + 12 : x - width - 12)}px` });
  }
}

/** @param {string} colour */
const swatch = (colour) => h("i", { class: `swatch ${colour}` });

/** @param {number} value */
const valueText = (value) => figure(Number.isNaN(value) ? null : value);
