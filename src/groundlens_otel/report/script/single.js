// The page of one run, where the filter and the search choose among its calls.
import { addressOf, followAddress, param, target, visit } from "./address.js";
import { showQuery } from "./bar.js";
import { all, one, reveal } from "./dom.js";
import { drawFilters } from "./filters.js";
import { highlight, hitsIn, scrollToHit } from "./highlight.js";
import { withTexts } from "./packs.js";
import { idPrefixOf, patternOf } from "./pattern.js";

const CALL_STATES = ["flagged", "review", "trusted", "unscored", "rejected", "blocked", "paused", "failed"];

function matchingCalls(calls, query) {
  const [pattern, id] = [patternOf(query), idPrefixOf(query)];
  if (!pattern) return calls;
  const named = (call) =>
    call.dataset.state === query.trim().toLowerCase() || (id && new RegExp(`(^t|-)${id}`).test(call.id));
  const having = (everywhere) =>
    calls.filter((call) => named(call) || hitsIn(call, pattern, { everywhere, most: 1 }).length);
  const own = having(false);
  return own.length ? own : having(true);
}

function drawSingle(scroll) {
  const [calls, state, query] = [all(".call"), param("state"), param("q")];
  const matching = matchingCalls(calls, query);
  const having = (wanted) => matching.filter((call) => !wanted || call.dataset.state === wanted);
  const shown = new Set(having(state));
  const place = document.getElementById(target());
  // A link to a hidden call lifts the filter, in its own entry of the history, so that Back brings the filter back.
  if (calls.includes(place) && !shown.has(place))
    return visit(addressOf(place.id, { state: "", q: "" }), { replace: true });

  showQuery();
  drawFilters(new Map(["", ...CALL_STATES].map((each) => [each, having(each).length])));
  for (const call of calls) call.hidden = !shown.has(call);
  for (const span of all(".span")) {
    span.classList.toggle(
      "dim",
      Boolean(state || query) && !shown.has(document.getElementById(span.id.replace(/-span$/, ""))),
    );
  }
  one(".status").textContent = state || query ? `${shown.size} of ${calls.length} calls` : "";
  const hit = highlight("found", one("main"), patternOf(query));
  if (place && scroll) reveal(place);
  else if (hit) scrollToHit(hit);
}

export async function startSingle() {
  followAddress(drawSingle);
  await withTexts(document);
  if (param("q")) drawSingle(false);
}
