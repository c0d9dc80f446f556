// The part of the page that shows one item of the list, with the way to the next and the previous.
import { addressOf, target, visit } from "./address.js";
import { CONTENTS } from "./contents.js";
import { fill, h, one, refill, reveal } from "./dom.js";
import { highlight, scrollToHit } from "./highlight.js";
import { markOf } from "./labels.js";
import { addMarking } from "./marking.js";
import { VIEWS, viewName } from "./views.js";
import { capital, whole } from "./wording.js";

const pager = h("nav.pager", { "aria-label": "Next and previous" });
let opened = { items: [], at: -1 };

export function moveInList(by) {
  const next = opened.items[opened.at + by];
  if (next) visit(addressOf(next.id), { replace: true });
  return Boolean(next);
}

function drawPager(links) {
  const { items, at } = opened;
  const { noun } = VIEWS[viewName()];
  const step = (words, by) =>
    h(
      "button",
      { type: "button", "data-key": words, disabled: items[at + by] ? null : "", click: () => moveInList(by) },
      words,
    );
  const marked = viewName() === "label" && items.filter((item) => markOf(item.id)).length;
  refill(
    pager,
    h(
      "b",
      {},
      at < 0 ? `This ${noun} is outside the filter` : `${capital(noun)} ${whole(at + 1)} of ${whole(items.length)}`,
    ),
    marked && h("span", {}, marked < items.length ? `${whole(marked)} marked` : "All are marked. Save the labels."),
    h("span.links", {}, links),
    h("button", { type: "button", click: () => reveal(one(".listing")) }, "List"),
    step("Previous", -1),
    step("Next", 1),
  );
}

// `id` is that of the item to show, which a link may have asked for though it is not among `items`.
export async function drawReader(items, id, search, scroll) {
  const reader = one(".reader");
  const key = `${viewName()} ${id}`;
  const same = key === opened.key;
  // Until the next item has been unpacked, a key must not mark the last one again.
  if (!same) reader.lastChild?.setAttribute("inert", "");
  const content = same ? opened.content : id && CONTENTS[viewName()](id);
  const at = items.findIndex((item) => item.id === id);
  const mine = (opened = { items, at, key, content, scroll: scroll || (same && opened.scroll) });
  if (!id) return fill(reader);
  const { links, body } = await content;
  if (opened !== mine) return;
  if (!body.isConnected) addMarking(fill(reader, pager, body));
  drawPager(links);
  const hit = highlight("found", body, search?.pattern);
  if (!mine.scroll) return;
  mine.scroll = false;
  const place = document.getElementById(target());
  if (!place) return;
  reveal(place.id === id ? reader : place);
  if (hit && place.id === id) scrollToHit(hit);
}
