/** @import * as T from "../thump.js" */
import { call } from "./listeners.js";

/** A presence channel's members at one moment, in order of user. The list may be cut. */
export class Members {
  #list;
  #total;

  /** @param {T.Member[]} list */
  constructor(list, total = list.length) {
    this.#list = list.sort((a, b) => (a.user < b.user ? -1 : 1));
    this.#total = total;
  }

  /** @param {T.Member & { type: "join" | "leave" }} frame */
  after({ type, user, info }) {
    const others = this.#list.filter((member) => member.user !== user);
    return type === "join"
      ? new Members([...others, { user, info }], this.#total + 1)
      : new Members(others, this.#total - 1);
  }

  /** @param {T.SubscribeOptions} options */
  tell({ onMembers }) {
    const [members, total] = [[...this.#list], this.#total];
    call(onMembers, members, { total, truncated: total > members.length });
  }
}
