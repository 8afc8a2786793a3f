import { fill, h, svg } from "../lib/dom.js";
import { clock, number } from "../lib/format.js";

/** @typedef {{ at: number, value: number }} Point */

const WIDTH = 300;
const HEIGHT = 80;
const SHORTEST_SPAN = 30_000;
/** Points further apart than this are not joined: nothing is known of the time between. */
const GAP = 15_000;

/** A figure with its recent past. Pointing at the past reads it out. */
export class Chart {
  #value = h("strong");
  #caption = h("small");
  #plot = svg("svg", {
    viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
    preserveAspectRatio: "none",
    "aria-hidden": "true",
  });
  /** @type {Point[]} */
  #points = [];
  #current = false;
  /** @type {number | undefined} where the pointer is, from 0 to WIDTH */
  #pointer;

  /** @param {string} title @param {string} unit @param {import("./layout.js").Tone} tone */
  constructor(title, unit, tone) {
    this.element = h(
      "figure",
      { class: `card chart ${tone}`, "aria-label": title },
      h("figcaption", {}, title),
      h("p", {}, this.#value, unit),
      this.#caption,
      this.#plot,
    );
    this.#plot.addEventListener("pointermove", ({ clientX }) => {
      const box = this.#plot.getBoundingClientRect();
      this.#pointer = ((clientX - box.left) / box.width) * WIDTH;
      this.#draw();
    });
    this.#plot.addEventListener("pointerleave", () => {
      this.#pointer = undefined;
      this.#draw();
    });
  }

  /** @param {Point[]} points oldest first @param {boolean} current whether the last is still true */
  show(points, current) {
    this.#points = points;
    this.#current = current;
    this.#draw();
  }

  #draw() {
    const points = this.#points;
    const now = Date.now();
    const span = Math.max(SHORTEST_SPAN, now - (points[0]?.at ?? now));
    const peak = Math.max(0, ...points.map((point) => point.value));
    /** @param {Point} point */
    const x = ({ at }) => WIDTH * (1 - (now - at) / span);
    /** @param {Point} point */
    const y = ({ value }) => (HEIGHT - 4) * (1 - value / (peak * 1.1 || 1));

    const pointer = this.#pointer;
    const pointed = pointer === undefined ? undefined : points.find((point) => x(point) >= pointer);
    const shown = pointed ?? (this.#current ? points.at(-1) : undefined);
    this.#value.textContent = shown ? number(shown.value) : "–";
    this.#caption.textContent = pointed ? `at ${clock(pointed.at)}` : `peak ${number(peak)}`;

    const shapes = runs(points).map((run) => {
      const line = `M${run.map((point) => `${x(point)},${y(point)}`).join("L")}h0`;
      const area = `${line}V${HEIGHT}H${x(run[0])}Z`;
      return [svg("path", { class: "area", d: area }), svg("path", { class: "stroke", d: line })];
    });
    const marker = pointed && svg("path", { class: "marker", d: `M${x(pointed)},0V${HEIGHT}` });
    fill(this.#plot, shapes, marker);
  }
}

/** Splits points at their gaps. @param {Point[]} points */
function runs(points) {
  /** @type {Point[][]} */
  const result = [];
  points.forEach((point, i) => {
    if (i === 0 || point.at - points[i - 1].at > GAP) result.push([]);
    result.at(-1)?.push(point);
  });
  return result;
}
