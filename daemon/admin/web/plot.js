// The throughput and latency plots.

import { byId, el, show, svg } from "./dom.js";
import { age, latency, roughly } from "./format.js";

/**
 * @typedef {import("./api.js").Traffic} Traffic
 * @typedef {{label: string, tone: string, column: number, filled?: boolean}} Line
 * @typedef {{id: string, title: string, format: (value: number) => string, lines: Line[]}} Plot
 * @typedef {(value: number) => number} Scale
 */

/** @type {Plot[]} */
const PLOTS = [
  {
    id: "throughput",
    title: "Throughput",
    format: (rate) => `${roughly(rate)}/s`,
    lines: [
      { label: "delivered", tone: "good", column: 0, filled: true },
      { label: "failed", tone: "bad", column: 1 },
    ],
  },
  {
    id: "latency",
    title: "Latency",
    format: latency,
    lines: [
      { label: "median", tone: "accent", column: 2, filled: true },
      { label: "p99", tone: "violet", column: 3 },
    ],
  },
];

const SPANS = [60, 120, 240, 600];
const FRAME = { left: 64, right: 18, top: 8, bottom: 120, labels: 138 };

/** A round number, at least `value`, whose half is round too. @param {number} value */
function ceiling(value) {
  if (value <= 0) return 1;
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * ([1, 2, 3, 4, 6, 8].find((factor) => factor * unit >= value) ?? 10);
}

/** @param {Line} line @param {Traffic} traffic @param {Scale} x @param {Scale} y */
function trace(line, traffic, x, y) {
  /** @type {number[][][]} */
  const runs = [[]];
  traffic.points.forEach((point, index) => {
    const value = point[line.column];
    if (value === null) runs.push([]);
    else runs[runs.length - 1].push([x(index), y(value)]);
  });
  return runs
    .filter((run) => run.length > 0)
    .flatMap((run) => {
      const d = `M${run[0]}L${run.join(" ")}`; // the repeated start makes a dot of a lone point
      const floor = `V${FRAME.bottom}H${run[0][0]}Z`;
      return [
        line.filled && svg("path", { class: `area ${line.tone}`, d: d + floor }),
        svg("path", { class: `trace ${line.tone}`, d }),
      ];
    });
}

/**
 * @param {Plot} plot
 * @param {Traffic} traffic
 * @param {string} subject
 * @param {number | null} pointer  where it is over the figure, in pixels from the left
 */
function draw(plot, traffic, subject, pointer) {
  const figure = byId(plot.id);
  const { points, step } = traffic;
  const last = points.length - 1;
  const span = SPANS.find((seconds) => seconds >= last * step) ?? last * step;
  const right = figure.clientWidth - FRAME.right;
  const pitch = ((right - FRAME.left) * step) / span;
  const peak = Math.max(0, ...points.flatMap((p) => plot.lines.map((line) => p[line.column] ?? 0)));
  const top = ceiling(peak);
  const x = (/** @type {number} */ index) => right - (last - index) * pitch;
  const y = (/** @type {number} */ value) => FRAME.bottom - (value / top) * (FRAME.bottom - FRAME.top);

  const pointed = pointer === null ? -1 : last - Math.round((right - pointer) / pitch);
  const keys = plot.lines.map((line) => {
    const value = (points[pointed] ?? points[last])?.[line.column];
    const text = value == null ? "–" : plot.format(value);
    return el("span", `key ${line.tone}`, `${line.label} `, el("b", "", text));
  });
  const grid = [0, top / 2, top].flatMap((value) => [
    svg("path", { class: "grid", d: `M${FRAME.left},${y(value)}H${right}` }),
    svg("text", { x: FRAME.left - 8, y: y(value) + 4, "text-anchor": "end" }, plot.format(value)),
  ]);
  const times = ["end", "middle", "start"].map((anchor, n) => {
    const place = { x: right - (n * (right - FRAME.left)) / 2, y: FRAME.labels };
    return svg("text", { ...place, "text-anchor": anchor }, n ? `${age((n * span) / 2)} ago` : "now");
  });

  show(
    figure,
    el(
      "figcaption",
      "heading",
      el("h2", "", `${plot.title} `, el("span", "quiet", subject)),
      el("span", "legend", ...keys),
    ),
    svg(
      "svg",
      { role: "img", "aria-label": `${plot.title}, peaking at ${plot.format(peak)}` },
      ...grid,
      ...times,
      ...plot.lines.flatMap((line) => trace(line, traffic, x, y)),
      points[pointed] && svg("path", { class: "cursor", d: `M${x(pointed)},0V${FRAME.bottom}` }),
    ),
  );
}

/** @param {Traffic} traffic @param {string} endpoint  or "" for all */
export function showPlots(traffic, endpoint) {
  const subject = endpoint ? `${endpoint}, this relay` : "this relay";
  for (const plot of PLOTS) {
    const figure = byId(plot.id);
    figure.onpointermove = (event) =>
      draw(plot, traffic, subject, event.clientX - figure.getBoundingClientRect().left);
    figure.onpointerleave = () => draw(plot, traffic, subject, null);
    draw(plot, traffic, subject, null);
  }
}
