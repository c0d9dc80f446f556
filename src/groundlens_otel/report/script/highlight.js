// Shows where a query's words are: marks them, and opens the folds that hide them.
import { unfold } from "./dom.js";

const MOST_HITS = 500;
// The page's own words are not searched, and neither is what repeats a text that stands elsewhere.
const UNSEARCHED = "[hidden], .facts, .marks, .badge, h4, dt, .figures, .why small, .path, .pager, .turn-head, summary small";

function* hitsIn(root, pattern) {
  const everywhere = new RegExp(pattern, "giu");
  const skipped = (node) => node.matches?.(UNSEARCHED);
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_ALL, (node) =>
    skipped(node) ? NodeFilter.FILTER_REJECT : NodeFilter.FILTER_ACCEPT,
  );
  // The words of an answer lie in several nodes where some of them are marked as unsupported.
  const passages = new Map();
  while (walker.nextNode()) {
    const node = walker.currentNode;
    if (node.nodeType !== Node.TEXT_NODE) continue;
    const holder = node.parentElement.closest(".answer, .request") ?? node;
    passages.set(holder, [...(passages.get(holder) ?? []), node]);
  }
  for (const nodes of passages.values()) {
    for (const hit of nodes.map((node) => node.data).join("").matchAll(everywhere)) {
      const range = new Range();
      range.setStart(...placeOf(nodes, hit.index));
      range.setEnd(...placeOf(nodes, hit.index + hit[0].length));
      yield range;
    }
  }
}

function placeOf(nodes, offset) {
  for (const node of nodes) {
    if (offset <= node.length) return [node, offset];
    offset -= node.length;
  }
}

const holderOf = (range) => range.startContainer.parentElement;

// The hits in a run's own words if there are any, and else those in what repeats them: evidence, prompts, attributes.
export function hitsOf(root, pattern) {
  const hits = pattern ? [...hitsIn(root, pattern)] : [];
  const own = hits.filter((range) => !holderOf(range).closest(".sources, .prompt, .span dl"));
  return { hits, best: own.length ? own : hits.slice(0, 1) };
}

// Gives the first of the hits that it has brought into view.
export function highlight(name, root, pattern) {
  const { hits, best } = hitsOf(root, pattern);
  for (const range of best.slice(0, MOST_HITS).reverse()) {
    const holder = holderOf(range);
    if (!holder.closest("summary")) unfold(holder);
    const box = holder.closest("pre");
    if (box) box.scrollTop += range.getBoundingClientRect().top - box.getBoundingClientRect().top - box.clientHeight / 3;
  }
  CSS.highlights?.set(name, new Highlight(...[...best.slice(0, MOST_HITS), ...hits.slice(0, MOST_HITS)]));
  return best[0];
}

export function scrollToHit(range) {
  const { top, bottom } = range.getBoundingClientRect();
  if (top < innerHeight / 5 || bottom > innerHeight) scrollBy(0, top - innerHeight / 2);
}
