/** A connection to Thump that reconnects, resumes and renews its tokens by itself. */
export class Thump {
  /**
   * Starts connecting.
   * @param url A node's `/ws`. In a page it may be relative; `http` and `https` work too.
   */
  constructor(url: string | URL, options?: Options);
  readonly state: State;
  /** Listens to a channel, to `"@me"` (pushes to this user) or to `"@all"` (pushes to everyone). */
  subscribe<Data = unknown>(channel: string, options?: SubscribeOptions<Data>): Subscription;
  /**
   * Handles each id and revision of a task once. The task is acknowledged when the handler
   * resolves. If it throws, the task is nacked and the next attempt runs the handler again.
   */
  onTask<Data = unknown>(handler: (task: Task<Data>) => unknown): Remove;
  /** Hears that a task was acknowledged, cancelled or replaced, perhaps in another tab. */
  onTaskEnd(listener: (end: TaskEnd) => void): Remove;
  /** Hears the state now and at each change. `waiting` and `closed` come with their cause. */
  onState(listener: StateListener): Remove;
  /** Ends the connection and every subscription for good. */
  close(): void;
}

export interface Options {
  /** A JWT. The client stops when it expires, unless there is a `getToken` too. */
  token?: string;
  /** Fetches a JWT: at the start, before each expiry, and again with backoff if it throws. */
  getToken?: GetToken;
  /** Hears of trouble that belongs to no subscription and leaves the connection open. */
  onError?: (problem: Problem) => void;
  /** The class to connect with where there is no global one, such as that of the package `ws`. */
  WebSocket?: new (
    url: string,
    protocols: string[],
  ) => unknown;
}

export interface SubscribeOptions<Data = unknown> {
  /** The cursor to resume from. Without it, pushes start from now. */
  since?: string;
  /** Fetches a channel token, for a channel that the connection's token does not grant. */
  getToken?: GetToken;
  /** Pushes published from now on will arrive. Called again after each reconnect. */
  onSubscribed?: () => void;
  onPush?: (push: Push<Data>) => void;
  /** Some pushes are gone for good: reload your state. Pushes go on afterwards. */
  onReset?: () => void;
  /** The whole member list of a presence channel, at the start and at each change. */
  onMembers?: (members: Member[]) => void;
  /** The codes `token` and `unavailable` are retried. Any other ends the subscription. */
  onError?: (problem: Problem) => void;
}

export interface Subscription {
  /** How far the channel has been delivered. Keep it to pass as `since` in another page. */
  readonly cursor: string | undefined;
  unsubscribe(): void;
}

export interface Push<Data = unknown> {
  channel: string;
  id: string;
  event?: string;
  /** Absent from a volatile push. */
  cursor?: string;
  data: Data;
}

export interface Task<Data = unknown> {
  id: string;
  revision: number;
  event?: string;
  attempt: number;
  data: Data;
}

export interface TaskEnd {
  id: string;
  revision: number;
  state: string;
}

export interface Member {
  user: string;
  info?: unknown;
}

export interface Problem {
  /**
   * A WebSocket close code, an error code of the server, `token` when `getToken` failed,
   * or `url` when the browser refused the address.
   */
  code: number | string;
  message: string;
}

export type State = "connecting" | "open" | "waiting" | "closed";
export type StateListener = (state: State, cause?: Problem) => void;
export type GetToken = () => string | Promise<string>;
/** Removes the listener. */
export type Remove = () => void;
