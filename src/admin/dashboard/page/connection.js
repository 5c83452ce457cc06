// Says which worker this is, and whether its figures are live.

import { byId, h, render } from "./dom.js";
import { clock, duration, unixSeconds } from "./format.js";
import { status } from "./parts.js";
import { connectionState, onChange, secondsSinceUpdate, worker } from "./worker.js";

const STATES = {
  connecting: ["Connecting", "muted"],
  locked: ["Locked", "muted"],
  live: ["Live", "good"],
  stale: ["Stale", "warn"],
  disconnected: ["Disconnected", "bad"],
};

function notice(label, tone) {
  const { overview, error } = worker;
  const cause = error?.message ?? "the worker is slow to answer";
  const age = overview && [
    ` These figures are from ${clock(unixSeconds(overview.now))}`,
    // Hidden from screen readers, which would repeat the alert every second.
    h("span", { "aria-hidden": true }, `, ${duration(secondsSinceUpdate())} ago`),
    ".",
  ];
  return h("p", {}, h("strong", { class: tone }, `${label}: `), `${cause}.`, age, " Trying again.");
}

function describe({ version, now, started_at }) {
  return ` · v${version} · up ${duration(unixSeconds(now) - unixSeconds(started_at))}`;
}

onChange(() => {
  const state = connectionState();
  const [label, tone] = STATES[state];
  const isBehind = state === "stale" || state === "disconnected";
  document.body.classList.toggle("behind", isBehind);
  document.title = `${isBehind ? `${label} · ` : ""}logweir · ${location.host}`;
  byId("dashboard").hidden = !worker.overview;
  render(byId("worker"), location.host, worker.overview && describe(worker.overview));
  render(byId("connection"), status(tone, label));
  for (const element of document.querySelectorAll(".notice")) render(element, isBehind && notice(label, tone));
});
