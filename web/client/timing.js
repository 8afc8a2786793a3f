// How long the client waits, in milliseconds.

export const TIMEOUT = 10_000; // the longest wait for a pong, a hello, a token or a reply
export const RETRY = 3_000; // the wait before a request that failed is tried again

/** The wait is random from the first retry on, which spreads out the clients of a dead node. @param {number} failures */
export function backoff(failures) {
  return Math.random() * Math.min(1000 * 2 ** failures, 20_000);
}
