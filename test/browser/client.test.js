// thump.js on a page of another origin, against a single node.
import { describe } from "node:test";
import { channelTests } from "./client/channels.js";
import { broadcastTests, connectionTests } from "./client/connection.js";
import { frameworkTests } from "./client/frameworks.js";
import { presenceTests } from "./client/presence.js";
import { streamTests } from "./client/streams.js";
import { subscriberTests } from "./client/subscribers.js";
import { taskTests } from "./client/tasks.js";
import { tokenTests } from "./client/tokens.js";
import { userTests } from "./client/users.js";

describe("broadcasts", broadcastTests); // in turn, with no other page open
describe("the client", { concurrency: 8 }, () => {
  // Those that wait longest come first.
  streamTests();
  taskTests();
  tokenTests();
  userTests();
  presenceTests();
  connectionTests();
  channelTests();
  subscriberTests();
  frameworkTests();
});
