// Searches every run's texts, a shard at a time, so that a large folder shows what it has found so far.
import { shardCount, textShard } from "./packs.js";
import { idPrefixOf, patternOf } from "./pattern.js";
import { rows } from "./rows.js";

const PAUSE_MS = 400; // between showings of what has been found
let latest = null;

function snippet(text, pattern) {
  const hit = pattern.exec(text);
  if (!hit) return null;
  const [start, end] = [Math.max(hit.index - 30, 0), hit.index + hit[0].length + 120];
  return `${start ? "…" : ""}${text.slice(start, end)}${end < text.length ? "…" : ""}`;
}

function searchRows(search) {
  const word = search.query.trim().toLowerCase();
  for (const row of rows) {
    const named = row.triage === word || row.tags.includes(word) || row.id.startsWith(`t${search.id ?? " "}`);
    const facts = [
      row.thread,
      row.question,
      ...Object.values(row.metadata).flat(),
      ...row.steps.map((step) => step.model),
    ];
    if (named || facts.some((fact) => search.pattern.test(fact))) search.own.set(row.id, "");
  }
}

async function searchTexts(search, onMore) {
  const hits = new Map(); // by text number
  const firstHit = (numbers) => hits.get(numbers.find((number) => hits.has(number)));
  let shown = performance.now();
  for (let shard = 0; shard < shardCount; shard++) {
    const { first, texts, runs } = await textShard(shard);
    if (search !== latest) return;
    texts.forEach((text, at) => {
      const words = snippet(text, search.pattern);
      if (words) hits.set(first + at, words);
    });
    for (const run of runs) {
      if (search.own.has(run.id)) continue;
      const span = search.id && run.spans.find((id) => id.startsWith(search.id));
      const [own, given] = [span ? `span ${span}` : firstHit(run.own), firstHit(run.given)];
      if (own) search.own.set(run.id, own);
      else if (given) search.given.set(run.id, given);
    }
    search.done = (shard + 1) / shardCount;
    if (search.done < 1 && performance.now() - shown > PAUSE_MS) {
      onMore();
      await new Promise((resolve) => setTimeout(resolve)); // lets the page paint, and take keys
      shown = performance.now();
    }
  }
  onMore();
}

// `own` has the runs that say the words, each with a snippet; `given`, those that only have them in a prompt.
export function searchFor(query, onMore) {
  if (latest?.query === query) return latest;
  const pattern = patternOf(query);
  latest = pattern && { query, pattern, id: idPrefixOf(query), own: new Map(), given: new Map(), done: 0 };
  if (latest) {
    searchRows(latest);
    searchTexts(latest, onMore);
  }
  return latest;
}
