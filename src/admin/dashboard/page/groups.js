// The table of groups. The worker searches and ranks them, so only the first few ever come here.

import { request } from "./api.js";
import { columnsOf, sortGroups } from "./columns.js";
import { byId, h, isInUse, render } from "./dom.js";
import { count, plural } from "./format.js";
import { poll } from "./poll.js";
import { connectionState, onChange, worker } from "./worker.js";

const PAGE_SIZES = [15, 50, 200];
const TYPING_MS = 150;

const [picker, search, header, body, footer] = ["processor", "search", "group-columns", "group-rows", "groups-footer"].map(byId);

let sort = { id: "excess", isAscending: false };
let pageSize = PAGE_SIZES[0];
/** The last answer, with the processor and the text that it is for. */
let answer = null;
let failure = null;
let askedFor = null;
let shown = [];
let typingTimer;

const grouping = () => worker.overview?.processors.filter((processor) => processor.groups !== null) ?? [];

function currentProcessor() {
  const all = grouping();
  return all.find(({ id }) => id === picker.value) ?? all.find(({ type }) => type === "throttle") ?? all[0];
}

const columnsFor = (processor) => columnsOf(processor, worker.processors.find(({ id }) => id === processor.id));
const sortColumn = (columns) => columns.find(({ id }) => id === sort.id) ?? columns[1];

async function load(signal) {
  const processor = currentProcessor();
  askedFor = processor?.id;
  if (!processor) return null;
  const text = search.value.trim();
  const query = { sort: sortColumn(columnsFor(processor)).ranking, limit: pageSize, q: text };
  const { groups } = await request(["processors", processor.id, "groups"], { query, signal });
  return { groups, text, processor: processor.id, view: JSON.stringify([processor.id, query, sort]) };
}

const refresh = poll(load, (value, error) => {
  // What the reader has asked for replaces the rows even under the pointer.
  if (value && value.view !== answer?.view) shown = [];
  [answer, failure] = [value ?? answer, error];
  draw();
});

/** Keeps every row in its place. One that has left the ranking has no new figures, and new ones go last. */
function inShownOrder(groups) {
  const fresh = new Map(groups.map((group) => [group.key, group]));
  const places = new Set(shown.map(({ key }) => key));
  const kept = shown.map((group) => fresh.get(group.key) ?? { ...group, isOutdated: true });
  return [...kept, ...groups.filter(({ key }) => !places.has(key))].slice(0, 2 * pageSize);
}

function heading({ id, label }, isSorted) {
  const order = isSorted && (sort.isAscending ? "ascending" : "descending");
  const button = h("button", { "data-column": id, class: "clip" }, label);
  return h("th", { "data-key": id, scope: "col", class: id, "aria-sort": order }, button);
}

function row(group, columns) {
  const cells = columns.map(({ id, cell }) => h("td", { class: id }, cell(group)));
  return h("tr", { "data-key": group.key, class: group.isOutdated && "outdated" }, cells);
}

function footnote(processor, isLoaded) {
  const empty = (title, hint) => h("div", { class: "empty" }, h("strong", {}, title), hint && h("p", {}, hint));
  if (!processor) return empty("No groups", "This pipeline has no throttle, quota or sample.");
  if (failure && connectionState() === "live") return h("p", { class: "footnote bad" }, `Not up to date: ${failure.message}.`);
  if (!isLoaded) return empty("Loading groups");
  const { groups, text } = answer;
  if (!groups.length && text) return empty("No group matches", `None has “${text}” in a value.`);
  if (!groups.length) return empty("No groups yet", "A group appears with its first event.");
  const isFull = groups.length >= pageSize;
  const listed = isFull ? `The top ${groups.length}` : count(groups.length);
  return h(
    "p",
    { class: "footnote" },
    `${listed} of ${plural(Math.max(processor.groups, groups.length), "group")}`,
    !processor.enabled && ". This processor is disabled",
    isFull && pageSize < PAGE_SIZES.at(-1) && h("button", { class: "quiet" }, "Show more"),
  );
}

function draw() {
  const processor = currentProcessor();
  const option = ({ id, type }) => h("option", { "data-key": id, value: id }, id === type ? id : `${id} (${type})`);
  render(picker, grouping().map(option));
  picker.value = processor?.id;
  picker.hidden = grouping().length < 2;
  search.hidden = !processor;

  const columns = processor ? columnsFor(processor) : [];
  const isLoaded = processor && answer?.processor === processor.id;
  const sorted = isLoaded ? sortGroups(answer.groups, sortColumn(columns), sort.isAscending) : [];
  const isPaused = isLoaded && isInUse(body);
  shown = isPaused ? inShownOrder(sorted) : sorted;
  byId("groups-paused").hidden = !isPaused;
  render(header, columns.map((column) => heading(column, column === sortColumn(columns))));
  render(body, shown.map((group) => row(group, columns)));
  render(footer, footnote(processor, isLoaded));
}

header.addEventListener("click", ({ target }) => {
  const column = columnsFor(currentProcessor()).find(({ id }) => id === target.dataset.column);
  if (!column) return;
  sort = { id: column.id, isAscending: column.id === sort.id ? !sort.isAscending : Boolean(column.isAscending) };
  draw();
  refresh();
});

body.addEventListener("click", ({ target }) => {
  if (!target.closest("a") && getSelection().type !== "Range") target.closest("tr").querySelector("a").click();
});

body.addEventListener("keydown", (event) => {
  const { previousElementSibling, nextElementSibling } = event.target.closest("tr");
  const neighbour = { ArrowUp: previousElementSibling, ArrowDown: nextElementSibling }[event.key];
  if (!neighbour) return;
  event.preventDefault();
  neighbour.querySelector("a").focus();
});

footer.addEventListener("click", ({ target }) => {
  if (!target.closest("button")) return;
  pageSize = PAGE_SIZES.find((size) => size > pageSize) ?? pageSize;
  refresh();
});

search.addEventListener("input", () => {
  clearTimeout(typingTimer);
  typingTimer = setTimeout(refresh, TYPING_MS);
});

search.addEventListener("keydown", (event) => {
  if (event.key !== "ArrowDown" && event.key !== "Enter") return;
  event.preventDefault();
  body.querySelector("a")?.focus();
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.closest("input, dialog")) return;
  event.preventDefault();
  search.focus();
  search.select();
});

picker.addEventListener("change", refresh);

onChange(() => {
  if (currentProcessor()?.id !== askedFor) refresh();
  draw();
});
