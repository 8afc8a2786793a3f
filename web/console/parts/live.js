/** @import { Child } from "../lib/dom.js" */
import { fill, h } from "../lib/dom.js";
import { message } from "../lib/format.js";
import { poll } from "../lib/poll.js";
import { notice } from "./layout.js";

/**
 * A part of the page that keeps itself up to date. It is redrawn only when the
 * answer changes, so text stays selected; a failure shows above the last good answer.
 * @template Answer
 * @param {() => Promise<Answer>} load
 * @param {(answer: Answer) => Child} draw
 * @param {AbortSignal} signal
 */
export function live(load, draw, signal) {
  const failure = h("div", { class: "failure" });
  const content = h("div", {}, h("p", { class: "loading" }, "Loading…"));
  let drawn = "";

  const refresh = poll(async () => {
    try {
      const answer = await load();
      const text = JSON.stringify(answer);
      fill(failure);
      if (text !== drawn) fill(content, draw(answer));
      drawn = text;
    } catch (error) {
      if (failure.textContent !== message(error)) fill(failure, notice(message(error)));
      if (!drawn) fill(content);
    }
  }, signal);

  return { element: h("div", {}, failure, content), refresh };
}
