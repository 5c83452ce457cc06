// The line at the top: what is being lost, and what needs attention.

import { byId, h, render } from "./dom.js";
import { count, percent, plural, rate } from "./format.js";
import { share, status } from "./parts.js";
import { connectionState, onChange, worker } from "./worker.js";

function headline({ rates, totals, sinks, is_dry_run }) {
  const part = (perSecond) => [
    `${rate(perSecond)} events a second`,
    h("span", { class: "muted" }, `, ${percent(share(perSecond, rates.received))} of what arrives`),
  ];
  if (connectionState() !== "live") return "These figures are out of date";
  if (totals.received === 0) return "Waiting for the first event";
  if (rates.dropped > 0) return ["Dropping ", part(rates.dropped)];
  if (rates.overflowed > 0) return ["Overflowing ", part(rates.overflowed)];
  // The rates leave out what a sink loses or buffers.
  if (sinks.some((sink) => !sink.up)) return "A sink is not delivering";
  if (rates.received === 0) return "No events are arriving";
  return is_dry_run ? "Every event passes" : "Nothing is being dropped";
}

function problems({ ready, sinks, store, quotas, totals, flow_control }) {
  const down = sinks.filter((sink) => !sink.up).length;
  const spent = quotas.filter(({ partitions }) => partitions.some(({ used, limit }) => used >= limit)).length;
  return [
    !ready && status("bad", "Not ready"),
    down > 0 && status("bad", `${plural(down, "sink")} down`),
    store?.up === false && status("bad", "Store down"),
    totals.undelivered > 0 && status("bad", `${count(totals.undelivered)} undelivered`),
    totals.refused > 0 && status("warn", `${count(totals.refused)} refused`),
    spent > 0 && status("warn", `${plural(spent, "quota")} used up`),
    flow_control.queued > 0 && status("warn", `${plural(flow_control.queued, "sender")} queued`),
  ];
}

onChange(() => {
  const { overview } = worker;
  if (!overview) return;
  render(byId("summary"), h("h2", {}, headline(overview)), h("p", {}, problems(overview)));
  byId("dry-run").hidden = !overview.is_dry_run;
  render(byId("dry-run"), h("strong", {}, "Dry run. "), "Limits and overrides only count what they would drop.");
});
