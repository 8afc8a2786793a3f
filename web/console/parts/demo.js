import { curl } from "../lib/api.js";
import { connect } from "../lib/connect.js";
import { fill, h } from "../lib/dom.js";
import { command } from "./code.js";
import { Feed, pushEntry, stateBadge } from "./feed.js";
import { badge, card, empty, notice } from "./layout.js";

/** The channel that the node's start-up banner publishes to. */
export const DEMO_CHANNEL = "public:demo";

/** Shows pushes to the demo channel as they arrive. It needs no key. @param {AbortSignal} signal */
export function demo(signal) {
  const body = JSON.stringify({ channel: DEMO_CHANNEL, data: "Hello" });
  const feed = new Feed(
    `Pushes to ${DEMO_CHANNEL}`,
    empty(
      "Waiting for a push",
      "Run the curl line that the node printed when it started, or this one with your key.",
    ),
  );
  const state = h("span", { role: "status" });
  const failure = h("div", { class: "failure" });

  const thump = connect((frame) => {
    if (frame.type === "push" && frame.channel === DEMO_CHANNEL) feed.add(pushEntry(frame));
  });
  thump.onState((now) => fill(state, stateBadge(now)));
  thump.subscribe(DEMO_CHANNEL, {
    onSubscribed() {
      fill(state, badge("listening", "good"));
      fill(failure);
    },
    onError: ({ message }) => fill(failure, notice(message)),
  });
  signal.addEventListener("abort", () => thump.close());

  const tryIt = h("footer", {}, command(curl({ method: "POST", path: "/v1/pushes", body })));
  const element = card(`Live on ${DEMO_CHANNEL}`, state, failure, feed.element, tryIt);
  element.classList.add("demo");
  return element;
}
