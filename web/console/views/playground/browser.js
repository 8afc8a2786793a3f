// The listening end: a connection as any user, and its subscriptions.
/** @import { Subscription, Thump } from "../../../thump.js" */
import { send } from "../../lib/api.js";
import { connect } from "../../lib/connect.js";
import { fill, h } from "../../lib/dom.js";
import { action, form, input, row, submit } from "../../parts/controls.js";
import { DEMO_CHANNEL } from "../../parts/demo.js";
import { stateBadge } from "../../parts/feed.js";
import { card } from "../../parts/layout.js";
import { frameEntry } from "./frames.js";

export const DEMO_USER = "ada";

/**
 * @param {object} parts
 * @param {import("../../parts/feed.js").Feed} parts.feed
 * @param {import("./inbox.js").Inbox} parts.inbox
 * @param {import("../playground.js").Perform} parts.perform
 * @param {AbortSignal} parts.signal
 */
export function browser({ feed, inbox, perform, signal }) {
  /** @type {Thump | undefined} */
  let thump;
  /** @type {Map<string, Subscription | undefined>} they outlast a connection */
  const channels = new Map([[DEMO_CHANNEL, undefined]]);
  const state = h("span", { role: "status" }, stateBadge("closed"));
  const toggle = submit("Connect");
  const chips = h("div", { class: "chips" });

  /** @param {Record<string, string>} values */
  async function toggleConnection({ user, grants }) {
    if (thump) return thump.close();
    const tokens = user ? await tokensFor(user, grants) : {};
    if (signal.aborted) return;
    thump = connect(onFrame, tokens);
    thump.onTask((task) => inbox.handle(task));
    thump.onTaskEnd((end) => inbox.drop(end));
    thump.onState((now, cause) => {
      fill(state, stateBadge(now));
      if (cause)
        feed.add({ kind: "closed", tone: "warn", title: `${cause.message} (${cause.code})` });
      toggle.textContent = now === "closed" ? "Connect" : "Disconnect";
      toggle.className = now === "closed" ? "primary" : "secondary";
      for (const field of identity.querySelectorAll("input")) field.readOnly = now !== "closed";
      if (now !== "closed") return;
      thump = undefined;
      inbox.clear();
    });
    for (const name of channels.keys()) subscribe(name);
  }

  /** @param {string} user @param {string} grants */
  async function tokensFor(user, grants) {
    const patterns = grants.split(",").map((pattern) => pattern.trim());
    const body = JSON.stringify({ user, channels: patterns.filter(Boolean) });
    const call = { method: "POST", path: "/v1/tokens", body };
    const { token } = await perform(`Get a token for ${user}`, call);
    return { token, getToken: async () => (await send(call)).token };
  }

  /** @param {any} frame */
  function onFrame(frame) {
    if (frame.type === "task") inbox.saw(frame);
    const entry = frameEntry(frame);
    if (entry) feed.add(entry);
  }

  /** @param {string} name */
  function subscribe(name) {
    /** @param {import("../../../thump.js").Problem} problem */
    const onError = ({ code }) => code === "unavailable" || unsubscribe(name);
    channels.set(name, thump?.subscribe(name, { onError }));
    drawChips();
  }

  /** @param {string} name */
  function unsubscribe(name) {
    channels.get(name)?.unsubscribe();
    channels.delete(name);
    drawChips();
  }

  function drawChips() {
    /** @param {string} name */
    const chip = (name) =>
      action(name, () => unsubscribe(name), { "aria-label": `Unsubscribe from ${name}` });
    fill(chips, [...channels.keys()].map(chip));
  }

  const identity = form(
    toggleConnection,
    row(
      input("User", "user", { value: DEMO_USER, placeholder: "anonymous" }),
      input("Granted channels", "grants", { value: "*", placeholder: "room:*, news" }),
      toggle,
    ),
  );
  const subscriptions = form(
    ({ channel }) => channels.has(channel) || subscribe(channel),
    row(
      input("Channel", "channel", { required: true, placeholder: "presence:lobby" }),
      submit("Subscribe", "secondary"),
    ),
    chips,
  );
  drawChips();
  signal.addEventListener("abort", () => thump?.close());
  return card("Browser", state, identity, subscriptions);
}
