// The form that sets a timed override. Updates never write to it, so what is half typed stays.

import { byId } from "./dom.js";
import { allowance } from "./format.js";
import { changeOverride, showResult } from "./overrides.js";
import { worker } from "./worker.js";

const NAME_LENGTH = 40;

const [form, result] = ["override-form", "group-result"].map(byId);
const fields = form.elements;

let processorId;
/** The group's query, and what the field made of it: a field cannot hold a line break. */
let query, queryInField;

/** Starts the form from the group's query and its present limit. */
export function prepareForm(processor, group) {
  form.reset();
  processorId = processor.id;
  fields.include.value = query = group.query ?? "";
  queryInField = fields.include.value;
  const window = [1, 60, 3600].find((seconds) => seconds >= processor.window) ?? 3600;
  fields.unit.value = `events/${window}`;
  if (group.allowance?.events) fields.amount.value = Math.ceil((group.allowance.events * window) / group.allowance.window);
  enableAmount();
}

function enableAmount() {
  fields.amount.disabled = fields.unit.disabled = fields.kind.value !== "limit";
}

/** As `logweir ctl limit` does it: the threshold is scaled to the throttle's window, and the burst is as typed. */
function limitKeys(window) {
  if (fields.kind.value === "unlimited") return { unlimited: true };
  if (fields.kind.value === "block") return { threshold: 0, burst: 0 };
  const [unit, seconds] = fields.unit.value.split("/");
  const amount = fields.amount.valueAsNumber * (unit === "kB" ? 1000 : 1);
  const threshold = Math.floor((amount * window) / seconds);
  if (threshold === 0) return null;
  return unit === "kB" ? { threshold_bytes: threshold, burst_bytes: amount } : { threshold, burst: amount };
}

/** The name of the override that has this query, so that it is replaced, or else a new one made of its words. */
function nameFor(include, taken) {
  const same = taken.find((override) => override.include.trim() === include);
  if (same) return same.id;
  const stem = [...(include.match(/[\p{L}\p{N}]+/gu)?.join("-") ?? "all")].slice(0, NAME_LENGTH).join("");
  let name = stem;
  for (let number = 2; taken.some(({ id }) => id === name); number++) name = `${stem}-${number}`;
  return name;
}

form.addEventListener("change", enableAmount);

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const { window, emergency_overrides } = worker.processors.find(({ id }) => id === processorId);
  const keys = limitKeys(window);
  if (!keys) {
    const least = allowance({ events: 1, window });
    return showResult(result, "bad", `That is less than this throttle can count. The least is ${least}, or admit nothing.`);
  }
  const include = fields.include.value === queryInField ? query : fields.include.value.trim();
  const body = { ...keys, include, ttl: fields.ttl.value, reason: fields.reason.value.trim() || null };
  changeOverride(processorId, nameFor(include, emergency_overrides), { method: "PUT", body }, result);
});
