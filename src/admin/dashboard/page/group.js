// The panel for the group that the URL's fragment names: its history, its samples and its overrides.

import { request } from "./api.js";
import { createChart } from "./chart.js";
import { byId, h, isInUse, render } from "./dom.js";
import { clock, count, percent, rate, unixSeconds } from "./format.js";
import { prepareForm } from "./override-form.js";
import { overrideItems, renderOverrides } from "./overrides.js";
import { excessWord, figure, groupLimit, groupName, share } from "./parts.js";
import { poll } from "./poll.js";
import { connectionState, onChange, worker } from "./worker.js";

const HISTORY_SECONDS = 3600;

const [dialog, samples] = ["group", "samples"].map(byId);
const drawChart = createChart(byId("group-chart"));

let group = null;
let failure = null;

/** The processor's id and the group's key, or null while the panel is shut. */
function target() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const [id, key] = [fragment.get("processor"), fragment.get("group")];
  return id && key && worker.overview ? { id, key } : null;
}

const settings = () => worker.processors.find(({ id }) => id === target()?.id);

async function load(signal) {
  const wanted = target();
  return wanted && request(["processors", wanted.id, "groups", wanted.key], { signal });
}

const refresh = poll(load, (value, error) => {
  if (value && !group && settings()) prepareForm(settings(), value);
  [group, failure] = [value ?? group, error];
  draw();
});

function drawHistory(throttle, word) {
  const { start, step, admitted, excess } = group.series;
  const passing = Math.max(0, group.rate - group.excess_rate);
  const lost = `${percent(share(group.excess_rate, group.rate))} now, ${count(group.excess)} in all`;
  const origin = group.override ? `by ${group.override}` : throttle.adapt && "learned";
  render(
    byId("group-figures"),
    figure({ label: "Admitted", series: "sent", value: rate(passing), unit: "/s", note: `${count(group.admitted)} in all` }),
    figure({ label: word, series: "dropped", value: rate(group.excess_rate), unit: "/s", note: lost }),
    figure({ label: "Limit", value: groupLimit(group, throttle), note: origin }),
  );
  const lines = [
    { name: "sent", label: "Admitted", counts: admitted },
    { name: "dropped", label: word, counts: excess },
  ];
  drawChart({ start, step, range: HISTORY_SECONDS, lines });
}

function sample({ time, text, is_cut }) {
  const lines = text.trimEnd().split("\n").map((line, index) => [index > 0 && h("br", {}), line]);
  return h(
    "li",
    { "data-key": time },
    h("time", { class: "muted" }, clock(unixSeconds(time))),
    h("code", {}, lines, is_cut && h("span", { class: "muted" }, " … cut")),
  );
}

function drawSamples() {
  const isPaused = samples.querySelector("code") !== null && isInUse(samples);
  byId("samples-paused").hidden = !isPaused;
  if (isPaused) return;
  const remark = (text) => h("li", { class: "remark muted" }, text);
  if (group.samples === null) render(samples, remark("Log text is sensitive, so samples are kept only when api.token is set."));
  else render(samples, group.samples.length ? group.samples.map(sample) : remark("None lately."));
}

function problem() {
  if (failure?.status === 404) return "The worker does not know this group. It may have restarted, or forgotten the group.";
  return failure && connectionState() === "live" && `Not up to date: ${failure.message}.`;
}

function draw() {
  const processor = settings();
  const isKnown = Boolean(group && processor);
  byId("group-body").hidden = !isKnown;
  byId("group-problem").hidden = !problem();
  render(byId("group-problem"), problem());
  render(byId("group-title"), group ? groupName(group.group) : failure ? "Unknown group" : "Loading");
  render(byId("group-context"), [target()?.id, Object.keys(group?.group ?? {}).join(" / ")].filter(Boolean).join(" · "));
  if (!isKnown) return;

  drawHistory(processor, excessWord(processor));
  render(byId("samples-title"), processor.overflow_action === "drop" ? "Dropped lines" : "Lines over the limit");
  drawSamples();
  const applies = ({ id, include }) => id === group.override || include === group.query;
  renderOverrides(byId("group-overrides"), overrideItems(processor, applies));
  byId("override-form").hidden = processor.type !== "throttle";
  byId("no-override").hidden = processor.type === "throttle";
}

function follow() {
  group = failure = null;
  render(samples);
  render(byId("group-result"));
  draw();
  if (target()) dialog.showModal();
  else dialog.close();
  refresh();
}

function leave() {
  history.replaceState(null, "", location.pathname + location.search);
  follow();
}

byId("group-close").addEventListener("click", leave);
dialog.addEventListener("cancel", leave);
dialog.addEventListener("pointerdown", (event) => {
  if (event.clientX < dialog.getBoundingClientRect().left) leave();
});
addEventListener("hashchange", follow);

onChange(() => {
  if (Boolean(target()) !== dialog.open) follow();
  else if (dialog.open) draw();
});
