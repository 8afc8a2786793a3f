// Both ends of Thump on one page: a browser that listens, and a backend that sends.
import { curl, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { command } from "../parts/code.js";
import { action } from "../parts/controls.js";
import { Feed } from "../parts/feed.js";
import { card, empty, page } from "../parts/layout.js";
import { backend } from "./playground/backend.js";
import { browser } from "./playground/browser.js";
import { Inbox } from "./playground/inbox.js";

/** @typedef {(title: string, call: import("../lib/api.js").Call) => Promise<any>} Perform */

/**
 * @param {import("../lib/monitor.js").Monitor} monitor
 * @param {AbortSignal} signal
 */
export function playground(monitor, signal) {
  const feed = new Feed(
    "Activity",
    empty(
      "Nothing has happened yet",
      "Connect, then publish. Each request shows here as a curl line, and each frame as it arrives.",
    ),
  );
  const inbox = new Inbox(monitor);

  /** Logs the call before making it, since its push may arrive ahead of its answer. @type {Perform} */
  function perform(title, call) {
    feed.add({ kind: "request", tone: "plain", title, body: command(curl(call)) });
    return send(call);
  }

  const clear = action("Clear", () => feed.clear(), { class: "quiet" });
  const controls = [browser({ feed, inbox, perform, signal }), backend(perform)];
  const results = [inbox.element, card("Activity", clear, feed.element)];
  return page(
    "Playground",
    "Be a browser and a backend at once. What you send here is real.",
    h(
      "div",
      { class: "columns playground" },
      h("div", { class: "stack" }, controls),
      h("div", { class: "stack" }, results),
    ),
  );
}
