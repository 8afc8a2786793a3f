// The console in Chromium, against a real node.
import { describe } from "node:test";
import { accessTests } from "./console/access.js";
import { operationTests } from "./console/operations.js";
import { playgroundTests } from "./console/playground.js";
import { presentationTests } from "./console/presentation.js";

describe("access", accessTests); // in turn, since they share public:demo
describe("pages", { concurrency: 3 }, () => {
  playgroundTests();
  operationTests();
  presentationTests();
});
