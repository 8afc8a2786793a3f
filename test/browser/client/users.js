// A page whose getToken starts to speak for someone else.
import assert from "node:assert/strict";
import { addTask, becomes, eventually, getTask, publish, sign, unique } from "../support/node.js";
import { OTHER_NODE, onBoth, prepare } from "./start.js";
import { openInbox, show } from "./tasks.js";

const greeted = (link) => () => link.received.findLast(({ type }) => type === "hello").user;

/** Gives the page the token for its next renewal, and moves its clock to then. */
async function renew(app, token) {
  await app.run((token) => void Object.assign(window, { token }), token);
  await app.skip(3000);
}

async function connectWith(app, token) {
  await app.run((token) => {
    window.token = token;
    connect(url, { getToken: () => window.token });
  }, token);
  await app.state("open");
}

export function userTests() {
  onBoth("drops all that it had of a user for another's token", async (t, transport) => {
    const { app, link, user: ada, channel } = await prepare(t, transport);
    const bob = unique("user-");
    await publish([ada, bob].map((user) => ({ user, data: user })));
    await connectWith(app, sign({ sub: ada }));
    await app.run(show);
    await app.run(openInbox);
    await app.run(() => {
      follow("@me", "own", { last: 1 });
      follow(channel, "public", { onSubscribed: () => Object.assign(notes, { ready: true }) });
      // This token would outlast the connection's.
      follow("room", "room", { getToken: () => issue({ user, channel: "room", ttl: "10h" }) });
    });
    await app.seen("own", ["subscribed", ada]);
    await app.seen("room", ["subscribed"]);
    await app.seen("ready", true);
    await addTask({ user: ada, data: "call", retry: ["1h"] });
    await addTask({ user: ada, data: "unread", inbox: true });
    const read = await addTask({ user: ada, data: "read", inbox: true });
    await app.seen("shown", ["call 1"]);
    await becomes(async () => (await app.noted("unread")).length, 2);
    link.swallows = ({ type }) => type === "ack";
    await app.run((id) => inbox.read(id), read.id);
    await eventually(() => assert.equal(link.count("sent", "ack"), 1));

    link.down = true; // so the page cannot learn of the change from the node
    await app.run((user) => void Object.assign(window, { user }), bob);
    await renew(app, sign({ sub: bob, exp: Math.floor(Date.now() / 1000) + 36_000 }));
    await app.seen("shown", []);
    await app.seen("unread", []);
    await becomes(() => link.connections.size, 0);
    await publish([
      { user: ada, data: "for ada" },
      { channel, data: "for all" },
    ]);
    link.down = false;
    await app.seen("own", ["subscribed", ada, "subscribed", "reset", bob]);
    await app.seen("room", ["subscribed", "subscribed"]);
    await app.seen("public", ["for all"]);
    assert.equal(link.count("received", "error"), 0, "the first user's channel token was sent");
    link.sent.length = 0;
    await app.run(() => finish());
    await app.skip(4);
    await publish({ user: bob, data: "for bob" });
    await app.seen("own", ["subscribed", ada, "subscribed", "reset", bob, "for bob"]);
    assert.equal(link.count("sent", "ack"), 0);
    assert.equal((await getTask(read.id)).state, "pending");
  });

  onBoth("drops a user's tasks as they sign out", async (t, transport) => {
    const { app, link, user } = await prepare(t, transport);
    await connectWith(app, sign({ sub: user }));
    await app.run(show);
    await app.run(() => void follow("@me", "own"));
    await addTask({ user, data: "call" });
    await app.seen("own", ["subscribed"]);
    await app.seen("shown", ["call 1"]);
    link.down = true;
    await renew(app, null);
    await app.seen("shown", []);
    await app.seen("ended", ["unknown"]);
    link.down = false;
    await app.seen("own", ["subscribed", "error forbidden"]);
  });

  onBoth("takes the node's word for who the user is", async (t, transport) => {
    const { app, link, user: ada } = await prepare(t, transport, { upstream: OTHER_NODE });
    const bob = unique("user-");
    await publish({ user: bob, data: "for bob" }, OTHER_NODE);
    await connectWith(app, sign({ sub: "the same", uid: ada }));
    await app.run(() => void follow("@me", "own", { last: 1 }));
    await app.seen("own", ["subscribed"]);
    const exp = Math.floor(Date.now() / 1000) + 36_000;
    await renew(app, sign({ sub: "the same", uid: bob, exp }));
    await becomes(greeted(link), bob);
    await app.seen("own", ["subscribed", "subscribed", "reset", "for bob"]);
  });
}
