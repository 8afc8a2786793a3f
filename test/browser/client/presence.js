import assert from "node:assert/strict";
import { once } from "node:events";
import { it } from "node:test";
import { WebSocket } from "ws";
import { becomes, NODE, sign, unique } from "../support/node.js";
import { onBoth, start } from "./start.js";

/** In a page: keeps the users of a presence channel under the name `members`. */
export function join(room) {
  thump.subscribe(room, {
    onMembers(members, count) {
      Object.assign(notes, { members: members.map(({ user }) => user), count });
      note("sizes", members.length);
    },
  });
}

export function presenceTests() {
  onBoth("lists the members in one order on every page", async (t, transport) => {
    const room = unique("presence:");
    const users = ["z", "É", "A"].map(unique);
    const scenes = await Promise.all(users.map((user) => start(t, transport, { user })));
    for (const [i, { app }] of scenes.entries()) {
      await app.run(join, room);
      await app.seen("sizes", [i + 1]);
    }
    for (const { app } of scenes) await app.seen("members", users.toSorted());
    await scenes[0].app.run(() => thump.close());
    await scenes[1].app.seen("members", [users[2], users[1]]);
  });

  it("stays present while its stream is replaced, and as it moves to a WebSocket", async (t) => {
    const room = unique("presence:");
    const [ada, bob] = await Promise.all([start(t, "sse"), start(t)]);
    await bob.app.run(join, room);
    await bob.app.seen("sizes", [1]);
    await ada.app.run(join, room);
    await bob.app.seen("sizes", [1, 2]);

    // The second channel comes before the first one's stream has its hello, which is then left at once.
    await ada.app.run(async () => {
      follow(`${channel}-1`);
      for (let i = 0; i < 10; i++) await null;
      follow(`${channel}-2`);
    });
    await ada.app.seen("heard", ["subscribed", "subscribed"]);
    ada.link.stripsUpgrade = false;
    await ada.app.skip(7); // the longest wait before a WebSocket is tried again
    await ada.app.transport("websocket");
    await ada.app.seen("heard", Array(4).fill("subscribed"));
    await ada.app.skip(2);
    await becomes(() => ada.link.connections.size, 1);
    await bob.app.seen("sizes", [1, 2]);
  });
}

export function crowdTests() {
  it("says that a list of 1,020 is cut, and has this user in it", async (t) => {
    const room = unique("presence:");
    const others = [];
    t.after(() => others.map((socket) => socket.terminate()));
    for (let i = 0; i < 1019; i++) {
      const token = sign({ sub: `member-${i}`, channels: [room] });
      const socket = new WebSocket(`${NODE}/ws?channel=${room}&token=${token}`);
      others.push(socket);
      await once(socket, "message");
      socket.pause();
    }
    const { app, user } = await start(t); // last in the order
    await app.run(join, room);
    await app.seen("count", { total: 1020, truncated: true });
    assert((await app.noted("members")).includes(user));
    others.pop().terminate();
    await app.seen("count", { total: 1019, truncated: true });
  });
}
