// Prints the data of one push and one task, and ends.
import { Thump } from "thump-client";
import { WebSocket } from "ws";

const [node, token, since] = process.argv.slice(2);
const thump = new Thump(`${node}/ws`, { token, WebSocket });
const [push, task] = await Promise.all([
  new Promise((onPush) => thump.subscribe("public:a", { since, onPush })),
  new Promise((resolve) => thump.onTask(resolve)),
  new Promise((resolve) => thump.onTaskEnd(resolve)),
]);
console.log(JSON.stringify([push.data, task.data]));
thump.close();
