/** @import { Options } from "../../thump.js" */
import { Thump } from "../../thump.js";
import { parse } from "./json.js";

/**
 * Connects to this node with the real client, and shows onFrame what the client
 * keeps to itself: replies, repeats of a task, and numbers before they are rounded.
 * @param {(frame: any) => void} onFrame
 * @param {Options} options
 */
export function connect(onFrame, options = {}) {
  class Tapped extends WebSocket {
    /** @param {string} url @param {string[]} protocols */
    constructor(url, protocols) {
      super(url, protocols);
      this.addEventListener("message", ({ data }) => onFrame(parse(data)));
    }
  }
  return new Thump("/ws", { ...options, WebSocket: Tapped });
}
