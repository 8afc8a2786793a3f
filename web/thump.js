// Thump's browser client. The API is described in thump.d.ts.
/** @import * as T from "./thump.js" */

const QUIET = 25_000; // silence before a ping
const PATIENCE = 10_000; // for a pong, a hello or a token
const RESEND = 3_000;
const REMEMBER = 600_000; // a task that is over
const FINAL = [1003, 1007, 1008, 1009, 4001, 4003];

/** @implements {T.Thump} */
export class Thump {
  /** @type {T.State} */ state = "connecting";
  /** @type {WebSocket | undefined} */ #socket;
  /** @type {Map<string, Channel>} */ #channels = new Map();
  /** @type {Map<string, Job>} */ #jobs = new Map();
  /** @type {Map<number, (reply: any) => void>} */ #requests = new Map();
  /** @type {Set<(task: T.Task<any>) => unknown>} */ #onTask = new Set();
  /** @type {Set<(end: T.TaskEnd) => void>} */ #onTaskEnd = new Set();
  /** @type {Set<T.StateListener>} */ #onState = new Set();
  #url;
  #options;
  #token;
  #ticker;
  #retry = 0;
  #ref = 0;
  #turn = 0; // of the connection; what an earlier one awaited is dropped
  #failures = 0;
  #expiries = 0;
  #changedAt = 0;
  #pingAt = 0;
  #deadline = Infinity;

