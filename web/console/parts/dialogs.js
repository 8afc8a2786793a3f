// What floats above the page.
/** @import { Child } from "../lib/dom.js" */
import { h } from "../lib/dom.js";

const TOAST_TIME = { good: 3000, bad: 8000 };

/** @param {string} text @param {"good" | "bad"} tone */
export function toast(text, tone = "good") {
  document.querySelector(".toast")?.remove();
  const role = tone === "bad" ? "alert" : "status";
  const element = h("p", { class: `toast ${tone}`, role, popover: "manual" }, text);
  // Whatever is outside a modal dialog is hidden from screen readers.
  (document.querySelector("dialog") ?? document.body).append(element);
  element.showPopover();
  setTimeout(() => element.remove(), TOAST_TIME[tone]);
}

/**
 * Opens a modal dialog that Escape, a click outside or a change of page closes.
 * @param {"sheet" | "question"} kind
 * @param {string} title
 * @param {Child[]} body
 */
export function modal(kind, title, ...body) {
  const dialog = h("dialog", { class: kind, "aria-label": title, closedby: "any" }, body);
  const close = () => dialog.close();
  addEventListener("hashchange", close);
  dialog.addEventListener("close", () => {
    removeEventListener("hashchange", close);
    dialog.remove();
  });
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * Asks before something that cannot be undone.
 * @param {string} question
 * @param {Child} consequence
 * @param {string} verb the label of the button that goes ahead
 * @returns {Promise<boolean>}
 */
export function confirmed(question, consequence, verb) {
  const buttons = h(
    "div",
    { class: "row end" },
    h("button", { type: "button", autofocus: true, onclick: () => dialog.close() }, "Go back"),
    h("button", { type: "button", class: "danger", onclick: () => dialog.close("yes") }, verb),
  );
  const dialog = modal("question", question, h("h2", {}, question), consequence, buttons);
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"));
  });
}
