// A chart of rates over time, which the pointer or the arrow keys read out.

import { h, render } from "./dom.js";
import { clock, compact, rate } from "./format.js";
import { timeTicks, valueTicks } from "./scales.js";

const MARGIN = { top: 10, right: 6, bottom: 24, left: 42 };
const SHORTEST_SPAN = 60;
const TICK_SPACING = { x: 90, y: 36 };
const KEY_STEPS = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, PageDown: -12, PageUp: 12, Home: -Infinity, End: Infinity };

/** The points in range, each at the end of its step. The axis grows with the history, up to `range`. */
function layOut({ start, step, range, lines }, width, height) {
  const to = start + step * lines[0].counts.length;
  const points = lines[0].counts
    .map((_, index) => ({ time: start + step * (index + 1), rates: lines.map(({ counts }) => counts[index] / step), index }))
    .filter(({ time, index }) => time >= to - range && lines[0].counts[index] !== null);
  const from = Math.min(points[0]?.time ?? to, to - SHORTEST_SPAN);
  const [left, right, top, bottom] = [MARGIN.left, width - MARGIN.right, MARGIN.top, height - MARGIN.bottom];
  const highest = Math.max(0, ...points.flatMap((point) => point.rates));
  const levels = valueTicks(highest, Math.max(2, Math.floor((bottom - top) / TICK_SPACING.y)));
  const x = (time) => Math.round((left + ((time - from) / (to - from)) * (right - left)) * 10) / 10;
  const y = (value) => Math.round(bottom - (value / levels.at(-1)) * (bottom - top)) + 0.5;
  return { points, from, to, left, right, top, bottom, levels, x, y };
}

function axes({ from, to, left, right, bottom, levels, x, y }) {
  const { times, hasSeconds } = timeTicks(from, to, (right - left) / TICK_SPACING.x);
  const level = (value) => [
    h("line", { x1: left, x2: right, y1: y(value), y2: y(value) }),
    h("text", { x: left - 8, y: y(value) + 4, "text-anchor": "end" }, compact(value)),
  ];
  const label = (time) => h("text", { x: x(time), y: bottom + 18, "text-anchor": "middle" }, clock(time, hasSeconds));
  return h("g", { class: "axes" }, levels.map(level), times.filter((time) => x(time) < right - 20).map(label));
}

/** Splits the points where some were not recorded. */
function unbrokenRuns(points) {
  return [...Map.groupBy(points, (point, position) => point.index - position).values()];
}

function curve({ points, x, y }, name, line, marked) {
  const runs = unbrokenRuns(points);
  const trace = (run) => run.map(({ time, rates }) => `${x(time)},${y(rates[line])}`).join("L");
  const area = (run) => `M${x(run[0].time)},${y(0)}L${trace(run)}V${y(0)}Z`;
  return h(
    "g",
    { class: name },
    h("path", { class: "area", d: runs.map(area).join("") }),
    h("path", { class: "line", d: runs.map((run) => `M${trace(run)}h0`).join("") }),
    marked && h("circle", { cx: x(marked.time), cy: y(marked.rates[line]), r: 3.5 }),
  );
}

/** Gives the function that draws `{start, step, range, lines: [{name, label, counts}]}` in `element`. */
export function createChart(element) {
  const [canvas, readout] = [h("svg", { "aria-hidden": true }), h("div", { class: "readout" })];
  element.append(canvas, readout);
  Object.assign(element, { tabIndex: 0, role: "slider" });
  let data, layout;
  // The pointer reads whatever is under it, while the keyboard stays with one moment.
  let pointerX = null;
  let chosenTime = null;

  function selectedPoint() {
    if (pointerX === null && chosenTime === null) return null;
    const distance = ({ time }) => Math.abs(pointerX === null ? time - chosenTime : layout.x(time) - pointerX);
    return layout.points.reduce((best, point) => (distance(point) < distance(best) ? point : best), layout.points[0]);
  }

  function showReadout(point) {
    readout.hidden = !point;
    if (!point) return;
    const row = ({ name, label }, line) =>
      h("p", {}, h("span", { class: `legend ${name}` }, label), h("b", {}, `${rate(point.rates[line])}/s`));
    render(readout, h("p", { class: "muted" }, clock(point.time)), data.lines.map(row));
    const [x, width] = [layout.x(point.time), readout.offsetWidth];
    readout.style.left = `${Math.max(0, x + 12 + width > layout.right ? x - 12 - width : x + 12)}px`;
  }

  function announce(point) {
    const rates = point && data.lines.map(({ label }, line) => `${label} ${rate(point.rates[line])}`);
    element.ariaValueMax = Math.max(0, layout.points.length - 1);
    element.ariaValueNow = Math.max(0, layout.points.indexOf(point));
    element.ariaValueText = point ? `${clock(point.time)}: ${rates.join(", ")} a second` : "No history yet";
  }

  function draw() {
    if (!data || !element.clientWidth) return;
    layout = layOut(data, element.clientWidth, element.clientHeight);
    const { points, left, right, top, bottom, x } = layout;
    const selected = selectedPoint();
    const centre = { class: "placeholder", x: (left + right) / 2, y: (top + bottom) / 2 - 6, "text-anchor": "middle" };
    render(
      canvas,
      axes(layout),
      selected && h("line", { class: "cursor", x1: x(selected.time), x2: x(selected.time), y1: top, y2: bottom }),
      data.lines.map(({ name }, line) => curve(layout, name, line, selected ?? points.at(-1))),
      !points.length && h("text", centre, "The first point comes in a few seconds"),
    );
    showReadout(selected);
    announce(selected ?? points.at(-1));
  }

  function select(x, time) {
    [pointerX, chosenTime] = [x, time];
    draw();
  }

  const follow = (event) => select(event.clientX - element.getBoundingClientRect().left, null);
  element.addEventListener("pointerdown", follow);
  element.addEventListener("pointermove", follow);
  // A finger hides the readout, so it stays after a touch, until the chart loses the focus.
  element.addEventListener("pointerleave", (event) => event.pointerType === "touch" || select(null, null));
  element.addEventListener("pointercancel", () => select(null, null));
  element.addEventListener("focus", () => select(pointerX, layout?.to ?? null));
  element.addEventListener("blur", () => select(null, null));
  element.addEventListener("keydown", (event) => {
    if (!(event.key in KEY_STEPS) || event.altKey || !layout?.points.length) return;
    event.preventDefault();
    const { points } = layout;
    const position = points.indexOf(selectedPoint() ?? points.at(-1)) + KEY_STEPS[event.key];
    select(null, points[Math.max(0, Math.min(points.length - 1, position))].time);
  });
  new ResizeObserver(draw).observe(element);

  return (latest) => {
    data = latest;
    draw();
  };
}
