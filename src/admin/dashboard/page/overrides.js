// The emergency overrides in force: what each catches, how long it has left, and undoing it.

import { request } from "./api.js";
import { byId, h, isInUse, render } from "./dom.js";
import { allowance, count, countdown, plural } from "./format.js";
import { onChange, refreshWorker, secondsSinceUpdate, worker } from "./worker.js";

const MISSES = {
  excluded: "passed under the throttle's exclude",
  not_included: "are outside the throttle's include",
  missing_field: "lack a field that it groups by",
  shadowed: "came under a newer override",
};
const REACH = { fleet: "on every worker", disk: "on this worker", memory: "on this worker until it stops" };

export function showResult(element, tone, text) {
  render(element, h("span", { class: tone }, text));
}

/** Sets or ends an override, and says in `result` how that went. */
export async function changeOverride(processorId, name, options, result) {
  showResult(result, "muted", "Sending…");
  try {
    const { warning } = await request(["processors", processorId, "overrides", name], options);
    const done = `The override ${name} ${options.method === "PUT" ? "is set" : "has ended"}.`;
    showResult(result, warning ? "warn" : "good", warning ? `${done} Note that ${warning}.` : done);
  } catch (error) {
    // Without a refusal, the change may have been made and only its answer lost.
    const isRefused = error.status >= 400 && error.status < 500;
    showResult(result, "bad", `${isRefused ? "Not changed" : "It is not known whether that was done"}: ${error.message}.`);
  }
  result.scrollIntoView({ block: "nearest" });
  refreshWorker();
}

function effect({ unlimited, threshold, threshold_bytes }, window) {
  if (unlimited) return "No limit";
  if (threshold === 0) return "Admits nothing";
  return `Held to ${allowance({ events: threshold, bytes: threshold_bytes, window })}`;
}

function catches({ matched, seen, missed }) {
  const misses = Object.entries(MISSES).filter(([cause]) => missed?.[cause] > 0);
  const isIdle = matched === 0 && seen > 0;
  return [
    h("p", { class: isIdle ? "warn" : "muted" }, isIdle ? `Matched none of ${plural(seen, "event")}` : `Matched ${plural(matched, "event")}`),
    misses.map(([cause, text]) => h("p", { class: "warn" }, `${count(missed[cause])} of its events ${text}`)),
  ];
}

function item(processor, override) {
  const { id, include, reason, stored, expires_in_seconds } = override;
  const left = expires_in_seconds === null ? "no end" : `${countdown(expires_in_seconds - secondsSinceUpdate())} left`;
  const place = worker.processors.filter(({ type }) => type === "throttle").length > 1 && ` by ${processor.id}`;
  const names = { "data-processor": processor.id, "data-name": id };
  return h(
    "li",
    { "data-key": JSON.stringify([processor.id, id]) },
    h(
      "div",
      { class: "title" },
      h("code", { class: "clamp" }, include),
      h("span", { role: "timer" }, left),
      h("button", { ...names, "aria-label": `Undo ${id}` }, "Undo"),
    ),
    h("p", { class: "muted" }, effect(override, processor.window), place, stored && ` ${REACH[stored]}`),
    catches(override),
    reason && h("p", { class: "muted clamp" }, "“", h("bdi", {}, reason), "”"),
  );
}

export function overrideItems(processor, isWanted = () => true) {
  return (processor.emergency_overrides ?? []).filter(isWanted).map((override) => item(processor, override));
}

/** Fills a list of overrides. While it is in use, a new one goes last, so that no Undo takes another's place. */
export function renderOverrides(list, items, placeholder) {
  const keys = [...list.children].map(({ dataset }) => dataset.key);
  const place = ({ dataset }) => (keys.includes(dataset.key) ? keys.indexOf(dataset.key) : keys.length);
  const ordered = isInUse(list) ? items.toSorted((a, b) => place(a) - place(b)) : items;
  render(list, items.length ? ordered : placeholder);
}

for (const [list, result] of [["overrides", "overrides-result"], ["group-overrides", "group-result"]]) {
  byId(list).addEventListener("click", ({ target, detail }) => {
    const { processor, name } = target.dataset;
    // The second click of a double click would land on the next override.
    if (name === undefined || detail > 1) return;
    // The button is about to go, and would take the keyboard's place in the page with it.
    byId(`${list}-title`).focus({ preventScroll: true });
    changeOverride(processor, name, { method: "DELETE" }, byId(result));
  });
}

onChange(() => {
  const items = worker.processors.flatMap((processor) => overrideItems(processor));
  renderOverrides(byId("overrides"), items, h("li", { class: "muted" }, "None. Open a group to change its limit for a while."));
});
