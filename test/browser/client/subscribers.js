// A later subscriber to a channel that the page already has.
import assert from "node:assert/strict";
import { api, eventually, publish, unique } from "../support/node.js";
import { join } from "./presence.js";
import { onBoth, outage, start } from "./start.js";

const send = (channel, ...values) => publish(values.map((data) => ({ channel, data })));
const subscribe = ([channel, name, options]) => {
  window[name] = follow(channel, name, options);
};

export function subscriberTests() {
  onBoth("gives each subscriber its own last pushes", async (t, transport) => {
    const { app, channel } = await start(t, transport);
    await send(channel, 1, 2, 3, 4);
    await app.run(() => {
      follow(channel, "preview", { last: 2 });
      follow(channel, "room", { last: 50 });
      follow(channel, "newest", { last: 1 });
      follow(channel, "plain");
      follow(channel, "greedy", { last: 1001 });
    });
    await app.seen("room", ["subscribed", 1, 2, 3, 4]);
    await app.seen("newest", ["subscribed", 4]);
    await app.seen("plain", ["subscribed"]);
    await app.run(subscribe, [channel, "late", { last: 3 }]);
    await app.seen("late", ["subscribed", 2, 3, 4]);
    await send(channel, 5);
    await app.seen("preview", ["subscribed", 3, 4, 5]);
    await app.seen("room", ["subscribed", 1, 2, 3, 4, 5]);
    await app.seen("newest", ["subscribed", 4, 5]);
    await app.seen("plain", ["subscribed", 5]);
    await app.seen("late", ["subscribed", 2, 3, 4, 5]);
    await app.seen("greedy", ["error invalid"]);
  });

  onBoth("resumes each subscriber from its own cursor", async (t, transport) => {
    const { app, channel } = await start(t, transport);
    const { cursor: origin } = await api("GET", `/v1/channels/${channel}/history`);
    const [{ cursor }] = await send(channel, 1, 2);
    await app.run(subscribe, [channel, "first"]);
    await app.seen("first", ["subscribed"]);
    const [{ cursor: foreign }] = await send(unique("public:"), 0);
    for (const [name, since] of Object.entries({ all: origin, rest: cursor, lost: foreign })) {
      await app.run(subscribe, [channel, name, { since }]);
    }
    await app.seen("lost", ["subscribed", "reset"]);
    const [{ cursor: head }] = await send(channel, 3);
    await app.seen("all", ["subscribed", 1, 2, 3]);
    await app.seen("rest", ["subscribed", 2, 3]);
    await app.seen("lost", ["subscribed", "reset", 3]);
    await app.seen("first", ["subscribed", 3]);
    assert.deepEqual(await app.run(() => [all.cursor, lost.cursor]), [head, head]);
  });

  onBoth("keeps the first subscriber's reset from a later one", async (t, transport) => {
    const { app, channel } = await start(t, transport);
    await send(channel, 1, 2);
    const [{ cursor: foreign }] = await send(unique("public:"), 0);
    await app.run((since) => {
      follow(channel, "preview", { since });
      follow(channel, "room", { last: 50 });
    }, foreign);
    await app.seen("preview", ["subscribed", "reset"]);
    await app.seen("room", ["subscribed", 1, 2]);
    await send(channel, 3);
    await app.seen("preview", ["subscribed", "reset", 3]);
    await app.seen("room", ["subscribed", 1, 2, 3]);
  });

  onBoth("repeats nothing when history is ahead of the channel", async (t, transport) => {
    const { app, link, channel } = await start(t, transport);
    await app.run(subscribe, [channel, "first"]);
    await app.seen("first", ["subscribed"]);
    const late = [];
    link.hides = (frame) => frame.type === "push" && late.push(frame);
    const [, { cursor: since }] = await send(channel, 1, 2, 3);
    await eventually(() => assert.equal(late.length, 3));
    await app.run(subscribe, [channel, "ahead", { since }]);
    await app.run(subscribe, [channel, "last", { last: 2 }]);
    await app.seen("ahead", ["subscribed", 3]);
    await app.seen("last", ["subscribed", 2, 3]);
    link.hides = () => false;
    link.inject(...late);
    await send(channel, 4);
    await app.seen("first", ["subscribed", 1, 2, 3, 4]);
    await app.seen("ahead", ["subscribed", 3, 4]);
    await app.seen("last", ["subscribed", 2, 3, 4]);
  });

  onBoth("loses nothing that comes while it reads pages of history", async (t, transport) => {
    const { app, link, channel } = await start(t, transport);
    const padding = "x".repeat(140_000); // two fill a page
    await send(channel, ...[1, 2, 3].map((n) => ({ n, padding })));
    await app.run(subscribe, [channel, "first"]);
    await app.seen("first", ["subscribed"]);
    link.holds = async ({ before }) => {
      if (!before) return;
      await send(channel, { n: 4 });
      await app.seen("first", ["subscribed", { n: 4 }]);
    };
    await app.run(
      () => void follow(channel, "room", { last: 3, onPush: ({ data }) => note("room", data.n) }),
    );
    await app.seen("room", ["subscribed", 1, 2, 3, 4]);
  });

  onBoth("catches up a subscriber that came during an outage", async (t, transport) => {
    const scene = await start(t, transport);
    const { app, link, channel } = scene;
    await send(channel, 1, 2);
    await app.run(subscribe, [channel, "preview", { last: 1 }]);
    await app.seen("preview", ["subscribed", 2]);
    link.swallows = ({ type }) => type === "history" && transport === "websocket";
    await app.run(subscribe, [channel, "cut", { last: 1 }]);
    if (transport === "sse") await app.seen("cut", ["subscribed", 2]);
    await outage(scene, async () => {
      link.swallows = () => false;
      await app.run(subscribe, [channel, "room", { last: 50 }]);
      await send(channel, 3);
    });
    await app.seen("room", ["subscribed", 1, 2, 3]);
    await app.seen("preview", ["subscribed", 2, "subscribed", 3]);
    if (transport === "websocket") await app.seen("cut", ["subscribed", 3]);
  });

  onBoth("gives every subscriber the value of a latest channel", async (t, transport) => {
    const { app } = await start(t, transport);
    const channel = unique("public:ticker:");
    const [{ cursor: stale }, { cursor: fresh }] = await send(channel, 1, 2);
    await app.run(subscribe, [channel, "first"]);
    await app.seen("first", ["subscribed", 2]);
    const starts = { plain: {}, many: { last: 5 }, stale: { since: stale } };
    for (const [name, options] of Object.entries(starts)) {
      await app.run(subscribe, [channel, name, options]);
      await app.seen(name, ["subscribed", 2]);
    }
    await app.run(subscribe, [channel, "fresh", { since: fresh }]);
    await send(channel, 3);
    for (const name of ["first", ...Object.keys(starts)])
      await app.seen(name, ["subscribed", 2, 3]);
    await app.seen("fresh", ["subscribed", 3]);
  });

  onBoth("stays present while a later subscriber catches up", async (t, transport) => {
    const room = unique("presence:");
    const [ada, bob] = await Promise.all([start(t, transport), start(t)]);
    await send(room, 1, 2);
    await bob.app.run(join, room);
    await bob.app.seen("sizes", [1]);
    await ada.app.run(subscribe, [room, "preview", { last: 1 }]);
    await ada.app.seen("preview", ["subscribed", 2]);
    await ada.app.run((room) => {
      follow(room, "room", { last: 50, onMembers: (list) => note("sizes", list.length) });
    }, room);
    await ada.app.seen("room", ["subscribed", 1, 2]);
    await ada.app.seen("sizes", [2]);
    await bob.app.seen("sizes", [1, 2]);
  });
}
