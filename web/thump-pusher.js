// An add-on for pusher-js and Laravel Echo. After a reconnect, each channel goes on where it was.

/**
 * What this file uses of a pusher-js instance.
 * @typedef {object} Pusher
 * @property {{ state: string, bind_global(listener: (name: string, value: any) => void): unknown }} connection
 * @property {(name: string) => unknown} channel
 * @property {(event: string, data: unknown) => unknown} send_event
 * @property {() => void} connect
 * @property {() => void} disconnect
 */

/**
 * Where a channel is. `next` is the cursor of the event that is about to come. `subscription` is
 * pusher-js's object for the channel, which is another one after the page has left and rejoined it.
 * @typedef {{ subscription: unknown, cursor: string, next?: string }} Place
 */

/** @type {WeakSet<Pusher>} */
const resuming = new WeakSet();

/**
 * Gives every channel each of the backend's events once and in order, or calls `onReset`.
 * @param {Pusher | { connector: { pusher: Pusher } }} client pusher-js, or Echo
 * @param {{ onReset?: (channel: string) => void }} [options]
 */
export function resume(client, { onReset = warn } = {}) {
  const pusher = "connector" in client ? client.connector.pusher : client;
  if (resuming.has(pusher)) throw new Error("resume() was already called for this client");
  resuming.add(pusher);
  /** @type {Map<string, Place>} */
  const places = new Map();

  // Before pusher-js subscribes again.
  function sendCursors() {
    for (const [name, place] of places) {
      if (pusher.channel(name) !== place.subscription) places.delete(name);
      place.next = undefined;
    }
    const cursors = Object.fromEntries([...places].map(([name, { cursor }]) => [name, cursor]));
    pusher.send_event("thump:resume", { cursors });
  }

  /** @param {{ event: string, channel?: string, data: { cursor: string } }} frame */
  function follow({ event, channel, data }) {
    if (!channel) return;
    const place = places.get(channel);
    if (event === "pusher_internal:thump_cursor") {
      const subscription = pusher.channel(channel); // none if the page has just left
      if (subscription) places.set(channel, { subscription, cursor: data.cursor });
    } else if (!place) {
      return;
    } else if (event === "pusher_internal:thump_reset") {
      place.cursor = data.cursor;
      onReset(channel);
    } else if (event === "pusher_internal:thump_next") {
      place.next = data.cursor;
    } else if (place.next && !/^pusher(_internal)?:/.test(event)) {
      place.cursor = place.next;
      place.next = undefined;
    }
  }

  // A global listener runs before the page's own, so it runs even if one of those throws.
  pusher.connection.bind_global((name, value) => {
    if (name === "message") follow(value);
    if (name === "state_change" && value.current === "connected") sendCursors();
  });

  // The node must be asked for cursors at the start of a connection.
  if (pusher.connection.state === "connected") {
    pusher.disconnect();
    pusher.connect();
  }
}

/** @param {string} channel */
function warn(channel) {
  console.warn(`Thump: some events of ${channel} were lost; give resume() an onReset`);
}
