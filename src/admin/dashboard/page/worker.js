// What the page knows of the worker, and how fresh that is. Every view draws from here.

import { hasToken, request, setToken } from "./api.js";
import { poll } from "./poll.js";

const HISTORY_SECONDS = 3600;
const STALE_MS = 5000;
const SERIES = ["received", "sent", "dropped", "overflowed"];

export const worker = {
  /** `/v1/overview`, with the whole hour in its `series`. */
  overview: null,
  /** The settings from `/v1/processors`. */
  processors: [],
  /** When those two came, by `performance.now()`. */
  updatedAt: 0,
  error: null,
  needsToken: false,
  wasTokenWrong: false,
};

const listeners = [];
let waitingSince = null;

export const onChange = (listener) => listeners.push(listener);
export const notify = () => listeners.forEach((listener) => listener());
export const secondsSinceUpdate = () => (performance.now() - worker.updatedAt) / 1000;

export function connectionState() {
  if (worker.error?.status === 0) return "disconnected";
  if (worker.needsToken && !worker.error) return "locked";
  if (worker.error || (waitingSince !== null && performance.now() - waitingSince > STALE_MS)) return "stale";
  return worker.overview ? "live" : "connecting";
}

/** Appends newer points to a series, and keeps the last hour. */
function extend(old, recent) {
  const kept = (recent.start - old.start) / old.step;
  if (kept < 0 || kept > old.received.length) return recent;
  const surplus = Math.max(0, kept + recent.received.length - HISTORY_SECONDS / old.step);
  const join = (name) => [name, [...old[name].slice(0, kept), ...recent[name]].slice(surplus)];
  return { step: old.step, start: old.start + surplus * old.step, ...Object.fromEntries(SERIES.map(join)) };
}

async function loadOverview(signal) {
  const known = worker.overview;
  if (known) {
    const { start, step, received } = known.series;
    const recent = await request(["overview"], { query: { since: start + step * received.length }, signal });
    if (recent.worker === known.worker) return { ...recent, series: extend(known.series, recent.series) };
  }
  return request(["overview"], { signal });
}

async function load(signal) {
  if (worker.needsToken && !hasToken()) return null;
  waitingSince = performance.now();
  const overview = await loadOverview(signal);
  const { processors } = await request(["processors"], { signal });
  return { overview, processors, updatedAt: performance.now(), needsToken: false };
}

export const refreshWorker = poll(load, (answer, error) => {
  waitingSince = null;
  Object.assign(worker, answer, { error });
  if (error?.status === 401) {
    Object.assign(worker, { overview: null, needsToken: true, wasTokenWrong: hasToken(), error: null });
    setToken(null);
  }
  notify();
});
