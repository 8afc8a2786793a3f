// thump.js through the shipped nginx and HAProxy, to three nodes on RabbitMQ and Redis.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { WebSocket } from "ws";
import { onBoth, prepare, start } from "./client/start.js";
import { listen } from "./client/streams.js";
import { openInbox, show } from "./client/tasks.js";
import { addTask, becomes, eventually, publish, taskBecomes, unique } from "./support/node.js";

// A fourth node, which is behind neither, is the backend's.
const { proxies, pids } = JSON.parse(process.env.THUMP_TEST_CLUSTER);

/** Publishes numbers until `stop`, which returns them. `reaches` waits until a page has a new one. */
function keepPublishing(t, channel) {
  const sent = [];
  let publishing = true;
  const publisher = (async () => {
    for (; publishing && sent.length < 2000; await sleep(50)) {
      await publish({ channel, data: sent.length });
      sent.push(sent.length);
    }
  })();
  const stop = async () => {
    publishing = false;
    await publisher;
    return sent;
  };
  t.after(stop);
  const reaches = (app, mark = sent.length) =>
    eventually(async () => assert((await app.noted("heard")).includes(mark)));
  return { stop, reaches };
}

/** In a page: `heard` has only the pushes and resets of the channel. */
const subscribe = (name) =>
  new Promise((onSubscribed) => {
    window.room = follow(name, "heard", { onSubscribed });
  });

const nodeOf = ({ received }) => received.findLast(({ type }) => type === "hello").node;

describe("through each proxy", { concurrency: true }, () => {
  for (const [proxy, upstream] of Object.entries(proxies)) {
    it(`falls back with every feature, and returns to a WebSocket (${proxy})`, async (t) => {
      const [ada, bob] = await Promise.all(["sse", "sse"].map((by) => start(t, by, { upstream })));
      const { app, link, user } = ada;
      const name = unique("presence:");
      await app.run(subscribe, name);
      const pushes = keepPublishing(t, name);
      await pushes.reaches(app);

      await bob.app.run(async (name) => {
        const getToken = () => issue({ user, channel: name, send: true });
        thump.close();
        connect(url, { getToken: () => issue({ user }) });
        window.room = thump.subscribe(name, {
          getToken,
          onMembers: (members) => note("sizes", members.length),
          onPush: ({ from, data }) => from && note("typed", [from, data]),
        });
        note("oldest", (await room.history()).pushes[0].data);
      }, name);
      await bob.app.seen("oldest", [0]);
      await app.run(() => room.send("client-typing", "hi"));
      await bob.app.seen("typed", [[user, "hi"]]);

      await app.run(show);
      await app.run(openInbox);
      const task = await addTask({ user, data: "call" });
      const notice = await addTask({ user, data: "notice", inbox: true });
      await app.seen("shown", ["call 1"]);
      await app.seen("unread", ["notice"]);
      await app.run(() => finish());
      await app.seen("ended", ["done"]);
      await taskBecomes(task.id, "done");
      await app.run(() => void follow("@me", "own"));
      await app.seen("own", ["subscribed"]);
      await app.transport("sse");

      link.stripsUpgrade = false;
      await app.skip(7); // the longest wait before a WebSocket is tried again
      await app.transport("websocket");
      await pushes.reaches(app);
      await app.skip(2); // the old stream closes
      await app.run((id) => inbox.read(id), notice.id);
      await taskBecomes(notice.id, "done");
      await becomes(() => link.connections.size, 1);
      await app.seen("heard", await pushes.stop());
      await app.seen("causes", []);
      await bob.app.seen("sizes", [2]);
    });

    it(`serves both transports and a plain EventSource directly (${proxy})`, async (t) => {
      const { app, user, channel } = await prepare(t);
      await app.run(listen, `${upstream}/ws?channel=${channel}`);
      await app.seen("subscribed", [channel]);
      for (const transport of ["websocket", "sse"]) {
        await app.run(
          ([address, transport]) => {
            connect(address, { transport, getToken: () => issue({ user }) });
            thump.onTask(() => {});
          },
          [`${upstream}/ws`, transport],
        );
        await app.transport(transport);
        await taskBecomes((await addTask({ user, data: 0 })).id, "done");
        await app.run(() => thump.close());
      }
      await publish({ channel, data: 1 });
      await app.seen("heard", [1]);
    });
  }

  it("ends a task in one tab when another acknowledges it", async (t) => {
    const here = await start(t, "websocket", { upstream: proxies.nginx });
    const there = await start(t, "sse", { upstream: proxies.haproxy, user: here.user });
    for (const { app } of [here, there]) await app.run(show);
    await addTask({ user: here.user, data: "call" });
    for (const { app } of [here, there]) await app.seen("shown", ["call 1"]);
    await here.app.run(() => finish());
    await there.app.seen("ended", ["done"]);
  });
});

describe("when its node fails behind nginx", () => {
  const upstream = proxies.nginx;

  onBoth("resumes on another if that one is frozen", async (t, transport) => {
    const { app, link, channel } = await start(t, transport, { upstream });
    await app.run(subscribe, channel);
    const pushes = keepPublishing(t, channel);
    await pushes.reaches(app);

    // As in production, the healthy nodes have more clients than the frozen one is left with.
    const frozen = nodeOf(link);
    for (let i = 0; i < 12; i++) {
      const socket = new WebSocket(`${upstream}/ws`);
      t.after(() => socket.terminate());
      const hello = await new Promise((resolve) => socket.once("message", resolve));
      if (JSON.parse(hello).node === frozen) socket.terminate();
    }
    process.kill(pids[frozen], "SIGSTOP");
    t.after(() => process.kill(pids[frozen], "SIGCONT"));

    await eventually(async () => {
      await app.skip(11);
      await sleep(300); // for a healthy node to answer
      assert.notEqual(nodeOf(link), frozen);
    });
    await pushes.reaches(app);
    await app.seen("heard", await pushes.stop());
  });

  it("misses no push through a token's expiry and the node's death", async (t) => {
    const { app, link, user } = await prepare(t, "websocket", { upstream });
    await app.run(() => {
      // The first token is brief, and the backend gives no other until it has run out.
      async function getToken() {
        if (thump.state === "open") throw new Error("the backend is away");
        return issue({ user, channels: [user], ttl: notes.causes ? "1h" : 4 });
      }
      window.thump = {};
      runClock();
      connect(url, { getToken, onError() {} });
    });
    await app.run(subscribe, user);
    const pushes = keepPublishing(t, user);
    await app.seen("causes", [4002]);
    await pushes.reaches(app);

    const victim = nodeOf(link);
    process.kill(pids[victim], "SIGKILL");
    await eventually(() => assert.notEqual(nodeOf(link), victim));
    await pushes.reaches(app);
    await app.seen("heard", await pushes.stop());
  });
});
