// Small pieces that several views share.

import { h } from "./dom.js";
import { allowance } from "./format.js";

const EXCESS_WORDS = { drop: "Dropped", no_action: "Would drop", overflow_routing: "Overflowed", delay: "Delayed" };

/** What becomes of a processor's excess. */
export const excessWord = (processor) => EXCESS_WORDS[processor.overflow_action] ?? "Excess";

export const share = (part, whole) => (whole > 0 ? Math.min(1, part / whole) : 0);

export const status = (tone, text) => h("span", { class: `status ${tone}` }, text);

/** A bar for a share that the text beside it also gives. */
export function meter(filled, tone) {
  const bar = h("rect", { width: `${(filled * 100).toFixed(1)}%`, height: "100%" });
  return h("svg", { class: `meter ${tone}`, "aria-hidden": true }, bar);
}

/** One entry of a `dl.figures`. With `series`, it is also that line's legend. */
export function figure({ label, value, unit, note, series }) {
  return h(
    "div",
    { "data-key": label },
    h("dt", { class: series && `legend ${series}` }, label),
    h("dd", { class: "value" }, value, unit && h("span", { class: "unit" }, unit)),
    note && h("dd", { class: "muted small" }, note),
  );
}

/** A group's values, each isolated so that right-to-left text cannot reorder its neighbours. */
export function groupName(fields) {
  const remark = (text) => h("i", { class: "muted" }, text);
  if (fields === null) return remark("groups past max_groups");
  const names = Object.entries(fields).map(([field, value], index) => [
    index > 0 && h("span", { class: "muted" }, " / "),
    value ? h("bdi", {}, value) : remark(`${value === null ? "no" : "empty"} ${field}`),
  ]);
  return names.length ? names : remark("all events");
}

/** The limit in force for a group of a throttle or a quota. */
export function groupLimit(group, settings) {
  if (settings?.type !== "quota") return group.allowance ? allowance(group.allowance) : "none";
  // A quota's overrides may count in another unit than the quota does, so only the share is certain.
  return group.limit == null ? "none" : `${Math.floor(share(group.used, group.limit) * 100)}% used`;
}
