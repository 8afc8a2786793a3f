// The sending end: a push or a task, to any target.
import { fill, h } from "../../lib/dom.js";
import { when } from "../../lib/format.js";
import { withData } from "../../lib/json.js";
import { form, input, row, select, submit, textarea } from "../../parts/controls.js";
import { DEMO_CHANNEL } from "../../parts/demo.js";
import { card } from "../../parts/layout.js";
import { taskLink } from "../../parts/task.js";
import { DEMO_USER } from "./browser.js";

/** @typedef {import("../playground.js").Perform} Perform */

/** @param {Perform} perform */
export function backend(perform) {
  const forms = { Push: pushForm(perform), Task: taskForm(perform) };
  const body = h("div", {}, forms.Push);
  const choices = Object.entries(forms).map(([label, element]) => {
    const props = { type: "radio", name: "kind", checked: element === forms.Push };
    return h("label", {}, h("input", { ...props, onchange: () => fill(body, element) }), label);
  });
  return card(
    "Backend",
    h("div", { class: "switch", role: "radiogroup", "aria-label": "Send a" }, choices),
    body,
  );
}

/** @param {Perform} perform */
function pushForm(perform) {
  const outcome = h("small", { role: "status" });
  return form(
    async (values) => {
      fill(outcome);
      const body = withData(common(values), values.data);
      const { id } = await perform("Publish", { method: "POST", path: "/v1/pushes", body });
      fill(outcome, "Published as ", h("code", {}, id));
    },
    targetFields("channel"),
    textarea("Data (JSON)", "data", '{"text": "Hello"}'),
    h("div", { class: "row middle" }, submit("Publish"), outcome),
  );
}

/** @param {Perform} perform */
function taskForm(perform) {
  const outcome = h("small", { role: "status" });
  return form(
    async (values) => {
      fill(outcome);
      const schedule = {
        delay: duration(values.delay),
        hold: duration(values.hold),
        priority: values.priority ? Number(values.priority) : undefined,
        max_retries: values.retries ? Number(values.retries) : undefined,
      };
      const body = withData({ ...common(values), ...schedule }, values.data);
      const task = await perform("Schedule a task", { method: "POST", path: "/v1/tasks", body });
      fill(outcome, taskLink(task.id), " is due ", when(task.due_at));
    },
    targetFields("user"),
    row(
      input("Delay", "delay", { value: "3s", placeholder: "none" }),
      input("Hold", "hold", { placeholder: "none" }),
      input("Priority", "priority", { type: "number", min: 0, max: 9, placeholder: "auto" }),
      input("Retries", "retries", { type: "number", min: 0, max: 100, placeholder: "auto" }),
    ),
    textarea("Data (JSON)", "data", '{"text": "Your export is ready"}'),
    h("div", { class: "row middle" }, submit("Schedule"), outcome),
  );
}

/** @param {"channel" | "user"} initial */
function targetFields(initial) {
  const names = {
    channel: input("Channel", "channel", { value: DEMO_CHANNEL, required: true }),
    user: input("User", "user", { value: DEMO_USER, required: true }),
    all: null,
  };
  const name = h("div", { class: "contents" }, names[initial]);
  /** @param {{ target: { value: keyof typeof names } }} event */
  const onchange = ({ target }) => fill(name, names[target.value]);
  const labels = { channel: "A channel", user: "A user", all: "Everyone" };
  const to = select("To", "to", { [initial]: labels[initial], ...labels }, { onchange });
  return row(to, name, input("Event", "event", { placeholder: "optional" }));
}

/** The fields that pushes and tasks share. @param {Record<string, string>} values */
function common({ to, channel, user, event }) {
  return { channel, user, all: to === "all" || undefined, event: event || undefined };
}

/** The API takes seconds as a number, and "90s" as a string. @param {string} typed */
function duration(typed) {
  return /^\d+(\.\d+)?$/.test(typed) ? Number(typed) : typed || undefined;
}
