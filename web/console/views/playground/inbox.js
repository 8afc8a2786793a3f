/** @import { Task } from "../../../thump.js" */
import { h } from "../../lib/dom.js";
import { count } from "../../lib/format.js";
import { action, row } from "../../parts/controls.js";
import { card } from "../../parts/layout.js";
import { taskLink } from "../../parts/task.js";

/** Tasks that have arrived and wait for the user's answer. Nothing is acknowledged unasked: the user may be a real one. */
export class Inbox {
  /** @type {Map<string, { item: HTMLElement, attempt: HTMLElement }>} */
  #waiting = new Map();
  #list = h("ul", { class: "items" });
  #hint = h("small");
  #monitor;

  /** @param {import("../../lib/monitor.js").Monitor} monitor */
  constructor(monitor) {
    this.#monitor = monitor;
    this.element = card("Tasks to answer", this.#hint, this.#list);
    this.element.classList.add("inbox");
  }

  /** Settles as the user answers. @param {Task} task @returns {Promise<void>} */
  handle(task) {
    const interval = this.#monitor.status?.retry_interval;
    this.#hint.textContent = interval ? `sent again every ${count(interval, "second")}` : "";
    return new Promise((resolve, reject) => {
      const attempt = h("small", {}, `attempt ${task.attempt}`);
      const buttons = row(
        action("Acknowledge", () => resolve(undefined), { class: "primary" }),
        action("Refuse", () => reject(new Error("refused in the playground"))),
      );
      const item = h(
        "li",
        { class: "row apart" },
        h("span", {}, taskLink(task.id), " ", attempt),
        buttons,
      );
      this.#waiting.set(key(task), { item, attempt });
      this.#list.append(item);
    }).finally(() => this.drop(task));
  }

  /** Notes a further attempt, for which the client does not run the handler. @param {Task} task */
  saw(task) {
    this.#waiting.get(key(task))?.attempt.replaceChildren(`attempt ${task.attempt}`);
  }

  /** @param {{ id: string, revision: number }} task */
  drop(task) {
    this.#waiting.get(key(task))?.item.remove();
    this.#waiting.delete(key(task));
  }

  clear() {
    this.#waiting.clear();
    this.#list.replaceChildren();
  }
}

/** @param {{ id: string, revision: number }} task */
function key({ id, revision }) {
  return `${revision}:${id}`;
}
