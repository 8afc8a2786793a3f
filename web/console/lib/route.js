// Addresses within the console, such as #/tasks?state=dead. They live in the
// fragment, so the node serves one page and its logs hold no names.
import { query } from "./api.js";

/**
 * What a page is given. Its signal aborts when the user leaves it.
 * @typedef {{ params: URLSearchParams, signal: AbortSignal, monitor: import("./monitor.js").Monitor }} Visit
 */

/** @param {string} page @param {Parameters<typeof query>[0]} params */
export function href(page, params = {}) {
  return `#/${page}${query(params)}`;
}

/** @type {(...target: Parameters<typeof href>) => void} */
export const go = (page, params) => {
  location.hash = href(page, params);
};

export function currentRoute() {
  const [, page = "", search] = /^#\/(\w*)\??(.*)$/.exec(location.hash) ?? [];
  return { page, params: new URLSearchParams(search) };
}
