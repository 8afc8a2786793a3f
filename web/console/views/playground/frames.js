/** @import { Entry } from "../../parts/feed.js" */
import { h } from "../../lib/dom.js";
import { count } from "../../lib/format.js";
import { payload } from "../../parts/code.js";
import { pushEntry } from "../../parts/feed.js";
import { taskLink } from "../../parts/task.js";

/** Puts a server's frame in words, unless it is only housekeeping. @param {any} frame @returns {Entry | undefined} */
export function frameEntry(frame) {
  const kind = frame.type;
  const channel = h("b", {}, frame.channel);
  switch (kind) {
    case "hello":
      return {
        kind,
        tone: "good",
        title: [h("b", {}, frame.user || "anonymous"), ` on node ${frame.node}`],
      };
    case "subscribed": {
      const present = frame.members && ` · ${count(frame.total ?? frame.members.length, "member")}`;
      return { kind, tone: "info", title: [channel, present] };
    }
    case "unsubscribed":
      return { kind, tone: "info", title: [channel, frame.reason && ` · ${frame.reason}`] };
    case "join":
    case "leave":
      return { kind, tone: "info", title: [channel, ` · ${frame.user}`] };
    case "push":
      return pushEntry(frame);
    case "reset":
      return { kind, tone: "warn", title: [channel, " · some pushes are gone for good"] };
    case "task":
      return {
        kind,
        tone: "warn",
        title: [taskLink(frame.id), ` · attempt ${frame.attempt}`],
        body: payload(frame.data),
      };
    case "task_end":
      return { kind: "task end", tone: "good", title: [taskLink(frame.id), ` · ${frame.state}`] };
    case "error":
      return { kind, tone: "bad", title: frame.message };
    default:
      return undefined;
  }
}
