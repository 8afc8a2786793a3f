// Choosing a transport, and a stream that has no client.
import assert from "node:assert/strict";
import { it } from "node:test";
import { api, becomes, eventually, publish, token } from "../support/node.js";
import { prepare, start } from "./start.js";

/** In a page: a plain EventSource, of which `heard` has the pushes and `subscribed` the channels. */
export function listen(address) {
  window.events = new EventSource(address.replace(/^ws/, "http").replace("/ws?", "/sse?"));
  events.onmessage = ({ data }) => {
    const frame = JSON.parse(data);
    if (frame.type === "push" || frame.type === "reset") note("heard", frame.data ?? "reset");
    else note(frame.type, frame.channel ?? frame.code ?? frame.node);
  };
}

export function streamTests() {
  it("keeps to the transport that it is given", async (t) => {
    const { app, link } = await prepare(t, "sse");
    await app.run(() => connect(url, { transport: "websocket" }));
    await eventually(async () => assert((await app.noted("causes")).length > 1));
    await app.run(() => thump.close());
    assert.equal(link.requests.length, 0);

    link.stripsUpgrade = false;
    await app.run(() => connect(url, { transport: "sse" }));
    await app.state("open");
    await app.skip(600);
    await app.run(() => void follow(channel));
    await app.seen("heard", ["subscribed"]);
    assert(link.requests.every(({ url }) => url.startsWith("/sse")));
  });

  it("falls back when a WebSocket's handshake leads to nothing", async (t) => {
    const { app, link } = await prepare(t);
    link.hides = () => link.requests.length === 1;
    await app.run(() => connect(url));
    await becomes(() => link.requests.length, 1);
    await app.skip(11);
    await app.transport("sse");
    await app.seen("causes", []);
  });

  it("falls back when WebSockets are blocked later", async (t) => {
    const { app, link, channel } = await start(t);
    await app.run(() => void follow(channel));
    await app.seen("heard", ["subscribed"]);
    link.stripsUpgrade = true;
    link.cut();
    await publish({ channel, data: 1 });
    await app.seen("heard", ["subscribed", "subscribed", 1]);
    await app.transport("sse");
  });

  it("replaces a stream while other tabs have the browser's other five connections", async (t) => {
    const { app, link } = await start(t, "sse");
    await app.run(() => {
      for (let i = 0; i < 5; i++) new Thump(url, { transport: "sse" });
    });
    await becomes(() => link.connections.size, 6);
    await app.run(() => void follow(channel));
    await app.skip(4); // the old stream makes room
    await app.seen("heard", ["subscribed"]);
    await app.seen("causes", []);
  });

  it("takes a keepalive for a sign of life", async (t) => {
    const { app, link, channel } = await prepare(t);
    await app.run(() => {
      const { read } = ReadableStreamDefaultReader.prototype;
      ReadableStreamDefaultReader.prototype.read = function () {
        note("reads", true);
        return read.call(this);
      };
      connect(url, { transport: "sse" });
      follow(channel);
    });
    await app.seen("heard", ["subscribed"]);
    await app.skip(600);
    await app.run(() => void Object.assign(notes, { reads: [] }));
    [...link.connections].at(-1).keepAlive();
    await app.seen("reads", [true]);
    await app.skip(11);
    await publish({ channel, data: 1 });
    await app.seen("heard", ["subscribed", 1]);
  });

  it("resumes a plain EventSource on each channel, and ends it with a disconnect", async (t) => {
    const { app, link, url, user, channel } = await prepare(t);
    await publish([0, 1].map((data) => ({ channel, data })));
    const grant = await token({ user, channel: user });
    const query = `token=${await token({ user })}&last[${channel}]=1&token[${user}]=${grant}`;
    await app.run(listen, `${url}?${query}`);
    await app.seen("subscribed", ["@all", "@me", channel, user]);
    await app.seen("heard", [1]);

    // The second connection is lost after its hello.
    link.hides = ({ type }) => link.requests.length === 2 && type !== "hello";
    link.cut();
    await publish(
      [{ user }, { channel }, { channel: user }].map((to, i) => ({ ...to, data: i + 2 })),
    );
    await becomes(async () => (await app.noted("hello")).length, 2);
    link.cut();
    await becomes(async () => (await app.noted("heard")).sort(), [1, 2, 3, 4]);

    await api("POST", `/v1/users/${user}/disconnect`);
    await app.seen("close", [4003]);
    await becomes(() => app.run(() => events.readyState === EventSource.CLOSED), true);
    assert.equal((await app.noted("hello")).length, 3);
    assert.equal((await app.noted("heard")).length, 4);
  });
}
