// An application on another origin than the node's: a page, and a backend that gives it tokens.
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { newPage } from "./chromium.js";
import { becomes, NODE, token } from "./node.js";

const html = await readFile(new URL("app.html", import.meta.url), "utf8");
const server = createServer((_request, response) => {
  response.setHeader("Content-Type", "text/html");
  response.end(html.replace("NODE_URL", NODE));
});
await once(server.listen(0, "127.0.0.1").unref(), "listening");

/**
 * Opens app.html. With `clock`, the test may move the page's time.
 * `seen(name, expected)` waits until the page has noted exactly those values under the name.
 */
export async function openApp(t, { clock = false } = {}) {
  const page = await newPage(t, clock ? {} : undefined);
  if (clock) await page.clock.install();
  await page.exposeFunction("issue", token);
  await page.goto(`http://localhost:${server.address().port}/`);
  const noted = (name) => page.evaluate((name) => notes[name] ?? [], name);
  return {
    page,
    noted,
    run: (script, values) => page.evaluate(script, values),
    seen: (name, expected) => becomes(() => noted(name), expected),
    state: (expected) => becomes(() => page.evaluate(() => thump.state), expected),
  };
}
