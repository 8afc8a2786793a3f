import { type State, Thump } from "thump-client";

const thump = new Thump("/ws", { getToken: async () => "token", WebSocket });
thump.subscribe<{ home: number }>("scores", { onPush: ({ data }) => data.home.toFixed() });
thump.onTask<string>(async ({ data }) => data.trim());
export const state: State = thump.state;

// @ts-expect-error: data is unknown until its type is given
thump.subscribe("scores", { onPush: ({ data }) => data.home });
// @ts-expect-error: there is no such option
thump.subscribe("scores", { onMessage() {} });
