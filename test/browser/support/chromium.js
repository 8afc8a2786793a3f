import assert from "node:assert/strict";
import { after } from "node:test";
import { chromium } from "playwright-core";
import { PATIENCE } from "./node.js";

const browser = await chromium.launch({
  executablePath: process.env.THUMP_TEST_CHROMIUM,
  args: ["--disable-gpu", "--disable-quic", "--process-per-site"],
});
after(() => browser.close());

const shared = await browser.newContext();

/**
 * Opens a tab for one test, which fails on an uncaught error or a breach of the page's policy.
 * With options it has a browser context of its own, which is slower, and may change its clock or network.
 */
export async function newPage(t, options) {
  const page = await (options ? browser.newPage(options) : shared.newPage());
  page.setDefaultTimeout(PATIENCE);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("console", (line) => {
    if (line.text().includes("Content Security Policy")) faults.push(line.text());
  });
  t.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  return page;
}

let host;

/** Opens a frame for one test, which fails on an uncaught error. It costs a fraction of a tab. */
export async function newFrame(t, url) {
  host ??= shared.newPage().then((page) => page.goto(url, { timeout: PATIENCE }).then(() => page));
  const element = await (await host).evaluateHandle(async (src) => {
    const frame = Object.assign(document.createElement("iframe"), { src });
    await new Promise((onload) => document.body.append(Object.assign(frame, { onload })));
    frame.faults = [];
    for (const type of ["error", "unhandledrejection"]) {
      frame.contentWindow.addEventListener(type, (e) =>
        frame.faults.push(`${e.message ?? e.reason}`),
      );
    }
    return frame;
  }, url);
  t.after(async () => {
    const faults = await element.evaluate((frame) => frame.remove() ?? frame.faults);
    assert.deepEqual(faults, []);
  });
  return element.contentFrame();
}
