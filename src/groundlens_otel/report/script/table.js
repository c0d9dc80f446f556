// The list, a page at a time.
import { addressOf, change, param, target, visit } from "./address.js";
import { badge, fill, h, one, refill } from "./dom.js";
import { markOf } from "./labels.js";
import { runIdOf } from "./rows.js";
import { ORDERS, order } from "./views.js";
import { capital, cost, duration, moment, whole } from "./wording.js";

const ROWS_A_PAGE = 15;

function heading(name, view) {
  const { name: sorted, sign } = order();
  const click = () => change({ sort: name === sorted && sign > 0 ? `-${name}` : name });
  return h(
    `th.c-${name}`,
    { scope: "col", "aria-sort": name === sorted ? (sign > 0 ? "ascending" : "descending") : null },
    h("button", { type: "button", "data-key": name, click }, capital(name === "question" ? view.noun : name)),
  );
}

function line(item, view, search, current) {
  const run = item.hit ?? runIdOf(item.id);
  const hit = search?.own.get(run) ?? search?.given.get(run);
  const mark = markOf(item.id);
  const otherFinal = item.id === run && item.final && item.final !== item.triage;
  const link = h("a", { href: `#${item.id}`, "data-key": item.id }, item.question || item.name || "unnamed");
  return h(
    "tr",
    { "aria-current": item === current ? "true" : null },
    h(
      "td.c-verdict",
      {},
      badge(item.triage),
      item.tags.map((tag) => badge(tag)),
      mark && h("span.marked", {}, `marked ${mark.mark}`),
    ),
    h(
      "td.c-question",
      {},
      link,
      item.reason && h(`p.reason.${item.triage}`, { title: item.reason }, h("code", {}, item.node), " ", item.reason),
      item.error && h("p.reason.failed", { title: item.error }, item.error),
      item.refusal && h("p.reason.blocked", { title: item.refusal }, item.refusal),
      item.guard && h("p.reason.guarded", {}, item.guard),
      hit && h("p.hit", {}, hit),
      h("small", {}, [...view.about(item), otherFinal && `final answer ${item.final}`].filter(Boolean).join(" · ")),
    ),
    h("td.c-score", {}, item.score <= 1 && item.score.toFixed(2)),
    h("td.c-time", {}, duration(item.ms)),
    h("td.c-tokens", {}, item.tokens && whole(item.tokens)),
    h("td.c-cost", {}, cost(item)),
    h(
      "td.c-started",
      {},
      item.start && [moment(item.start).slice(11), " ", h("small", {}, moment(item.start).slice(0, 10))],
    ),
  );
}

// Shows the page that the address names, or else the one with the item that is open.
export function drawTable(items, view, search, current) {
  const pages = Math.max(Math.ceil(items.length / ROWS_A_PAGE), 1);
  const wanted = parseInt(param("page")) || Math.floor(items.indexOf(current) / ROWS_A_PAGE) + 1;
  const page = Math.min(Math.max(wanted, 1), pages);
  const first = (page - 1) * ROWS_A_PAGE;
  const shown = items.slice(first, first + ROWS_A_PAGE);
  const turn = (words, to) => {
    const click = () => visit(addressOf(target(), { page: to }), { replace: true, scroll: false });
    return h("button", { type: "button", "data-key": words, disabled: to < 1 || to > pages ? "" : null, click }, words);
  };
  refill(
    one(".index thead"),
    h(
      "tr",
      {},
      Object.keys(ORDERS).map((name) => heading(name, view)),
    ),
  );
  refill(
    one(".index tbody"),
    shown.map((item) => line(item, view, search, current)),
  );
  const range = h("span", {}, `${whole(first + 1)} to ${whole(first + shown.length)} of ${whole(items.length)}`);
  if (pages > 1) refill(one(".pages"), range, turn("Previous page", page - 1), turn("Next page", page + 1));
  else fill(one(".pages"), !items.length && (search?.done < 1 ? "Searching…" : `No ${view.noun} matches.`));
}
