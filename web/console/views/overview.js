/** @import { NodeReport, Status, TaskState } from "../lib/types.js" */
import { fill, h } from "../lib/dom.js";
import { number, when } from "../lib/format.js";
import { href } from "../lib/route.js";
import { Chart } from "../parts/chart.js";
import { demo } from "../parts/demo.js";
import { badge, card, empty, notice, page, table } from "../parts/layout.js";
import { TASK_TONES } from "../parts/task.js";

const FIGURES = /** @type {const} */ ([
  ["connections", "Connections", "open", "info"],
  ["pushes_per_second", "Pushes", "a second", "accent"],
  ["deliveries_per_second", "Deliveries", "a second", "good"],
  ["attempts_per_second", "Task attempts", "a second", "warn"],
]);

/** @type {Record<string, string | undefined>} */
const BROKERS = { rabbitmq: "RabbitMQ", redis: "Redis" };

/** @param {import("../lib/route.js").Visit} visit */
export function overview({ monitor, signal }) {
  const charts = FIGURES.map(([field, title, unit, tone]) => ({
    field,
    chart: new Chart(title, unit, tone),
  }));
  const lead = h("span");
  const failure = h("div", { class: "failure" });
  const brokers = h("div", { class: "row" });
  const nodes = h("div");
  const tasks = h("div");

  monitor.watch(() => {
    const { status, error, samples } = monitor;
    for (const { field, chart } of charts) {
      const points = samples.map(({ at, nodes }) => ({
        at,
        value: nodes.reduce((sum, node) => sum + node[field], 0),
      }));
      chart.show(points, Boolean(monitor.nodes));
    }
    if (failure.textContent !== error) fill(failure, error && notice(error));
    if (status) fill(lead, summary(status));
    fill(brokers, status && brokerBadges(status));
    const unknown = error
      ? empty("Not known just now", "This fills in again by itself.")
      : h("p", { class: "loading" }, "Loading…");
    fill(nodes, monitor.nodes ? nodeTable(monitor.nodes) : unknown);
    fill(tasks, status?.tasks ? taskCounts(status.tasks) : unknown.cloneNode(true));
  }, signal);

  return page(
    "Overview",
    lead,
    failure,
    h(
      "div",
      { class: "charts" },
      charts.map(({ chart }) => chart.element),
    ),
    h("div", { class: "columns summary" }, demo(signal), card("Tasks", null, tasks)),
    card("Nodes", brokers, nodes),
  );
}

/** @param {Status} status */
function summary({ mode, node }) {
  return mode === "single"
    ? "A single node, with no brokers."
    : `The whole cluster, as ${node} sees it.`;
}

/** @param {Status} status */
function brokerBadges({ brokers }) {
  return Object.entries(brokers).map(([name, state]) =>
    badge(`${BROKERS[name] ?? name} ${state}`, state === "up" ? "good" : "bad"),
  );
}

/** @param {NodeReport[]} nodes */
function nodeTable(nodes) {
  const rows = nodes
    .toSorted((a, b) => a.id.localeCompare(b.id))
    .map((node) => [
      [h("b", {}, node.id), " ", node.draining && badge("draining", "warn")],
      number(node.connections),
      number(node.channels),
      number(node.pushes_per_second),
      number(node.deliveries_per_second),
      when(node.started_at),
      node.version,
    ]);
  return table(
    ["Node", "Connections", "Channels", "Pushes/s", "Deliveries/s", "Started", "Version"],
    rows,
  );
}

/** @param {Record<TaskState, number>} counts */
function taskCounts(counts) {
  const links = Object.entries(TASK_TONES).map(([state, tone]) => {
    const total = number(counts[/** @type {TaskState} */ (state)]);
    return h(
      "a",
      { href: href("tasks", { state }), "data-key": state },
      badge(state, tone),
      h("b", {}, total),
    );
  });
  return h("div", { class: "counts" }, links);
}
