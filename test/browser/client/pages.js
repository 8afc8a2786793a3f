// What a browser does to a page: it keeps it for the Back button, hides it, or freezes it.
import assert from "node:assert/strict";
import { it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { IS_FIREFOX } from "../support/browser.js";
import {
  addTask,
  api,
  becomes,
  eventually,
  publish,
  taskBecomes,
  unique,
} from "../support/node.js";
import { join } from "./presence.js";
import { onBoth, prepare, start } from "./start.js";
import { openInbox, show } from "./tasks.js";

const OWN = { ownWindow: true };

const leave = ({ page, run }) =>
  Promise.all([page.waitForNavigation(), run(() => location.assign("/away"))]);

const online = async (user) => (await api("GET", `/v1/users/${user}`)).online;

export function pageTests() {
  onBoth("leaves with its page, and is back at once with the Back button", async (t, transport) => {
    const room = unique("presence:");
    const [ada, bob] = await Promise.all([start(t, transport, OWN), start(t)]);
    for (const { app } of [ada, bob]) await app.run(join, room);
    await ada.app.run(show);
    await ada.app.run(() => {
      follow(channel);
      Math.random = () => 1000; // a pause would outlast the test
    });
    const both = [ada.user, bob.user].sort();
    const { id } = await addTask({ user: ada.user, data: "call" });
    await ada.app.seen("shown", ["call 1"]);
    await ada.app.seen("heard", ["subscribed"]);
    await bob.app.seen("members", both);

    await leave(ada.app);
    await bob.app.seen("members", [bob.user]);
    await becomes(() => online(ada.user), false);
    if (IS_FIREFOX) return; // it keeps no page that had a connection open, and Back loads it afresh

    await publish({ channel: ada.channel, data: "meanwhile" });
    await api("DELETE", `/v1/tasks/${id}`);

    await ada.app.run(() => history.back());
    await ada.app.seen("restored", [true]);
    await ada.app.seen("heard", ["subscribed", "subscribed", "meanwhile"]);
    await ada.app.seen("shown", []);
    for (const { app } of [ada, bob]) await app.seen("members", both);
  });

  it("does not finish its wait for a reconnect after the Back button", async (t) => {
    const { app, link } = await start(t, "websocket", OWN);
    await app.run(() => {
      Math.random = () => 1000; // a pause would outlast the test
    });
    link.cut();
    await app.state("waiting");
    await leave(app);
    await app.run(() => history.back());
    await app.seen("restored", [true]);
    await app.state("open");
  });

  onBoth("stores a read that is followed by a link", async (t, transport) => {
    const { app, link, user } = await start(t, transport, OWN);
    await app.run(openInbox);
    const { id } = await addTask({ user, data: "shipped", inbox: true });
    await app.seen("unread", ["shipped"]);
    link.holds = () => transport === "sse" && sleep(500);
    const readAndLeave = (id) => {
      inbox.read(id);
      location.replace("/away"); // which keeps nothing of this page
    };
    await Promise.all([app.page.waitForNavigation(), app.run(readAndLeave, id)]);
    await taskBecomes(id, "done");
  });

  onBoth("keeps its connection in a background tab, with brief tokens", async (t, transport) => {
    const { app, link, user } = await prepare(t, transport, OWN);
    await app.run(() => {
      // By the page's clock each token has eight seconds left. By the node's it has an hour.
      runClock();
      skip(3592);
      const getToken = (name, claims) => () => note(name, true) ?? issue({ user, ...claims });
      connect(url, { getToken: getToken("tokens") });
      follow(user, "heard", { getToken: getToken("grants", { channel: user }) });
    });
    await app.seen("heard", ["subscribed"]);
    await app.run(() => {
      setInterval(() => note("ticks", Date.now()), 50);
      open("/away", "_blank", "noopener");
    });

    // Chromium now runs intervals once a minute, and Firefox once a second.
    const countTicks = async () => {
      notes.ticks = [];
      await new Promise((resolve) => setTimeout(resolve, 1500));
      return document.hidden ? notes.ticks.length : Infinity;
    };
    await eventually(async () => assert((await app.run(countTicks)) <= (IS_FIREFOX ? 3 : 0)));
    // At one renewal a minute, the test's patience would end first.
    await app.run(() => void Object.assign(notes, { tokens: [], grants: [] }));
    for (const name of ["tokens", "grants"]) {
      await eventually(async () => assert((await app.noted(name)).length >= 4));
    }
    await publish({ channel: user, data: "later" });
    await app.seen("heard", ["subscribed", "later"]);
    await app.seen("causes", []);
    if (transport === "websocket") assert.equal(link.requests.length, 1);
  });

  if (IS_FIREFOX) return; // it freezes no page
  onBoth("is offline while its page is frozen", async (t, transport) => {
    const { app, user, channel } = await start(t, transport, OWN);
    await app.run(() => void follow(channel));
    await app.seen("heard", ["subscribed"]);
    const devtools = await app.page.createCDPSession();
    await devtools.send("Page.setWebLifecycleState", { state: "frozen" });
    await becomes(() => online(user), false);
    await publish({ channel, data: "meanwhile" });
    await devtools.send("Page.setWebLifecycleState", { state: "active" });
    await app.seen("heard", ["subscribed", "subscribed", "meanwhile"]);
  });
}
