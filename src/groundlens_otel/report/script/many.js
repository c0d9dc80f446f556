// The page of many runs: an overview, a list, and one item of the list, open.
import { addressOf, change, followAddress, param, target, visit } from "./address.js";
import { searchBox, showQuery } from "./bar.js";
import { fill, h, one, refill, warn } from "./dom.js";
import { drawFacets, startFacets } from "./facets.js";
import { drawFilters } from "./filters.js";
import { highlight } from "./highlight.js";
import { drawInsights } from "./insights.js";
import { markOf } from "./labels.js";
import { narrowedRows } from "./narrowing.js";
import { drawReader, moveInList } from "./reader.js";
import { TAGS, TRIAGES, rowById, runIdOf, threads } from "./rows.js";
import { searchFor } from "./search.js";
import { drawTable } from "./table.js";
import { VIEWS, inOrder, viewName } from "./views.js";
import { counted, percent } from "./wording.js";

let listed = { key: null, items: [] };
let lost = false; // the address names a run that is not here

function drawTabs() {
  const tab = ([view, { title }]) => {
    const click = () => {
      change({ view, state: "" });
      scrollTo(0, 0);
    };
    return h("button", { type: "button", "aria-pressed": view === viewName(), "data-key": title, click }, title);
  };
  refill(
    one(".tabs"),
    Object.entries(VIEWS)
      .filter(([view]) => view !== "chat" || threads.size)
      .map(tab),
  );
  document.body.dataset.view = viewName();
}

function drawStatus(count, noun, search) {
  const prompts = Boolean(param("prompts"));
  const words = prompts
    ? "Leave out prompts"
    : `Add ${counted(search?.given.size ?? 0, "run")} with it only in a prompt`;
  fill(
    one(".status"),
    h("span", {}, counted(count, noun), search?.done < 1 && `, searching… ${percent(search.done)}`),
    search?.given.size &&
      h("button", { type: "button", click: () => change({ prompts: prompts ? "" : "yes" }) }, words),
  );
}

// Filters, counts and sorts, unless only the target has changed.
function currentItems(view, search) {
  const key = `${addressOf("")} ${search?.done}`;
  if (key === listed.key) return listed.items;
  const runs = narrowedRows(search);
  const items = view.items(runs);
  const holds = (state) =>
    state ? (item) => item.triage === state || item.tags.includes(state) : (view.usual?.holds ?? Boolean);
  drawFilters(
    new Map(["", ...TRIAGES, ...TAGS].map((state) => [state, items.filter(holds(state)).length])),
    view.usual?.title,
  );
  drawFacets();
  drawInsights(runs);
  listed = { key, items: inOrder(items.filter(holds(param("state")))) };
  drawStatus(listed.items.length, view.noun, search);
  return listed.items;
}

function drawMany(scroll) {
  const view = VIEWS[viewName()];
  const search = searchFor(param("q"), drawMoreHits);
  showQuery();
  drawTabs();
  const items = currentItems(view, search);
  const isRun = /^t[0-9a-f]/.test(target());
  const known = rowById.has(runIdOf(target()));
  if (isRun && !known) warn(`This report has no run ${runIdOf(target()).slice(1)}.`);
  else if (lost) warn("");
  lost = isRun && !known;
  const usual = (viewName() === "label" && items.find((item) => !markOf(item.id))) || items[0];
  const id = isRun ? known && view.itemIdOf(target()) : usual?.id;
  drawTable(
    items,
    view,
    search,
    items.find((item) => item.id === id),
  );
  highlight("listed", one(".index tbody"), search?.pattern);
  drawReader(items, id, search, scroll);
  if (document.activeElement === searchBox && !scroll) showListing();
}

// The list grows as a search goes on. That must not move a run that is being read below it.
function drawMoreHits() {
  const readerTop = () => one(".reader").getBoundingClientRect().top;
  const before = readerTop();
  drawMany(false);
  if (target()) scrollBy(0, readerTop() - before);
}

// What is typed into the search box changes the list, which must then be in sight.
function showListing() {
  const { top } = one(".listing").getBoundingClientRect();
  if (top < 0 || top > innerHeight / 2) one(".listing").scrollIntoView();
}

export async function startMany() {
  addEventListener("marked", ({ target: step, detail: mark }) => {
    if (viewName() !== "label") return;
    if (!mark || !moveInList(1)) visit(addressOf(step.id), { replace: true, scroll: false });
  });
  followAddress(drawMany);
  await new Promise((resolve) => setTimeout(resolve)); // the list is shown first
  startFacets();
  drawFacets();
}
