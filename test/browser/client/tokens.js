import assert from "node:assert/strict";
import { it } from "node:test";
import { api, becomes, eventually, publish, sign } from "../support/node.js";
import { onBoth, prepare, start } from "./start.js";

const expired = (claims) => sign({ iat: 1_700_000_000, exp: 1_700_003_600, ...claims });

export function tokenTests() {
  onBoth("keeps the token out of the URL", async (t, transport) => {
    const { link, user } = await start(t, transport);
    const [{ url, headers }] = link.requests;
    assert.equal(url, transport === "sse" ? "/sse?ids=0" : "/ws");
    const carrier = headers.authorization ?? headers["sec-websocket-protocol"];
    assert.match(carrier, /^(Bearer |thump\.v1, bearer\.)[\w.-]+$/);
    assert.equal(link.received[0].user, user);
  });

  onBoth("takes padded tokens", async (t, transport) => {
    const { app, user } = await prepare(t, transport);
    const padded = (bytes) => bytes.toString("base64").replaceAll("+", "-").replaceAll("/", "_");
    const tokens = [{}, { channel: user }].map((more) => sign({ sub: user, ...more }, padded));
    assert(tokens.every((token) => token.endsWith("=")));
    await app.run(([token, grant]) => {
      connect(url, { token });
      follow(user, "heard", { getToken: () => grant });
    }, tokens);
    await app.seen("heard", ["subscribed"]);
  });

  onBoth("renews its tokens early enough for a slow route", async (t, transport) => {
    const { app, link, user } = await prepare(t, transport);
    const exp = Math.floor(Date.now() / 1000) + 3600;
    const pair = (claims) => [exp, exp + 3600].map((exp) => sign({ sub: user, exp, ...claims }));
    await app.run(
      ([exp, tokens, grants]) => {
        skip(exp - 30 - Date.now() / 1000);
        const slowly = (name, answers) => async () => {
          note(name, Math.round(exp - Date.now() / 1000));
          await null;
          if (answers.length === 2) skip(2);
          return answers.shift();
        };
        connect(url, { getToken: slowly("tokens", tokens) });
        follow(user, "heard", { getToken: slowly("grants", grants) });
      },
      [exp, pair(), pair({ channel: user })],
    );
    await app.seen("heard", ["subscribed"]);
    // A fifth of their life is less than five seconds and twice the route's two.
    await app.skip(16);
    await app.skip(2);
    await app.seen("tokens", [30, 8]);
    await app.seen("grants", [28, 8]);
    await publish({ channel: user, data: "later" });
    await app.seen("heard", ["subscribed", "later"]);
    await app.seen("causes", []);
    if (transport === "websocket") assert.equal(link.requests.length, 1);
  });

  onBoth("does not back off after an expiry", async (t, transport) => {
    const { app, link } = await start(t, transport);
    await app.run(() => {
      Math.random = () => 1000; // a pause would outlast the test
    });
    for (const expiries of [1, 2, 3]) {
      link.close(4002);
      await app.seen("causes", Array(expiries).fill(4002));
      await app.state("open");
    }
  });

  onBoth(
    "asks again for a channel token that was expired, but not for ever",
    async (t, transport) => {
      const { app, user } = await prepare(t, transport);
      const stale = ["once", "always"].map((channel) => expired({ sub: user, channel }));
      await app.run(([once, always]) => {
        connect(url, { getToken: () => issue({ user }) });
        const answers = [once];
        follow("once", "once", {
          getToken: () => answers.pop() ?? issue({ user, channel: "once" }),
        });
        follow("always", "always", { getToken: () => note("asked", true) ?? always });
      }, stale);
      await app.seen("once", ["subscribed"]);
      await eventually(async () => {
        await app.skip(0.01); // past the wait before the third try
        assert.deepEqual(await app.noted("always"), ["error forbidden"]);
      });
      await app.seen("asked", [true, true, true]);
    },
  );

  onBoth("goes without a token while the visitor is signed out", async (t, transport) => {
    const { app, link, user, channel } = await prepare(t, transport);
    const greeted = () => link.received.findLast(({ type }) => type === "hello").user;
    await app.run(() => {
      connect(url, { getToken: () => (window.signedIn ? issue({ user, ttl: "10m" }) : null) });
      follow(channel, "heard", { onSubscribed: () => Object.assign(notes, { ready: true }) });
    });
    await app.seen("ready", true);
    assert.equal(greeted(), undefined);

    await app.run(() => void Object.assign(window, { signedIn: true }));
    link.cut();
    await becomes(greeted, user);
    await app.state("open");
    await app.run(() => void Object.assign(window, { signedIn: false }));
    await app.skip(540);
    await becomes(greeted, undefined);
    await publish({ channel, data: 1 });
    await app.seen("heard", [1]);
  });

  onBoth("does not loop on a forged token or an expired one", async (t, transport) => {
    const { app, user } = await prepare(t, transport);
    const stale = expired({ sub: user });
    await app.run((token) => connect(url, { token }), stale);
    await app.state("closed");
    await app.run((token) => connect(url, { getToken: () => token }), stale);
    await app.state("closed");
    const forged = `${stale.slice(0, -8)}AAAAAAAA`;
    await app.run((token) => connect(url, { getToken: () => token }), forged);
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

  onBoth("stops when the backend disconnects the user", async (t, transport) => {
    const { app, user } = await start(t, transport);
    await api("POST", `/v1/users/${user}/disconnect`);
    await app.state("closed");
    await app.seen("causes", [4003]);
  });
}

export function expiryTests() {
  onBoth("resumes a channel whose token ran out", async (t, transport) => {
    const { app, link, user } = await prepare(t, transport);
    await app.run(() => {
      const backend = new Promise((resolve) => Object.assign(window, { mend: resolve }));
      const brief = () => issue({ user, channel: user, ttl: 4 });
      const later = () => backend.then(() => issue({ user, channel: user }));
      runClock();
      connect(url, { getToken: () => issue({ user }) });
      follow(user, "heard", { getToken: () => (notes.heard ? later() : brief()) });
    });
    await eventually(() => assert(link.received.some(({ reason }) => reason === "expired")));
    await publish({ channel: user, data: "meanwhile" });
    await app.run(() => mend());
    await app.seen("heard", ["subscribed", "subscribed", "meanwhile"]);
  });
}
