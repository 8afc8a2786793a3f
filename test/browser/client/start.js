import { it } from "node:test";
import { openApp } from "../support/app.js";
import { openLink } from "../support/link.js";
import { becomes, unique } from "../support/node.js";

/** A second node, which removes finished tasks after a second and reads the user from the claim `uid`. */
export const OTHER_NODE = process.env.THUMP_TEST_OTHER_URL;

/** Runs a test on a WebSocket, and on the stream that a page falls back to. */
export function onBoth(name, test) {
  for (const transport of ["websocket", "sse"]) {
    it(`${name} (${transport})`, (t) => test(t, transport));
  }
}

/** A page that is not yet connected, its link, and names that no other test has. */
export async function prepare(t, transport, options = {}) {
  const { user = unique("user-"), upstream } = options;
  const [app, link] = await Promise.all([openApp(t, options), openLink(t, upstream)]);
  link.stripsUpgrade = transport === "sse";
  const names = { url: link.url, user, channel: unique("public:") };
  await app.run((names) => {
    Object.assign(window, names);
    Math.random = () => 0.01; // the shortest of pauses before a retry
  }, names);
  return { app, link, ...names };
}

/** The same, connected as the user with every grant. */
export async function start(t, transport = "websocket", options = {}) {
  const scene = await prepare(t, transport, options);
  await scene.app.run(() =>
    connect(url, { getToken: () => issue({ user, channels: ["*"], send: ["*"] }) }),
  );
  await scene.app.transport(transport);
  return scene;
}

/** Runs during while the page cannot reach the node. */
export async function outage({ app, link }, during) {
  link.down = true;
  link.cut();
  await becomes(() => app.run(() => thump.state === "open"), false);
  await during();
  link.down = false;
  await app.run(() => void dispatchEvent(new Event("online")));
}
