import assert from "node:assert/strict";
import { it } from "node:test";
import { api, eventually, publish, token } from "../support/node.js";
import { prepare, start } from "./start.js";

export function tokenTests() {
  it("sends the token as a subprotocol, and not in the URL", async (t) => {
    const { link, user } = await start(t);
    const [{ url, protocols }] = link.requests;
    assert.equal(url, "/ws");
    assert.match(protocols.join(" "), /^thump\.v1 bearer\.[\w.-]+$/);
    assert.equal(link.received[0].user, user);
  });

  it("renews tokens before they expire, on the same socket", async (t) => {
    const { app, link, user } = await prepare(t, { clock: true });
    await app.run(() => {
      connect(url, { getToken: () => issue({ user, ttl: "10m" }) });
      follow(user, "heard", { getToken: () => issue({ user, channel: user, ttl: "10m" }) });
    });
    await app.seen("heard", ["subscribed"]);
    await app.page.clock.fastForward("09:00");
    await eventually(() => assert(link.count("received", "ok") > 0, "the refresh is accepted"));
    await eventually(() => assert(link.count("sent", "subscribe") > 1));
    await publish({ channel: user, data: "later" });
    await app.seen("heard", ["subscribed", "later"]);
    assert.equal(link.requests.length, 1);
  });

  it("resumes a channel whose token ran out", async (t) => {
    const { app, link, user } = await prepare(t);
    await app.run(() => {
      const backend = new Promise((resolve) => Object.assign(window, { mend: resolve }));
      const first = [() => issue({ user, channel: user, ttl: 4 })];
      const later = () => backend.then(() => issue({ user, channel: user }));
      connect(url, { getToken: () => issue({ user }) });
      follow(user, "heard", { getToken: () => (first.pop() ?? later)() });
    });
    await eventually(() => assert(link.received.some(({ reason }) => reason === "expired")));
    await publish({ channel: user, data: "meanwhile" });
    await app.run(() => mend());
    await app.seen("heard", ["subscribed", "subscribed", "meanwhile"]);
  });

  it("does not loop on a forged token or an expired one", async (t) => {
    const { app, user } = await prepare(t);
    const brief = await token({ user, ttl: 2 });
    await app.run((token) => connect(url, { token }), brief);
    await app.state("closed");
    await app.run((token) => connect(url, { getToken: () => token }), brief);
    await app.state("closed");
    await app.run(
      (token) => connect(url, { getToken: () => `${token.slice(0, -8)}AAAAAAAA` }),
      brief,
    );
    await app.state("closed");
    await app.seen("causes", [4002, ...Array(5).fill(4002), 4001]);
  });

  it("asks again when getToken fails", async (t) => {
    const { app } = await prepare(t);
    await app.run(() => {
      const answers = [
        () => issue({ user }),
        () => "<html>",
        () => Promise.reject(new Error("500")),
      ];
      connect(url, { getToken: () => answers.pop()() });
    });
    await app.state("open");
    await app.seen("causes", ["token", "token"]);
  });

  it("stops when the backend disconnects the user", async (t) => {
    const { app, user } = await start(t);
    await api("POST", `/v1/users/${user}/disconnect`);
    await app.state("closed");
    await app.seen("causes", [4003]);
  });
}
