import { get, query } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { message } from "../lib/format.js";
import { poll } from "../lib/poll.js";
import { FEED_LENGTH, Feed, pushEntry } from "./feed.js";
import { card, empty, notice } from "./layout.js";

/** Bounds one look at a channel that grows faster than it can be read. */
const PAGES_AT_ONCE = 10;

/**
 * Follows the history of a channel or a user.
 * @param {string} route its path in the API
 * @param {AbortSignal} signal
 */
export function history(route, signal) {
  const feed = new Feed(
    "History",
    empty(
      "No pushes in history",
      "They are kept for a limited time, and volatile ones not at all.",
    ),
  );
  const failure = h("div", { class: "failure" });
  /** @type {string | undefined} */
  let since;

  /** @returns {Promise<boolean>} whether more follow */
  async function readPage() {
    const { pushes, cursor, next, reset } = await get(route + query({ since, limit: "1000" }));
    if (reset) feed.clear();
    for (const push of pushes.slice(-FEED_LENGTH)) feed.add({ ...pushEntry(push), note: push.id });
    since = next ?? cursor;
    return Boolean(next);
  }

  poll(async () => {
    try {
      for (let page = 0; page < PAGES_AT_ONCE; page++) if (!(await readPage())) break;
      fill(failure);
    } catch (error) {
      fill(failure, notice(message(error)));
    }
  }, signal);

  return card("History", h("small", {}, `the latest ${FEED_LENGTH}`), failure, feed.element);
}
