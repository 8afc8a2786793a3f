import { it } from "node:test";
import { becomes, publish, unique } from "../support/node.js";
import { outage, prepare, start } from "./start.js";

export function channelTests() {
  it("shares a channel between two subscriptions, until the last one ends", async (t) => {
    const { app, link, channel } = await start(t);
    await app.run(
      () => Object.assign(window, { a: follow(channel, "a"), b: follow(channel, "b") }) && 0,
    );
    await app.seen("b", ["subscribed"]);
    await publish({ channel, data: 1 });
    await app.seen("a", ["subscribed", 1]);
    await app.run(() => a.unsubscribe());
    await publish({ channel, data: 2 });
    await app.seen("b", ["subscribed", 1, 2]);
    await app.seen("a", ["subscribed", 1]);
    await app.run(() => b.unsubscribe());
    await becomes(() => link.sent.map(({ type }) => type), ["subscribe", "unsubscribe"]);
  });

  it("takes subscribe, unsubscribe, subscribe in quick succession", async (t) => {
    const { app, channel } = await start(t);
    const [{ cursor }] = await publish([0, 1, 2].map((data) => ({ channel, data })));
    await app.run(async (since) => {
      follow(channel, "dropped", { since }).unsubscribe();
      const second = follow(channel, "dropped", { since });
      for (let i = 0; i < 10; i++) await null; // its frame leaves, and no answer can come
      second.unsubscribe();
      follow(channel, "kept", { since });
    }, cursor);
    await publish({ channel, data: 3 });
    await app.seen("kept", ["subscribed", 1, 2, 3]);
    await app.seen("dropped", []);
  });

  it("resumes @me from a cursor that is given once connected", async (t) => {
    const { app, user } = await start(t);
    const [{ cursor }] = await publish([0, 1].map((data) => ({ user, data })));
    await app.run((since) => void follow("@me", "heard", { since }), cursor);
    await publish({ user, data: 2 });
    await app.seen("heard", ["subscribed", 1, 2]);
  });

  it("reports a reset when it was away for longer than the history", async (t) => {
    const scene = await start(t);
    const { app, channel } = scene;
    await app.run(
      () => void follow(channel, "heard", { onPush: ({ data }) => data && note("heard", data) }),
    );
    await app.seen("heard", ["subscribed"]);
    await outage(scene, () => publish(Array(30).fill({ channel, data: 0 })));
    await app.seen("heard", ["subscribed", "subscribed", "reset"]);
    await publish({ channel, data: "on" });
    await app.seen("heard", ["subscribed", "subscribed", "reset", "on"]);
  });

  it("goes on past a refused channel and a listener that throws", async (t) => {
    const { app, channel } = await prepare(t);
    await app.run(() => {
      window.reportError = ({ message }) => note("reported", message);
      connect(url);
      follow("private", "refused");
      thump.subscribe(channel, {
        onPush() {
          throw new Error("a bug in the page");
        },
      });
      follow(channel);
    });
    await app.seen("refused", ["error forbidden"]);
    await app.seen("heard", ["subscribed"]);
    await publish({ channel, data: 1 });
    await app.seen("heard", ["subscribed", 1]);
    await app.seen("reported", ["a bug in the page"]);
  });

  it("keeps the list of members", async (t) => {
    const [ada, bob] = await Promise.all([start(t), start(t)]);
    const room = unique("presence:");
    const join = (room) => {
      const onMembers = (members) =>
        Object.assign(notes, { members: members.map((m) => m.user).sort() });
      thump.subscribe(room, { onMembers });
    };
    await ada.app.run(join, room);
    await ada.app.seen("members", [ada.user]);
    await bob.app.run(join, room);
    for (const { app } of [ada, bob]) await app.seen("members", [ada.user, bob.user].sort());
    await bob.app.run(() => thump.close());
    await ada.app.seen("members", [ada.user]);
  });
}
