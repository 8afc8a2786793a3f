import assert from "node:assert/strict";
import { it } from "node:test";
import { addTask, eventually, getTask, taskBecomes } from "../support/node.js";
import { outage, start } from "./start.js";

const handle = () => void thump.onTask(({ data }) => note("handled", data));

export function taskTests() {
  it("runs the handler once for each revision, however often the task comes", async (t) => {
    const { app, link, user } = await start(t);
    await app.run(() => {
      thump.onTask(({ data }) => {
        note("handled", data);
        return new Promise((resolve) => Object.assign(window, { finish: resolve }));
      });
    });
    const { id } = await addTask({ user, data: "first" });
    await eventually(() => assert(link.count("received", "task") >= 3));
    await app.run(() => finish());
    await taskBecomes(id, "done");
    await addTask({ user, id, data: "second", replace: true });
    await app.seen("handled", ["first", "second"]);
  });

  it("acknowledges a repeat without running the handler", async (t) => {
    const { app, link, user } = await start(t, { clock: true });
    await app.page.clock.pauseAt(Date.now() + 5000); // so that no timer sends the ack again
    link.swallows = ({ type }) => type === "ack" && link.count("sent", "ack") === 1;
    await app.run(handle);
    const { id } = await addTask({ user, data: "once" });
    await taskBecomes(id, "done");
    await app.seen("handled", ["once"]);
  });

  it("sends again an ack that a disconnect swallowed", async (t) => {
    const scene = await start(t);
    const { app, link, user } = scene;
    link.swallows = ({ type }) => type === "ack";
    await app.run(handle);
    const { id } = await addTask({ user, data: "once" });
    await eventually(() => assert(link.count("sent", "ack") > 0));
    await outage(scene, () => {
      link.swallows = () => false;
      link.hides = ({ type }) => type === "task"; // so that no repeat prompts it
    });
    await taskBecomes(id, "done");
    await app.seen("handled", ["once"]);
  });

  it("nacks with the handler's words, and runs it again at the next attempt", async (t) => {
    const { app, link, user } = await start(t);
    await app.run(() => {
      thump.onTask(({ data }) => {
        note("handled", data);
        if (notes.handled.length === 1) throw new Error("not now");
      });
    });
    const { id } = await addTask({ user, data: "twice" });
    await taskBecomes(id, "done");
    await app.seen("handled", ["twice", "twice"]);
    assert.equal(link.sent.find(({ type }) => type === "nack").detail, "not now");
  });

  it("keeps a task that came before there was a handler", async (t) => {
    const { app, link, user } = await start(t);
    const { id } = await addTask({ user, data: "early" });
    await eventually(() => assert(link.count("received", "task") > 0));
    link.hides = ({ type }) => type === "task";
    assert.equal((await getTask(id)).state, "pending");
    await app.run(handle);
    await taskBecomes(id, "done");
  });
}
