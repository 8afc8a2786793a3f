// Chromium, through the nginx of make cluster, to three nodes on RabbitMQ and Redis.
import assert from "node:assert/strict";
import { it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { openConsole, seesBannerPush } from "./console/open.js";
import { openApp } from "./support/app.js";
import {
  addTask,
  BANNER,
  becomes,
  eventually,
  NODE,
  publish,
  taskBecomes,
} from "./support/node.js";

it("shows in the console a push sent with curl, and the cluster's health", async (t) => {
  const page = await openConsole(t);
  await seesBannerPush(page);
  for (const text of ["RabbitMQ up", "Redis up", "thump1", "thump2", "thump3"]) {
    await page.getByRole("region", { name: "Nodes" }).getByText(text, { exact: true }).waitFor();
  }
});

it("ends a task in one tab when another acknowledges it", async (t) => {
  const tabs = await Promise.all([openApp(t), openApp(t)]);
  for (const tab of tabs) {
    await tab.run((node) => {
      connect(`${node}/ws`, { getToken: () => issue({ user: "ada" }) });
      thump.onTask(({ id, data }) => {
        const button = Object.assign(document.createElement("button"), { id, textContent: data });
        document.body.append(button);
        return new Promise((resolve) => button.addEventListener("click", resolve));
      });
      thump.onTaskEnd(({ id, state }) => {
        document.getElementById(id).remove();
        note("ended", state);
      });
    }, NODE);
    await tab.state("open");
  }
  const { id } = await addTask({ user: "ada", data: "Stand up" });
  const [here, there] = tabs.map(({ page }) => page.getByRole("button", { name: "Stand up" }));
  await there.waitFor();
  await here.click();
  await there.waitFor({ state: "detached" });
  await tabs[1].seen("ended", ["done"]);
  await taskBecomes(id, "done");
});

it("gives a page on another origin every push through a token expiry and a node kill", async (t) => {
  const app = await openApp(t);
  await app.run((node) => {
    // The first token is brief, and the backend gives no other until it has run out.
    async function getToken() {
      if (notes.nodes && !notes.causes?.includes(4002)) throw new Error("the backend is away");
      return issue({ user: "bob", channels: ["room:*"], ttl: notes.causes ? "1h" : 5 });
    }
    connect(`${node}/ws`, { getToken });
    follow("room:1", "pushes", { onSubscribed: () => note("subscribed", true) });
  }, NODE);
  await eventually(async () => assert((await app.noted("subscribed")).length > 0));

  const sent = [];
  let publishing = true;
  t.after(() => {
    publishing = false;
  });
  const publisher = (async () => {
    while (publishing && sent.length < 900) {
      const data = sent.length;
      await eventually(() => publish({ channel: "room:1", id: `push-${data}`, data }));
      sent.push(data);
      await sleep(50);
    }
  })();
  const flowsAgain = async (connections) => {
    await becomes(async () => (await app.noted("subscribed")).length, connections);
    const mark = sent.length;
    await eventually(async () => assert((await app.noted("pushes")).includes(mark)));
  };

  await flowsAgain(2);
  assert.deepEqual(await app.noted("causes"), [4002]);
  const victim = (await app.noted("nodes")).at(-1);
  process.kill(Number(new RegExp(`^${victim} .*pid (\\d+)`, "m").exec(BANNER)[1]), "SIGKILL");
  await flowsAgain(3);
  assert.notEqual((await app.noted("nodes")).at(-1), victim);

  publishing = false;
  await publisher;
  await app.seen("pushes", sent);
});