  /** @param {string | URL} url @param {T.Options} options */
  constructor(url, options = {}) {
    this.#url = new URL(url, globalThis.location?.href).href.replace(/^http/, "ws");
    this.#options = { ...options, WebSocket: options.WebSocket ?? globalThis.WebSocket };
    if (!this.#options.WebSocket) throw new TypeError("pass a class as the WebSocket option");
    this.#token = new Token(options.getToken, options.token);
    this.#ticker = setInterval(() => this.#tick(), 1000);
    globalThis.addEventListener?.("online", this.#wake);
    globalThis.addEventListener?.("visibilitychange", this.#wake);
    this.#connect();
  }

  /** @param {string} name @param {T.SubscribeOptions<any>} options */
  subscribe(name, options = {}) {
    if (this.state === "closed") throw new Error("this Thump is closed");
    const listener = { ...options };
    const shared = this.#channels.get(name);
    const channel = shared ?? new Channel(name, options.since);
    this.#channels.set(name, channel);
    channel.add(listener);
    if (!shared) this.#join(channel);
    return {
      get cursor() {
        return channel.cursor;
      },
      unsubscribe: () => {
        if (channel.listeners.delete(listener) && !channel.listeners.size) this.#leave(channel);
      },
    };
  }

  /** @param {(task: T.Task<any>) => unknown} handler */
  onTask(handler) {
    queueMicrotask(() => {
      for (const job of this.#jobs.values()) this.#run(job);
    });
    return listen(this.#onTask, handler);
  }

  /** @param {(end: T.TaskEnd) => void} listener */
  onTaskEnd(listener) {
    return listen(this.#onTaskEnd, listener);
  }

  /** @param {T.StateListener} listener */
  onState(listener) {
    const remove = listen(this.#onState, listener);
    call(listener, this.state);
    return remove;
  }

  close() {
    this.#drop({ code: 1000, message: "closed by the page" }, true);
  }

  async #connect() {
    const turn = ++this.#turn;
    clearTimeout(this.#retry);
    this.#deadline = Date.now() + PATIENCE;
    this.#setState("connecting");
    const token = await this.#token.get().catch((error) => {
      if (turn === this.#turn) this.#drop(problem(error));
      return undefined;
    });
    try {
      if (turn === this.#turn) this.#open(token);
    } catch (error) {
      this.#drop(problem(error, "url"), true);
    }
  }

  /** @param {string} [token] */
  #open(token) {
    const url = new URL(this.#url);
    for (const channel of this.#channels.values()) {
      // A token subscribes to these two at once, so their cursors go in the URL.
      channel.automatic = !!token && ["@me", "@all"].includes(channel.name);
      if (channel.automatic && channel.cursor) {
        url.searchParams.set(`since[${channel.name}]`, channel.cursor);
      }
    }
    const protocols = token ? ["thump.v1", `bearer.${token}`] : [];
    const socket = /** @type {WebSocket} */ (new this.#options.WebSocket(url.href, protocols));
    this.#socket = socket;
    socket.onmessage = ({ data }) => this.#receive(JSON.parse(data));
    socket.onerror = () => {}; // a close follows
    socket.onclose = ({ code, reason }) => {
      let final = FINAL.includes(code) || (code >= 4100 && code < 4200);
      if (code === 4002) final = !this.#token.expire() || ++this.#expiries > 4;
      this.#drop({ code, message: reason || "the connection was lost" }, final);
    };
  }

  /** @param {T.Problem} cause */
  #drop(cause, final = false) {
    if (this.state === "closed") return;
    this.#turn++;
    this.#deadline = Infinity;
    this.#requests.clear();
    clearTimeout(this.#retry);
    if (this.#socket) {
      this.#socket.onmessage = this.#socket.onclose = null;
      this.#socket.close();
    }
    for (const channel of this.#channels.values()) channel.live = false;
    if (final) {
      clearInterval(this.#ticker);
      globalThis.removeEventListener?.("online", this.#wake);
      globalThis.removeEventListener?.("visibilitychange", this.#wake);
    } else {
      if (this.state === "open" && Date.now() - this.#changedAt > PATIENCE) this.#failures = 0;
      this.#retry = setTimeout(() => this.#connect(), backoff(this.#failures++));
    }
    this.#setState(final ? "closed" : "waiting", cause);
  }

  /** @param {T.State} state @param {T.Problem} [cause] */
  #setState(state, cause) {
    if (state === this.state) return;
    this.state = state;
    this.#changedAt = Date.now();
    for (const listener of [...this.#onState]) {
      if (state === this.state) call(listener, state, cause);
    }
  }

  // Deadlines are times of day, not timers, so sleep and slowed timers cannot skew them.
  #tick() {
    const now = Date.now();
    if (now > this.#deadline) this.#drop({ code: 1006, message: "no answer in time" });
    if (this.state !== "open") return;
    if (now > this.#pingAt) this.#ping();
    if (this.#token.due()) this.#refresh();
    for (const channel of this.#channels.values()) {
      if (now > channel.joinAt || (channel.live && channel.token.due())) this.#join(channel);
    }
    let budget = 50; // stays under the server's rate limit
    for (const [key, job] of this.#jobs) {
      if (now < job.until) continue;
      if (job.step !== "acking") this.#jobs.delete(key);
      else if (budget-- > 0) this.#ack(job);
    }
  }

  #wake = () => {
    if (this.state === "waiting") this.#connect();
    else if (this.state === "open") this.#ping();
  };

  #ping() {
    if (this.#deadline < Infinity) return;
    this.#deadline = Date.now() + PATIENCE;
    this.#send({ type: "ping" });
  }

  async #refresh() {
    try {
      this.#send({ type: "refresh", token: await this.#token.get() });
    } catch (error) {
      call(this.#options.onError, problem(error));
    }
  }

  /** @param {object} frame @param {(reply: any) => void} [onReply] */
  #send(frame, onReply) {
    if (this.state !== "open") return;
    const ref = onReply && ++this.#ref;
    if (ref) this.#requests.set(ref, onReply);
    this.#socket?.send(JSON.stringify({ ...frame, ref }));
  }

  /** @param {any} frame */
  #receive(frame) {
    this.#deadline = Infinity;
    this.#pingAt = Date.now() + QUIET;
    const onReply = this.#requests.get(frame.ref);
    const channel = this.#channels.get(frame.channel);
    if (onReply) {
      this.#requests.delete(frame.ref);
      onReply(frame);
    } else if (frame.type === "hello") {
      const waiting = [...this.#channels.values()].filter((each) => !each.automatic);
      this.#expiries = 0;
      this.#setState("open");
      for (const each of waiting) this.#join(each);
    } else if (frame.type === "task" || frame.type === "task_end") {
      this.#task(frame);
    } else if (channel?.live || channel?.automatic) {
      this.#deliver(channel, frame);
    } else if (frame.type === "error") {
      call(this.#options.onError, frame);
    }
  }

  /** @param {Channel} channel */
  async #join(channel) {
    if (this.state !== "open") return;
    const turn = this.#turn;
    const join = ++channel.joins;
    const current = () =>
      turn === this.#turn && join === channel.joins && channel === this.#channels.get(channel.name);
    channel.joinAt = Date.now() + PATIENCE;
    try {
      const token = await channel.token.get();
      if (!current()) return;
      const { name, live } = channel;
      const since = live ? undefined : channel.cursor;
      channel.joinAt = Infinity;
      // The server replays nothing to a channel that is subscribed already.
      if (since && (token || name[0] === "@")) this.#unsubscribe(name);
      // Until the reply, the channel's frames may be those of an earlier subscription.
      this.#send({ type: "subscribe", channel: name, since, token }, (reply) => {
        // A renewal that lost the race with the expiry would leave a hole.
        if (current() && live === channel.live) this.#deliver(channel, reply);
      });
    } catch (error) {
      if (current()) channel.retry(problem(error));
    }
  }

  /** @param {Channel} channel @param {any} frame */
  #deliver(channel, frame) {
    if (frame.type !== "error" && frame.type !== "unsubscribed") return channel.receive(frame);
    const { reason, code = reason, message = `unsubscribed: ${reason}` } = frame;
    if (reason) channel.live = false;
    if (code === "unavailable") channel.retry({ code, message });
    else if (code === "expired" && channel.token.expire()) channel.retry();
    else {
      this.#leave(channel);
      channel.emit("onError", { code, message });
      channel.listeners.clear();
    }
  }

  /** @param {Channel} channel */
  #leave({ name }) {
    this.#channels.delete(name);
    this.#unsubscribe(name);
  }

  /** @param {string} name */
  #unsubscribe(name) {
    this.#send({ type: "unsubscribe", channel: name }, () => {});
  }

  /** @param {any} frame */
  #task(frame) {
    const key = `${frame.revision}:${frame.id}`;
    const until = Date.now() + REMEMBER;
    const job = this.#jobs.get(key) ?? { task: frame, step: "new", until };
    this.#jobs.set(key, job);
    if (frame.type === "task_end") {
      Object.assign(job, { step: "over", until });
      for (const listener of [...this.#onTaskEnd]) call(listener, frame);
    } else if (job.step === "acking" || job.step === "over") this.#ack(job);
    else if (job.step === "new" || job.step === "nacked") {
      this.#run(Object.assign(job, { task: frame, step: "new", until }));
    }
  }

  /** @param {Job} job */
  async #run(job) {
    if (job.step !== "new" || !this.#onTask.size) return;
    Object.assign(job, { step: "running", until: Infinity });
    try {
      await Promise.all([...this.#onTask].map(async (handler) => handler(job.task)));
      this.#ack(job);
    } catch (error) {
      const { id, revision } = job.task;
      Object.assign(job, { step: "nacked", until: 0 });
      this.#send({ type: "nack", id, revision, detail: problem(error).message.slice(0, 200) });
    }
  }

  /** @param {Job} job */
  #ack(job) {
    const { id, revision } = job.task;
    Object.assign(job, { step: "acking", until: Date.now() + RESEND });
    this.#send({ type: "ack", id, revision }, ({ code }) => {
      if (code === "unavailable") return;
      Object.assign(job, { step: "over", until: Date.now() + REMEMBER });
    });
  }
}

/** @typedef {{ task: T.Task, step: Step, until: number }} Job */
/** @typedef {"new" | "running" | "nacked" | "acking" | "over"} Step */

// What the subscriptions to one channel share.
class Channel {
  /** @type {Set<T.SubscribeOptions>} */ listeners = new Set();
  /** @type {T.Member[] | undefined} */ members;
  token = new Token();
  live = false;
  automatic = false;
  failures = 0;
  joins = 0;
  joinAt = Infinity;

  /** @param {string} name @param {string} [cursor] */
  constructor(name, cursor) {
    this.name = name;
    this.cursor = cursor;
  }

  /** @param {T.SubscribeOptions} listener */
  add(listener) {
    const missed = listener.since && listener.since !== this.cursor;
    this.token.fetch ??= listener.getToken;
    this.listeners.add(listener);
    queueMicrotask(() => {
      if (!this.listeners.has(listener)) return;
      if (this.live) call(listener.onSubscribed);
      if (missed) call(listener.onReset);
      if (this.members) call(listener.onMembers, this.members);
    });
  }

  /** @param {any} frame */
  receive(frame) {
    const { type, cursor, user, info } = frame;
    const before = this.members;
    const renewed = type === "subscribed" && this.live;
    if (cursor && !renewed) this.cursor = cursor;
    if (type === "push") this.emit("onPush", frame);
    else if (type === "reset") this.emit("onReset");
    else if (type === "subscribed") {
      Object.assign(this, { live: true, failures: 0, joinAt: Infinity });
      this.members = frame.members ?? before;
      if (!renewed) this.emit("onSubscribed");
    } else if (type === "join" || type === "leave") {
      this.members = before?.filter((member) => member.user !== user) ?? [];
      if (type === "join") this.members.push({ user, info });
    }
    if (this.members !== before) this.emit("onMembers", this.members);
  }

  /** @param {T.Problem} [cause] */
  retry(cause) {
    this.joinAt = Date.now() + backoff(this.failures++);
    if (cause) this.emit("onError", cause);
  }

  /** @param {keyof T.SubscribeOptions & `on${string}`} name @param {any} [value] */
  emit(name, value) {
    for (const listener of [...this.listeners]) {
      if (this.listeners.has(listener)) call(listener[name], value);
    }
  }
}

// A JWT, kept for four fifths of its life.
class Token {
  value = "";
  staleAt = 0;
  askedAt = 0;

  /** @param {T.GetToken} [fetch] @param {string} [value] */
  constructor(fetch, value) {
    this.fetch = fetch;
    if (value) this.set(value);
  }

  /** @param {string} value */
  set(value) {
    const payload = /^\s*[\w-]+\.([\w-]+)\.[\w-]*\s*$/.exec(value)?.[1];
    if (!payload) throw new TypeError("the token is not a JWT");
    const { exp, iat = 0 } = JSON.parse(atob(payload.replace(/-/g, "+").replace(/_/g, "/")));
    const left = exp - Date.now() / 1000;
    // The device's clock may be wrong either way; iat is by the issuer's.
    this.staleAt = Date.now() + 800 * Math.min(left > 0 ? left : Infinity, exp - iat);
    this.value = value.trim();
  }

  async get() {
    if (this.fetch && Date.now() >= this.staleAt) {
      this.askedAt = Date.now();
      this.set(await this.fetch());
    }
    return this.value || undefined;
  }

  due() {
    return this.fetch && this.value && Date.now() > Math.max(this.staleAt, this.askedAt + RESEND);
  }

  expire() {
    this.staleAt = 0;
    return this.fetch;
  }
}

// Full jitter, from the first retry, spreads a dead node's clients.
/** @param {number} failures */
function backoff(failures) {
  return Math.random() * Math.min(1000 * 2 ** failures, 20_000);
}

/** @param {any} error */
function problem(error, code = "token") {
  return { code, message: String(error?.message ?? error) };
}

/** @template L @param {Set<L>} listeners @param {L} listener */
function listen(listeners, listener) {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

/** @param {Function | undefined} listener @param {unknown[]} values */
function call(listener, ...values) {
  try {
    listener?.(...values);
  } catch (error) {
    (globalThis.reportError ?? console.error)(error);
  }
}
