// Shows where a query's words are: marks them, and opens the folds that hide them.
import { unfold } from "./dom.js";

const MOST_HITS = 500;
// The page's own words are not searched.
const UNSEARCHED =
  ".call[hidden], .facts, .marks, .badge, h4, dt, .figures, .why small, .path, .pager, .turn-head, summary small";
const REPEATS = ".sources, .prompt, .span dl";

// The text nodes of each passage. An answer lies in several where some of its words are marked as unsupported.
function* passagesIn(root, skipped) {
  const filter = (node) => (node.matches?.(skipped) ? NodeFilter.FILTER_REJECT : NodeFilter.FILTER_ACCEPT);
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_ALL, filter);
  let [holder, nodes] = [null, []];
  while (walker.nextNode()) {
    const node = walker.currentNode;
    if (node.nodeType !== Node.TEXT_NODE) continue;
    if (!holder?.contains(node)) {
      yield nodes;
      [holder, nodes] = [node.parentElement.closest(".answer, .request"), []];
    }
    nodes.push(node);
  }
  yield nodes;
}

function placeOf(nodes, offset) {
  for (const node of nodes) {
    if (offset <= node.length) return [node, offset];
    offset -= node.length;
  }
}

// `everywhere` takes in what repeats a run's own words, or was only given to it: evidence, prompts and attributes.
export function hitsIn(root, pattern, { everywhere = false, most = MOST_HITS } = {}) {
  const [hits, each] = [[], new RegExp(pattern, "giu")];
  for (const nodes of passagesIn(root, everywhere ? UNSEARCHED : `${UNSEARCHED}, ${REPEATS}`)) {
    for (const hit of nodes
      .map((node) => node.data)
      .join("")
      .matchAll(each)) {
      const range = new Range();
      range.setStart(...placeOf(nodes, hit.index));
      range.setEnd(...placeOf(nodes, hit.index + hit[0].length));
      if (hits.push(range) === most) return hits;
    }
  }
  return hits;
}

// Opens the way to each hit in the run's own words or, if there is none, to the first elsewhere. Gives the first.
export function highlight(name, root, pattern) {
  const [own, anywhere] = [false, true].map((everywhere) => (pattern ? hitsIn(root, pattern, { everywhere }) : []));
  const best = own.length ? own : anywhere.slice(0, 1);
  const holders = best.map((range) => range.startContainer.parentElement);
  for (const holder of holders) if (!holder.closest("summary")) unfold(holder);
  for (const box of new Set(holders.filter((holder) => holder.matches("pre")))) {
    const { top } = best[holders.indexOf(box)].getBoundingClientRect();
    box.scrollTop += top - box.getBoundingClientRect().top - box.clientHeight / 3;
  }
  CSS.highlights?.set(name, new Highlight(...own, ...anywhere));
  return best[0];
}

export function scrollToHit(range) {
  const { top, bottom } = range.getBoundingClientRect();
  if (top < innerHeight / 5 || bottom > innerHeight) scrollBy(0, top - innerHeight / 2);
}
