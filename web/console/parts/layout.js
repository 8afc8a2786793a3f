// The pieces that pages are laid out with.
/** @import { Child } from "../lib/dom.js" */
import { h } from "../lib/dom.js";

/** @typedef {"good" | "warn" | "bad" | "info" | "accent" | "plain"} Tone */

export function brand() {
  return h(
    "a",
    { class: "brand", href: "#/" },
    h("img", { src: "/console/icon.svg", alt: "" }),
    "Thump",
  );
}

/** @param {string} title @param {Child} lead @param {Child[]} body */
export function page(title, lead, ...body) {
  const heading = h("h1", { tabindex: -1, "data-key": "heading" }, title);
  return h(
    "div",
    { class: "page" },
    h("header", {}, heading, h("p", { class: "lead" }, lead)),
    body,
  );
}

/** @param {string} title @param {Child} aside @param {Child[]} body */
export function card(title, aside, ...body) {
  const header = h("header", {}, h("h2", {}, title), aside);
  return h("section", { class: "card", "aria-label": title }, header, body);
}

/** @param {string} text @param {Tone} tone */
export function badge(text, tone) {
  return h("span", { class: `badge ${tone}` }, text);
}

/** @param {string} title @param {Child[]} advice */
export function empty(title, ...advice) {
  return h("div", { class: "empty" }, h("strong", {}, title), h("p", {}, advice));
}

/** @param {Child[]} text */
export function notice(...text) {
  return h("p", { class: "notice", role: "alert" }, text);
}

/** On a phone each row folds into a block, labelled by `data-label`. @param {string[]} columns @param {Child[][]} rows */
export function table(columns, rows) {
  /** @param {Child} cell @param {number} i */
  const td = (cell, i) => h("td", { "data-label": columns[i] }, cell);
  const head = h(
    "tr",
    {},
    columns.map((name) => h("th", { scope: "col" }, name)),
  );
  const body = rows.map((cells) => h("tr", {}, cells.map(td)));
  return h("table", {}, h("thead", {}, head), h("tbody", {}, body));
}

/** Leaves out a fact with no value. @param {Record<string, Child>} values */
export function facts(values) {
  const known = Object.entries(values).filter(([, value]) => value);
  const rows = known.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]);
  return h("dl", { class: "facts" }, rows);
}
