import { openApp } from "../support/app.js";
import { openLink } from "../support/link.js";
import { unique } from "../support/node.js";

/** A page that is not yet connected, its link, and names that no other test has. */
export async function prepare(t, options) {
  const [app, link] = await Promise.all([openApp(t, options), openLink(t)]);
  const names = { url: link.url, user: unique("user-"), channel: unique("public:") };
  await app.run((names) => {
    Object.assign(window, names);
    Math.random = () => 0.01; // the shortest of pauses before a retry
  }, names);
  return { app, link, ...names };
}

/** The same, connected as the user. */
export async function start(t, options) {
  const scene = await prepare(t, options);
  await scene.app.run(() => connect(url, { getToken: () => issue({ user, channels: ["*"] }) }));
  await scene.app.state("open");
  return scene;
}

/** Runs during while the page cannot reach the node. */
export async function outage({ app, link }, during) {
  link.down = true;
  link.cut();
  await app.page.waitForFunction(() => thump.state !== "open");
  await during();
  link.down = false;
  await app.run(() => dispatchEvent(new Event("online")));
}
