"use strict";
// Adds filtering, search, sorting and a theme switch. The page is complete without it.
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const [search, status, main] = [".search input", ".status", "main"].map((name) => document.querySelector(name));
const rows = new Map(all("tr[data-trace]").map((row) => [row.dataset.trace, row]));
const traces = all(".trace").map((section) => ({ section, row: rows.get(section.id), text: null }));
const ENTITIES = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&#34;": '"', "&#39;": "'" };
const MOST_HIGHLIGHTS = 500;
let wanted = "";

const unbuilt = (trace) => trace.section.querySelector(":scope > noscript");
const hasState = (element) => !wanted || element.dataset.states.split(" ").includes(wanted);

// The markup is the report's own, escaped when it was written.
function build(trace) {
  const markup = unbuilt(trace);
  if (markup) trace.section.innerHTML = markup.textContent;
}

function textOf(trace) {
  const markup = unbuilt(trace);
  return (trace.text ??= (
    markup
      ? markup.textContent.replace(/<[^>]*>/g, "").replace(/&(amp|lt|gt|#34|#39);/g, (entity) => ENTITIES[entity])
      : trace.section.textContent
  ).toLowerCase());
}

function filterCalls(section, query) {
  const holds = (element) => !query || element.textContent.toLowerCase().includes(query);
  const calls = all(".call", section);
  // A match elsewhere, such as in the trace's id, keeps all of its calls.
  const narrow = query && !(rows.size && !calls.some(holds));
  for (const call of calls) call.hidden = !hasState(call) || (narrow && !holds(call));
  for (const span of all(".span", section)) {
    span.classList.toggle("dim", Boolean((wanted && !span.classList.contains(wanted)) || (narrow && !holds(span) && !shownCall(span))));
  }
  return calls;
}

function shownCall(span) {
  const call = document.getElementById(span.id.replace(/-span$/, ""));
  return call && !call.hidden;
}

function highlight(query) {
  const ranges = [];
  for (const call of query ? all(".trace:not([hidden]) .call:not([hidden])") : []) {
    const walker = document.createTreeWalker(call, NodeFilter.SHOW_TEXT);
    while (ranges.length < MOST_HIGHLIGHTS && walker.nextNode()) {
      const node = walker.currentNode;
      const at = node.data.toLowerCase().indexOf(query);
      if (at < 0) continue;
      ranges.push(new StaticRange({ startContainer: node, startOffset: at, endContainer: node, endOffset: at + query.length }));
    }
  }
  CSS.highlights?.set("found", new Highlight(...ranges));
}

function refresh() {
  const query = search.value.trim().toLowerCase();
  const opened = location.hash.slice(1).split("-")[0];
  let matches = 0;
  let calls = [];
  for (const trace of traces) {
    const match = !trace.row || (hasState(trace.row) && (!query || textOf(trace).includes(query)));
    const shown = (match && matches < main.dataset.open) || trace.section.id === opened;
    matches += match;
    if (trace.row) trace.row.hidden = !match;
    trace.section.hidden = !shown;
    trace.section.classList.remove("closed");
    if (!shown) continue;
    build(trace);
    calls = filterCalls(trace.section, query);
  }
  const [count, total, noun] = rows.size
    ? [matches, traces.length, "traces"]
    : [calls.filter((call) => !call.hidden).length, calls.length, "calls"];
  status.textContent = wanted || query ? `${count} of ${total} ${noun}` : "";
  highlight(query);
}

function choose(state) {
  wanted = state;
  for (const button of all("[data-filter]")) button.setAttribute("aria-pressed", button.dataset.filter === state);
  refresh();
}

function followLink() {
  refresh();
  const target = document.getElementById(location.hash.slice(1));
  if (!target) return;
  if (target.hidden) {
    search.value = "";
    choose("");
  }
  if (target.matches("details")) target.open = true;
  target.scrollIntoView();
  target.focus({ preventScroll: true });
}

function sortBy(header) {
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of all(".index th")) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const keyed = [...rows.values()].map((row) => {
    const cell = row.cells[header.cellIndex];
    return [cell.dataset.sort ? Number(cell.dataset.sort) : cell.textContent.toLowerCase() || "\uffff", row];
  });
  keyed.sort(([a], [b]) => sign * (a < b ? -1 : a > b ? 1 : 0));
  const body = document.querySelector(".index tbody");
  body.replaceChildren(); // much faster than taking the rows out one by one
  body.append(...keyed.map(([, row]) => row));
}

for (const header of all(".index th")) {
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: header.textContent });
  button.addEventListener("click", () => sortBy(header));
  header.replaceChildren(button);
}
for (const button of all("[data-filter]")) button.addEventListener("click", () => choose(button.dataset.filter));
document.querySelector(".theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
});
search.addEventListener("input", refresh);
addEventListener("hashchange", followLink);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  search.focus();
});
for (const control of all(".bar [hidden]")) control.hidden = false;
followLink();

// Where a path is wider than its frame, start at the trouble.
for (const frame of all(".path .scroll")) {
  const box = frame.querySelector(".box:is(.flagged, .blocked)");
  if (box) frame.scrollLeft = box.getBoundingClientRect().left - frame.getBoundingClientRect().left - frame.clientWidth / 3;
}

// Gather the text to search in idle moments, so that the first key does not wait for it.
(function gather(next) {
  traces.slice(next, next + 20).forEach(textOf);
  if (rows.size && next < traces.length) setTimeout(gather, 0, next + 20);
})(0);
