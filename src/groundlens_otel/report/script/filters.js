// The buttons that filter by verdict. Each counts the very things that it would show.
import { change, param } from "./address.js";
import { h, icon, one, refill } from "./dom.js";
import { capital, whole } from "./wording.js";

const ALWAYS = ["flagged", "review", "trusted"];

// `counts` is a Map by state, in which "" counts what is shown without a filter.
export function drawFilters(counts, unfiltered = "All") {
  const chosen = param("state");
  const button = (state, count) =>
    h(
      `button.${state}`,
      { type: "button", "aria-pressed": state === chosen, "data-key": state || "all", click: () => change({ state }) },
      state && icon(state),
      `${state ? capital(state) : unfiltered} `,
      h("span", {}, whole(count)),
    );
  const shown = [...counts].filter(([state, count]) => count || !state || state === chosen || ALWAYS.includes(state));
  refill(
    one(".filters"),
    shown.map(([state, count]) => button(state, count)),
  );
}
