// Draws each sub-topology from left to right. A topic appears wherever it is read or written, so there is no cycle.

import { html, short, svg } from "./elements.js";

const [WIDTH, HEIGHT, GAP, ROW, MARGIN] = [136, 44, 56, 60, 2];

/** Returns a function that writes the edges' rates, given one that tells a metric's. */
export function drawTopology(topology, container) {
  const labels = [];
  container.replaceChildren();
  const parts = topology.subtopologies.map((part) => layOut(part, topology));
  // One scale for all.
  const columns = Math.max(...parts.flatMap(({ boxes }) => boxes.map((box) => box.column))) + 1;
  const width = columns * (WIDTH + GAP) - GAP + 2 * MARGIN;
  parts.forEach(({ boxes, edges, rows }, index) => {
    const lines = edges.map((edge) => drawEdge(edge, labels));
    const picture = svg("svg", { viewBox: `0 0 ${width} ${rows * ROW}`, role: "img" }, ...lines, ...boxes.map(drawBox));
    Object.assign(picture.style, { minWidth: `${width * 0.75}px`, maxWidth: `${width}px` });
    container.append(html("h3", {}, `Sub-topology ${index}`), picture);
  });
  return (rate) => {
    for (const { group, text, metric } of labels) {
      const perSecond = rate(...metric);
      text.textContent = `${short(perSecond)}/s`;
      group.classList.toggle("flowing", perSecond > 0);
    }
  };
}

function layOut(part, topology) {
  const [boxes, edges] = [new Map(), []];
  const topicBox = (name, side) => {
    const role = topology.topics.find((topic) => topic.name === name)?.role;
    const internal = role === "repartition";
    const title = internal ? name.slice(topology.application_id.length + 1).replace(/-repartition$/, "") : name;
    const key = `${side} ${name}`;
    if (!boxes.has(key)) {
      boxes.set(key, { title, detail: internal ? "repartition topic" : "topic", tip: name, kind: "topic", column: 0 });
    }
    return boxes.get(key);
  };
  const connect = (from, to, metric) => {
    to.column = Math.max(to.column, from.column + 1);
    edges.push({ from, to, metric });
  };
  const sentBy = (node) => ["operator_records_total", { node: String(node) }];
  // Parents come before their children.
  for (const node of part.nodes) {
    const stores = node.stores.length ? `\nstores: ${node.stores.join(", ")}` : "";
    const box = {
      title: node.name ?? node.operator,
      detail: node.name ? node.operator : "",
      tip: `${node.operator} ${node.name ?? ""}${stores}`,
      kind: stores ? "stateful" : "operator",
      column: 0,
    };
    boxes.set(node.id, box);
    if (node.reads) connect(topicBox(node.reads, "in"), box, sentBy(node.id));
    for (const parent of node.parents) {
      const above = part.nodes.find((other) => other.id === parent);
      // A bypassed repartition passes on what it gets.
      connect(boxes.get(parent), box, sentBy(above.operator === "repartition_if_needed" ? node.id : parent));
    }
    for (const topic of node.writes) {
      const isSink = !node.name && node.parents.length === 1;
      connect(box, topicBox(topic, "out"), isSink ? sentBy(node.parents[0]) : ["produced_records_total", { topic }]);
    }
  }
  return { boxes: [...boxes.values()], edges, rows: assignRows([...boxes.values()], edges) };
}

/** Puts each box in the first free row from its parent's. A long edge takes a row in each column that it crosses. */
function assignRows(boxes, edges) {
  const spots = [...boxes];
  for (const edge of edges) {
    edge.way = [edge.from];
    for (let column = edge.from.column + 1; column < edge.to.column; column++) {
      spots.push({ column, after: edge.way.at(-1) });
      edge.way.push(spots.at(-1));
    }
    edge.to.after ??= edge.way.at(-1);
    edge.way.push(edge.to);
  }
  for (const column of [...new Set(spots.map((spot) => spot.column))].sort((a, b) => a - b)) {
    const wanted = (spot) => spot.after?.row ?? 0;
    let free = 0;
    for (const spot of spots.filter((spot) => spot.column === column).sort((a, b) => wanted(a) - wanted(b))) {
      spot.row = Math.max(free, wanted(spot));
      free = spot.row + 1;
    }
  }
  return Math.max(...spots.map((spot) => spot.row)) + 1;
}

const left = (spot) => MARGIN + spot.column * (WIDTH + GAP);
const middle = (spot) => (spot.row + 0.5) * ROW;

function drawEdge({ way, metric }, labels) {
  const steps = way.slice(1).map((spot, index) => {
    const bend = left(spot) - GAP / 2;
    return `H${left(spot) - GAP} C${bend} ${middle(way[index])} ${bend} ${middle(spot)} ${left(spot)} ${middle(spot)}`;
  });
  const path = svg("path", { d: `M${left(way[0]) + WIDTH} ${middle(way[0])} ${steps.join(" ")}` });
  // Beside the end that has its own row, where the line is not.
  const [from, to] = way.slice(-2);
  const y = from.row === to.row ? middle(to) - 11 : Math.max(middle(from), middle(to)) + 11;
  const text = svg("text", { x: left(to) - GAP / 2, y });
  const group = svg("g", { class: "edge" }, path, text);
  labels.push({ group, text, metric });
  return group;
}

function drawBox(box) {
  const [x, y] = [left(box) + WIDTH / 2, middle(box)];
  const fit = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
  const rx = box.kind === "topic" ? HEIGHT / 2 : 7;
  return svg(
    "g",
    { class: box.kind },
    svg("title", {}, box.tip),
    svg("rect", { x: left(box), y: y - HEIGHT / 2, width: WIDTH, height: HEIGHT, rx }),
    svg("text", { x, y: box.detail ? y - 7 : y }, fit(box.title, 18)),
    svg("text", { x, y: y + 9, class: "detail" }, fit(box.detail, 21)),
  );
}
