// Broadcasts a line of text, once, even if the request has to be repeated.
// Usage: node broadcast.mjs TEXT
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

const { THUMP_URL = "http://127.0.0.1:8080", THUMP_API_KEY } = process.env;

async function publish(push) {
  // A 503 means "may or may not be delivered". The id makes a repeat harmless.
  const body = JSON.stringify({ id: randomUUID(), ...push });
  for (let attempt = 1; ; attempt++) {
    const response = await fetch(`${THUMP_URL}/v1/pushes`, {
      method: "POST",
      headers: { Authorization: `Bearer ${THUMP_API_KEY}` },
      body,
    });
    const answer = await response.text();
    if (response.ok) return JSON.parse(answer);
    if (response.status < 500 || attempt === 5) throw new Error(answer);
    await sleep(1000 * (response.headers.get("Retry-After") ?? 1));
  }
}

console.log(await publish({ channel: "public:demo", data: { text: process.argv[2] } }));
