// Buttons and forms. They show their own failures, and ignore a second press while one is at work.
/** @import { Child, Props } from "../lib/dom.js" */
import { fill, h } from "../lib/dom.js";
import { message } from "../lib/format.js";
import { toast } from "./dialogs.js";
import { notice } from "./layout.js";

/** @param {string} label @param {() => unknown} run @param {Props} props */
export function action(label, run, props = {}) {
  const onclick = () => busy(button, run).catch((error) => toast(message(error), "bad"));
  /** @type {HTMLButtonElement} */
  const button = h("button", { type: "button", "data-key": label, onclick, ...props }, label);
  return button;
}

/**
 * @param {(values: Record<string, string>) => unknown} run gets the fields by name, trimmed
 * @param {Child[]} children
 */
export function form(run, ...children) {
  const failure = h("div", { class: "failure" });
  const element = h("form", { onsubmit }, children, failure);

  /** @param {SubmitEvent} event */
  function onsubmit(event) {
    event.preventDefault();
    fill(failure);
    const values = [...new FormData(element)].map(([name, value]) => [name, String(value).trim()]);
    busy(element, () => run(Object.fromEntries(values))).catch((error) =>
      fill(failure, notice(message(error))),
    );
  }
  return element;
}

/** @param {string} label @param {"primary" | "secondary"} weight */
export function submit(label, weight = "primary") {
  return h("button", { class: weight }, label);
}

/** Names and JSON must not be corrected or capitalised by a phone's keyboard. */
const VERBATIM = {
  autocomplete: "off",
  autocapitalize: "off",
  autocorrect: "off",
  spellcheck: "false",
};

/** @param {string} label @param {string} name @param {Props} props */
export function input(label, name, props = {}) {
  return field(label, h("input", { name, ...VERBATIM, "data-key": name, ...props }));
}

/** @param {string} label @param {string} name @param {string} value */
export function textarea(label, name, value) {
  const props = { name, "aria-label": label, rows: 2, required: true, ...VERBATIM };
  return field(label, h("textarea", props, value));
}

/** @param {string} label @param {string} name @param {Record<string, string>} options labels by value @param {Props} props */
export function select(label, name, options, props = {}) {
  const items = Object.entries(options).map(([value, text]) => h("option", { value }, text));
  return field(label, h("select", { name, "aria-label": label, ...props }, items));
}

/** @param {Child[]} children */
export function row(...children) {
  return h("div", { class: "row" }, children);
}

/** @param {string} label @param {HTMLElement} control */
function field(label, control) {
  return h("label", { class: "field" }, h("span", {}, label), control);
}

/** Uses aria-busy because `disabled` would drop the keyboard's focus. @param {HTMLElement} element @param {() => unknown} run */
async function busy(element, run) {
  if (element.ariaBusy) return;
  element.ariaBusy = "true";
  try {
    await run();
  } finally {
    element.ariaBusy = null;
  }
}
