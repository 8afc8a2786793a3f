// The network between a page and the node, which a test can watch and break.
import { once } from "node:events";
import { WebSocket, WebSocketServer } from "ws";
import { NODE } from "./node.js";

export async function openLink(t) {
  const server = new WebSocketServer({
    host: "127.0.0.1",
    port: 0,
    verifyClient: () => !link.down,
  });
  await once(server, "listening");
  const link = {
    url: `ws://127.0.0.1:${server.address().port}/ws`,
    /** While true, new connections are refused. */
    down: false,
    /** Says which of the page's frames are lost. */
    swallows: () => false,
    /** And which of the node's. */
    hides: () => false,
    requests: [],
    sent: [],
    received: [],
    /** Ends the connections without a word. */
    cut() {
      for (const socket of server.clients) socket.terminate();
    },
    close(code) {
      for (const socket of server.clients) socket.close(code);
    },
    /** Leaves the present connections open, and carries nothing more on them. */
    silence() {
      for (const socket of server.clients) socket.silent = true;
    },
    count: (frames, type) => link[frames].filter((frame) => frame.type === type).length,
  };

  server.on("connection", (page, { url, headers }) => {
    const protocols = headers["sec-websocket-protocol"]?.split(/, */) ?? [];
    link.requests.push({ url, protocols });
    const node = new WebSocket(NODE.replace("http", "ws") + url, protocols);
    node.on("error", () => {}); // a close follows
    node.on("message", (text) => {
      if (page.silent || link.hides(JSON.parse(text))) return;
      link.received.push(JSON.parse(text));
      page.send(String(text));
    });
    page.on("message", (text) => {
      const frame = JSON.parse(text);
      link.sent.push(frame);
      if (!page.silent && !link.swallows(frame)) node.send(String(text));
    });
    node.on("close", (code) =>
      code === 1005 || code === 1006 ? page.terminate() : page.close(code),
    );
    page.on("close", () => node.terminate());
  });
  t.after(() => {
    link.cut();
    server.close();
  });
  return link;
}
