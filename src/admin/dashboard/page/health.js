// The cards for quotas, sinks, flow control and the store.

import { byId, h, render } from "./dom.js";
import { bytes, count, duration, moment, plural, unixSeconds } from "./format.js";
import { figure, groupName, meter, share, status } from "./parts.js";
import { onChange, worker } from "./worker.js";

const PARTITIONS_SHOWN = 3;
const NEARLY_FULL = 0.8;

const title = (name, kind, state) =>
  h("div", { class: "title" }, h("span", { class: "clip" }, h("b", {}, name), kind && h("span", { class: "muted" }, ` ${kind}`)), state);

function usage(label, used, limit, format) {
  const filled = limit === 0 ? 1 : share(used, limit);
  const tone = filled >= 1 ? "bad" : filled >= NEARLY_FULL ? "warn" : "sent";
  const amounts = h("span", { class: "muted" }, `${format(used)} of ${format(limit)}`);
  return h("div", { class: "usage" }, h("span", { class: "clip" }, label), amounts, meter(filled, tone));
}

function quota({ processor, name, scope, period, period_ends_at, runs_out_at, partitions }, now) {
  const limited = partitions.filter(({ limit }) => limit !== null);
  const end = runs_out_at && unixSeconds(runs_out_at);
  const isSpent = limited.some(({ used, limit }) => used >= limit);
  const state = isSpent
    ? status("bad", "Used up")
    : end
      ? status("warn", `Runs out in ${duration(end - now)}`)
      : status("good", `Lasts the ${period}`);
  // An override on other fields than the partition's has a count of its own, under the same name.
  const label = ({ group, override }) => [groupName(group), override && h("span", { class: "muted" }, " under ", h("bdi", {}, override))];
  const partition = (each) => usage(label(each), each.used, each.limit, each.unit === "bytes" ? bytes : count);
  const resets = moment(unixSeconds(period_ends_at), now);
  return h(
    "li",
    { "data-key": processor },
    title(name, scope === "fleet" && "fleet", state),
    limited.slice(0, PARTITIONS_SHOWN).map(partition),
    h("p", { class: "muted" }, end > now && !isSpent && `At this rate it lasts until ${moment(end, now)}. `, `Resets ${resets}.`),
  );
}

function sink({ id, type, is_overflow, up, last_error, buffer }, now) {
  const kind = [id !== type && type, is_overflow && "overflow"].filter(Boolean).join(", ");
  return h(
    "li",
    { "data-key": `${is_overflow} ${id}` },
    title(id, kind, up ? status("good", "Up") : status("bad", "Down")),
    buffer && usage(type === "archive" ? "Archive" : "Buffer", buffer.bytes, buffer.max_bytes, bytes),
    buffer?.events > 0 &&
      h("p", { class: "muted" }, `${plural(buffer.events, "event")}, the oldest from ${duration(buffer.oldest_age_seconds)} ago`),
    last_error &&
      h(
        "p",
        { class: `error ${up ? "muted" : "bad"}` },
        `Last error, ${duration(now - unixSeconds(last_error.time))} ago: `,
        h("bdi", {}, last_error.message),
      ),
  );
}

function flowControl({ launching, running, queued, rejected, launch_threshold, runs_threshold, backlog }) {
  const limited = (label, value, limit) => figure({ label, value: count(value), note: `of ${count(limit)}` });
  return h(
    "dl",
    { class: "figures compact" },
    limited("Launching", launching, launch_threshold),
    limited("Running", running, runs_threshold),
    limited("Queued", queued, backlog),
    figure({ label: "Rejected", value: count(rejected), note: "in all" }),
  );
}

function store({ up, workers }) {
  if (up) return h("li", {}, title(plural(workers, "worker"), "in the fleet", status("good", "Up")));
  const effect = h("p", { class: "muted" }, "This worker decides alone until the store is back.");
  return h("li", {}, title("Unreachable", null, status("bad", "Down")), effect);
}

onChange(() => {
  const { overview } = worker;
  if (!overview) return;
  const now = unixSeconds(overview.now);
  const quotas = overview.quotas.map((each) => quota(each, now));
  render(byId("quotas"), quotas.length ? quotas : h("li", { class: "muted" }, "This pipeline has none."));
  render(byId("sinks"), overview.sinks.map((each) => sink(each, now)));
  render(byId("flow-control"), flowControl(overview.flow_control));
  byId("store-card").hidden = !overview.store;
  render(byId("store"), overview.store && store(overview.store));
});
