import { h } from "../lib/dom.js";
import { action } from "./controls.js";

/** The place in a list whose answers carry `next`. */
export class Pager {
  /** @type {string[]} the `after` of each page up to this one */
  #trail = [];

  get after() {
    return this.#trail.at(-1);
  }

  /** @param {string | undefined} next @param {() => Promise<void>} refresh */
  buttons(next, refresh) {
    const here = this.#trail;
    /** @param {string[]} trail */
    const turnTo = (trail) => () => {
      this.#trail = trail;
      return refresh();
    };
    const back = here.length > 0 && action("Previous", turnTo(here.slice(0, -1)));
    const on = next && action("Next", turnTo([...here, next]));
    return (back || on) && h("footer", { class: "row end" }, back, on);
  }
}
