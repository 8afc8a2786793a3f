/** @import { Child } from "../lib/dom.js" */
/** @import { Tone } from "./layout.js" */
/** @import { Push, State } from "../../thump.js" */
import { h } from "../lib/dom.js";
import { clock } from "../lib/format.js";
import { payload } from "./code.js";
import { badge } from "./layout.js";

/** @typedef {{ kind: string, tone: Tone, title: Child, note?: string, body?: Child }} Entry */

export const FEED_LENGTH = 100;

/** The latest things that happened, newest first. */
export class Feed {
  #list = h("ol", { reversed: true });

  /** @param {string} label @param {Child} placeholder shown while there is nothing */
  constructor(label, placeholder) {
    // The list scrolls, so the keyboard must be able to reach it.
    const props = { class: "feed", role: "log", "aria-label": label, tabindex: 0 };
    this.element = h("div", props, this.#list, placeholder);
  }

  /** @param {Entry} entry */
  add({ kind, tone, title, note = clock(Date.now()), body }) {
    const line = [badge(kind, tone), h("span", { class: "title" }, title), h("small", {}, note)];
    this.#list.prepend(h("li", {}, h("div", { class: "line" }, line), body));
    this.#list.children[FEED_LENGTH]?.remove();
  }

  clear() {
    this.#list.replaceChildren();
  }
}

/** @param {Push} push @returns {Entry} */
export function pushEntry({ channel, event, data }) {
  const title = [h("b", {}, channel), event && ` · ${event}`];
  return { kind: "push", tone: "accent", title, body: payload(data) };
}

/** @type {Record<State, [string, Tone]>} */
const STATES = {
  connecting: ["connecting", "warn"],
  open: ["connected", "good"],
  waiting: ["reconnecting", "warn"],
  closed: ["not connected", "plain"],
};

/** @param {State} state */
export function stateBadge(state) {
  return badge(...STATES[state]);
}
