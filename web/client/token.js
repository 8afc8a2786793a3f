/** @import * as T from "../thump.js" */
import { RETRY, TIMEOUT } from "./timing.js";

/** A JWT, and when to ask the page for the next. */
export class Token {
  /** @type {string | undefined} undefined until it is fetched, and empty if the page has none to give */ value;
  subject = ""; // the `sub` claim as text, and empty without a token
  /** @type {any} */ #timer;
  #staleAt = 0; // from then on, `get` asks the page
  #renewAt = 0; // from then on, the token is due; that waits for a call that is under way or has failed
  #asked = 0; // counts the calls of `fetch`
  #answered = 0; // the answer to a call up to this one is out of date

  /** @param {T.GetToken} [fetch] @param {string | null} [value] */
  constructor(fetch, value) {
    this.fetch = fetch;
    if (value) this.#set(value, 0);
  }

  async get() {
    const askedAt = Date.now();
    if (this.fetch && askedAt >= this.#staleAt) {
      this.#renewAt = askedAt + TIMEOUT;
      const number = ++this.#asked;
      try {
        const text = (await this.fetch()) ?? "";
        if (number > this.#answered) this.#set(text, Date.now() - askedAt);
        this.#answered = Math.max(this.#answered, number);
      } catch (error) {
        this.expire();
        throw error;
      }
    }
    return this.value || undefined;
  }

  due() {
    return this.fetch && this.value && Date.now() >= this.#renewAt;
  }

  /** Has the next `get` ask the page, and says whether it can. */
  expire() {
    this.#staleAt = 0;
    this.#renewAt = Date.now() + RETRY;
    return !!this.fetch;
  }

  /** Forgets the token, and any that the page is still fetching. */
  clear() {
    this.value = undefined;
    this.#answered = this.#asked;
    this.expire();
  }

  /**
   * Call this while handling a frame. A background tab runs a timer that was set by a timer
   * only once a minute, but one that was set by a message on time.
   * @param {() => void} callback
   */
  whenDue(callback) {
    clearTimeout(this.#timer);
    if (!this.fetch || !this.value) return;
    this.#timer = setTimeout(callback, Math.min(this.#renewAt - Date.now() + 10, 2 ** 30));
    this.#timer.unref?.();
  }

  /** @param {string} text @param {number} took how long the page needed to fetch it */
  #set(text, took) {
    const value = text.trim?.();
    if (value === "") this.subject = "";
    else {
      const payload = /^[\w=-]+\.([\w-]+)=*\.[\w=-]*$/.exec(value)?.[1];
      if (!payload) throw new TypeError("the token is not a JWT");
      const { sub, exp, iat = 0 } = JSON.parse(atob(payload.replace(/-/g, "+").replace(/_/g, "/")));
      this.subject = String(sub);
      const left = exp - Date.now() / 1000;
      // The device's clock may be wrong either way; iat is by the issuer's.
      const life = 1000 * Math.min(left > 0 ? left : Infinity, exp - iat);
      const margin = Math.max(life / 5, 2 * took + 5000); // a background tab's timers are late
      this.#staleAt = this.#renewAt = Date.now() + Math.max(life - margin, life / 4, 500);
    }
    this.value = value;
  }
}
