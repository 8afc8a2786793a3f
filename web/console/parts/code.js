import { h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { action } from "./controls.js";
import { toast } from "./dialogs.js";

/** A payload may be 256 KiB, and a feed holds many. */
const PREVIEW = 600;

/** JSON as text, cut short until asked for. @param {unknown} value @param {number} indent */
export function payload(value, indent = 0) {
  const text = JSON.stringify(value, null, indent);
  const block = h("pre", { class: "payload" }, text.slice(0, PREVIEW));
  if (text.length > PREVIEW) {
    const props = { class: "link", type: "button", onclick: () => block.replaceChildren(text) };
    block.append("… ", h("button", props, `Show all ${number(text.length)} characters`));
  }
  return block;
}

/** A shell line with a button that copies it. @param {string} line */
export function command(line) {
  const code = h("code", {}, line);
  const copy = action("Copy", async () => {
    // Pages on plain HTTP have no clipboard, except on localhost.
    if (navigator.clipboard) await navigator.clipboard.writeText(line);
    else getSelection()?.selectAllChildren(code);
    toast(navigator.clipboard ? "Copied" : "Selected: copy it with the keyboard");
  });
  return h("div", { class: "command" }, code, copy);
}
