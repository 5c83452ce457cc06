// The columns of the table of groups.

import { h } from "./dom.js";
import { bytes, count, percent, rate } from "./format.js";
import { excessWord, groupLimit, groupName, meter, share } from "./parts.js";

const excessShare = (group) => share(group.excess_rate, group.rate);
const totalBytes = (group) => group.admitted_bytes + group.excess_bytes;
const perSecond = (value) => h("span", { class: value < 0.005 && "muted" }, rate(value), h("span", { class: "unit" }, "/s"));

function limitValue({ allowance, used, limit }) {
  if (allowance) return (allowance.events ?? allowance.bytes) / allowance.window;
  return limit == null || used === undefined ? Number.MAX_VALUE : share(used, limit);
}

function link(group, processor) {
  const href = `#${new URLSearchParams({ processor: processor.id, group: group.key })}`;
  return h(
    "div",
    {},
    h("a", { href, class: "clip" }, groupName(group.group)),
    group.override && h("span", { class: "tag" }, "override"),
  );
}

/**
 * `ranking` is how the worker picks the groups to send, and `value` how they are then sorted here.
 * The stylesheet leaves out some columns, by `id`, where there is no room.
 */
export function columnsOf(processor, settings) {
  const columns = [
    {
      id: "name",
      label: [...processor.group_by, ...(processor.group_by_pattern ? ["pattern"] : [])].join(" / ") || "Group",
      ranking: "events",
      isAscending: true,
      value: (group) => Object.values(group.group ?? {}).join(" "),
      cell: (group) => link(group, processor),
    },
    { id: "rate", label: "Rate", ranking: "events", value: (group) => group.rate, cell: (group) => perSecond(group.rate) },
    { id: "limit", label: "Limit", ranking: "events", value: limitValue, cell: (group) => groupLimit(group, settings) },
    {
      id: "excess",
      label: excessWord(processor),
      ranking: "excess",
      value: (group) => group.excess_rate,
      cell: (group) => perSecond(group.excess_rate),
    },
    {
      id: "share",
      label: processor.overflow_action === "drop" ? "Share dropped" : "Share over",
      ranking: "excess",
      value: excessShare,
      cell: (group) => [
        meter(excessShare(group), "dropped"),
        h("span", { class: excessShare(group) === 0 && "muted" }, percent(excessShare(group))),
      ],
    },
    {
      id: "total",
      label: "In all",
      ranking: "excess",
      value: (group) => group.excess,
      cell: (group) => h("span", { class: group.excess === 0 && "muted" }, count(group.excess)),
    },
    { id: "bytes", label: "Volume", ranking: "bytes", value: totalBytes, cell: (group) => bytes(totalBytes(group)) },
    settings?.exclude && {
      id: "excluded",
      label: "Excluded",
      ranking: "excluded",
      value: (group) => group.excluded,
      cell: (group) => count(group.excluded),
    },
  ];
  return columns.filter(Boolean);
}

export function sortGroups(groups, { value }, isAscending) {
  const compare = (a, b) => (typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : a - b);
  return groups.toSorted((a, b) => compare(value(a), value(b)) * (isAscending ? 1 : -1) || b.rate - a.rate);
}
