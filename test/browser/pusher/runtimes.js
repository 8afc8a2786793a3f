// Runs the same client code in Node and in Chromium. A script is a function of a "world", which has
// the libraries, `connect`, `echo`, `note` and whatever earlier scripts left on it.
import Echo from "laravel-echo";
import Pusher from "pusher-js";
import { resume } from "../../../web/thump-pusher.js";
import { newFrame } from "../support/chromium.js";
import { becomes, NODE } from "../support/node.js";
import { BACKEND, clientOptions } from "./backend.js";

function furnish(world, options) {
  const key = "browser-key";
  world.notes = {};
  world.note = (name) => (value) => {
    world.notes[name] = [...(world.notes[name] ?? []), value ?? null];
  };
  world.connect = () => {
    world.pusher = new world.Pusher(key, options);
    return world.pusher;
  };
  world.echo = () => {
    const echo = new world.Echo({ broadcaster: "pusher", Pusher: world.Pusher, key, ...options });
    world.pusher = echo.connector.pusher;
    return echo;
  };
}

async function clientOn(t, run, user, friend) {
  await run(furnish, clientOptions(user, friend));
  const noted = (name) => run((world, name) => world.notes[name] ?? [], name);
  t.after(() => run((world) => void world.pusher.disconnect()).catch(() => {})); // a page may be gone
  return { run, noted, seen: (name, expected) => becomes(() => noted(name), expected) };
}

export const runtimes = {
  Node(t, user, friend) {
    const world = { Pusher, Echo, resume };
    return clientOn(t, async (script, value) => script(world, value), user, friend);
  },
  async Chromium(t, user, friend) {
    const page = await newFrame(t, BACKEND);
    await page.evaluate(async (node) => {
      const { resume } = await import(`${node}/thump-pusher.js`);
      window.world = { Pusher: window.Pusher, Echo: (await import("/echo.js")).default, resume };
    }, NODE);
    const run = (script, value) => page.evaluate(`(${script})(world, ${JSON.stringify(value)})`);
    return clientOn(t, run, user, friend);
  },
};
