// The worker's rates, now and over the last hour.

import { createChart } from "./chart.js";
import { byId, render } from "./dom.js";
import { count, rate } from "./format.js";
import { figure } from "./parts.js";
import { onChange, worker } from "./worker.js";

const LABELS = { received: "Received", sent: "Sent", dropped: "Dropped", overflowed: "Overflowed" };

const drawChart = createChart(byId("traffic-chart"));

function draw() {
  if (!worker.overview) return;
  const { rates, totals, series, sinks } = worker.overview;
  const hasOverflow = totals.overflowed > 0 || sinks.some((sink) => sink.is_overflow);
  const names = Object.keys(LABELS).filter((name) => name !== "overflowed" || hasOverflow);
  const toFigure = (name) =>
    figure({ label: LABELS[name], series: name, value: rate(rates[name]), unit: "/s", note: `${count(totals[name])} in all` });
  // Without this, a sink's outage would look like events that vanish.
  const hasBuffer = sinks.some((sink) => sink.buffer && sink.type !== "archive");
  const buffered = hasBuffer && figure({ label: "Buffered", value: count(totals.buffered), note: "on disk now" });
  render(byId("traffic-figures"), names.map(toFigure), buffered);
  drawChart({
    start: series.start,
    step: series.step,
    range: Number(byId("range").querySelector(":checked").value),
    lines: names.map((name) => ({ name, label: LABELS[name], counts: series[name] })),
  });
}

byId("range").addEventListener("change", draw);
onChange(draw);
