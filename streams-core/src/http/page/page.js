// Asks for the instance's status each second, and fills the panels.

import { html, note, request, short, show, svg, table, whole } from "./elements.js";
import { drawTopology } from "./graph.js";
import { offerStores } from "./query.js";

/** Workers publish a few times a second, so a rate over one poll would flicker. */
const RATE_POLLS = 5;
const TREND_POLLS = 60;
const polls = [];
const trends = new Map();
let topology;
let showRates;

function samples(poll, name, labels = {}) {
  const matches = (sample) => Object.entries(labels).every(([label, value]) => sample.labels[label] === value);
  return (poll.metrics.get(`streams_${name}`) ?? []).filter(matches);
}

const sum = (found) => found.reduce((total, sample) => total + sample.value, 0);
const current = (name, labels) => samples(polls.at(-1), name, labels);

function rate(name, labels) {
  const [first, last] = [polls[0], polls.at(-1)];
  const rise = sum(samples(last, name, labels)) - sum(samples(first, name, labels));
  return rise > 0 ? (rise * 1000) / (last.time - first.time) : 0;
}

function tile(title, value, format) {
  const trend = [...(trends.get(title) ?? []), value].slice(-TREND_POLLS);
  if (polls.length > 1) trends.set(title, trend);
  const top = Math.max(...trend) * 1.15 || 1;
  const points = trend.map((each, index) => `${(index * 100) / Math.max(trend.length - 1, 1)},${31 - (each / top) * 30}`);
  const lines = [svg("polygon", { points: `0,32 ${points.join(" ")} 100,32` }), svg("polyline", { points: points.join(" ") })];
  const chart = svg("svg", { viewBox: "0 0 100 32", preserveAspectRatio: "none" }, ...(trend.length > 1 ? lines : []));
  return html("div", { class: "tile" }, html("span", { class: "quiet" }, title), html("strong", {}, format(value)), chart);
}

function showTiles() {
  const traffic = (metric, role) => {
    const names = new Set(topology.topics.filter((topic) => topic.role === role).map((topic) => topic.name));
    return [...names].reduce((total, topic) => total + rate(metric, { topic }), 0);
  };
  const [busy, idle] = [rate("worker_busy_seconds_total"), rate("worker_idle_seconds_total")];
  const commit = rate("commit_seconds_sum") / rate("commit_seconds_count") || 0;
  document.getElementById("tiles").replaceChildren(
    tile("Records in", traffic("consumed_records_total", "input"), (value) => `${short(value)}/s`),
    tile("Records out", traffic("produced_records_total", "output"), (value) => `${short(value)}/s`),
    tile("Lag", sum(current("lag_offsets")), short),
    tile("Commit time", commit * 1000, (value) => `${short(value)} ms`),
    tile("Workers busy", busy / (busy + idle) || 0, (value) => `${Math.round(value * 100)}%`),
    tile("State in memory", sum(current("store_cache_bytes")) / 2 ** 20, (value) => `${value.toFixed(1)} MiB`),
  );
}

function lagPanel() {
  const top = current("lag_offsets").reduce((most, sample) => Math.max(most, sample.value), 1);
  const rows = [...Map.groupBy(current("lag_offsets"), (sample) => sample.labels.topic)].map(([topic, partitions]) => {
    partitions.sort((a, b) => a.labels.partition - b.labels.partition);
    const bars = partitions.map(({ labels, value }) => {
      const bar = html("i", { title: `partition ${labels.partition}: ${whole(value)}` });
      bar.style.height = `${(value / top) * 100}%`;
      return bar;
    });
    return [topic, html("div", { class: "bars" }, ...bars), whole(sum(partitions))];
  });
  return rows.length ? table(null, rows, { class: "figures" }) : note("No input is being read here.");
}

function tasksPanel(plan) {
  if (!plan) return note("Waiting for a plan.");
  const seats = plan.tasks.flatMap((part, index) => part.map((seat, partition) => ({ ...seat, id: `${index}_${partition}` })));
  const restoring = new Set(current("task_state", { state: "restoring" }).map((sample) => sample.labels.task));
  const chips = (chosen, kind) =>
    chosen.map(({ id }) => {
      const state = kind === "active" && restoring.has(id) ? "restoring" : kind;
      return html("span", { class: `chip ${state}`, title: state }, id);
    });
  const row = (name, ...lists) => [name, html("div", { class: "chips" }, ...lists.flat())];
  const rows = plan.instances.map((instance, index) =>
    row(
      nameOf(instance) + (index === plan.me ? " (this)" : ""),
      chips(seats.filter((seat) => seat.active === index), "active"),
      chips(seats.filter((seat) => seat.standbys.includes(index)), "standby"),
    ),
  );
  const unowned = chips(seats.filter((seat) => seat.active === null), "unowned");
  return table(null, unowned.length ? [...rows, row("nobody", unowned)] : rows);
}

const nameOf = ({ name, endpoint, shard }) => (shard === null ? "" : `shard ${shard}, `) + (endpoint ?? name);

function restoresPanel() {
  const rows = [...Map.groupBy(current("restore_lag_offsets"), (sample) => sample.labels.store)].map(([store, lags]) => {
    const [left, length] = [sum(lags), Math.max(sum(current("restore_length_offsets", { store })), 1)];
    const bar = html("progress", { max: length, value: length - left });
    const partitions = lags.map((sample) => sample.labels.partition).sort((a, b) => a - b);
    return [`${store} [${partitions.join(", ")}]`, bar, left ? `${whole(left)} to go` : "caught up"];
  });
  return rows.length ? table(null, rows, { class: "figures" }) : note("Nothing is restoring.");
}

function errorsPanel(errors) {
  const rows = errors.map(({ time, message }) => [new Date(time).toLocaleString(), message]);
  return rows.length ? table(null, rows) : note("None since this instance started.");
}

function showState(state) {
  Object.assign(document.getElementById("state"), { textContent: state, className: `pill ${state}` });
}

async function read(path) {
  const response = await request(path);
  if (!response.ok) throw new Error(`${path} gave status ${response.status}`);
  return response.json();
}

async function refresh() {
  const status = await read("status");
  // The topology is fitted to the cluster as the instance starts.
  if (!topology || polls.at(-1)?.state === "starting") {
    topology = await read("topology");
    document.title = document.getElementById("application").textContent = topology.application_id;
    showRates = drawTopology(topology, document.getElementById("graph"));
  }
  polls.push({ time: performance.now(), state: status.state, metrics: Map.groupBy(status.metrics, (it) => it.name) });
  if (polls.length > RATE_POLLS) polls.shift();
  const { plan } = status;
  showState(status.state);
  document.getElementById("instance").textContent = plan
    ? `${nameOf(plan.instances[plan.me])} · ${plan.instances.length} in the group · generation ${plan.generation}`
    : "";
  showTiles();
  showRates(rate);
  show("lag", lagPanel());
  show("tasks", tasksPanel(plan));
  show("restores", restoresPanel());
  show("errors", errorsPanel(status.errors));
  offerStores(status.queryable);
}

for (;;) {
  await refresh().catch((error) => {
    console.error(error);
    showState("unreachable");
    // It may come back as another build, with its counters at zero.
    [topology, polls.length] = [undefined, 0];
  });
  await new Promise((resolve) => setTimeout(resolve, 1000));
}
