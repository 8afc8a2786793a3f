import { signIn } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { form, input, row, submit } from "../parts/controls.js";
import { demo } from "../parts/demo.js";
import { brand, notice } from "../parts/layout.js";

/**
 * The page before sign-in.
 * @param {AbortSignal} signal
 * @param {string} [problem]
 */
export function welcome(signal, problem) {
  document.title = "Thump";
  const key = input("API key", "key", {
    type: "password",
    required: true,
    autocomplete: "current-password",
  });
  const signInForm = form((values) => signIn(values.key), row(key, submit("Sign in")));
  if (problem) signInForm.querySelector(".failure")?.append(notice(problem));

  const introduction = h(
    "div",
    { class: "introduction" },
    brand(),
    h("h1", {}, "Send a push.", h("br"), "Watch it land."),
    h("p", {}, "This page is already listening. Sign in to see nodes, tasks, users and channels."),
    signInForm,
    h(
      "small",
      {},
      "The key is the node’s ",
      h("code", {}, "--api-key"),
      ". A single node makes its own, keeps it in ",
      h("code", {}, "thump-data/secrets.json"),
      ", and prints a signed-in link when it starts in a terminal.",
    ),
  );
  return h("main", { class: "welcome" }, introduction, demo(signal));
}
