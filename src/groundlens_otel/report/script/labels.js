// A reviewer's marks. They are kept in the browser by trace and span id, so they outlast a rebuilt report too.
import { h, warn } from "./dom.js";
import { runOf, textOf } from "./packs.js";
import { rowById, runIdOf } from "./rows.js";
import { keysFrom, recall, remember } from "./storage.js";
import { counted } from "./wording.js";

const MARK = "mark.";

export const markOf = (id) => recall(MARK + id);
export const markedIds = () =>
  keysFrom(MARK)
    .map((key) => key.slice(MARK.length))
    .filter((id) => rowById.has(runIdOf(id)));

export function setMark(id, mark) {
  if (!remember(MARK + id, mark))
    warn("This browser keeps no marks for this page. Save the labels before you leave it.");
}

async function labelOf(id) {
  const row = rowById.get(runIdOf(id));
  const draft = (await runOf(row)).labels[id];
  if (!draft) return null;
  const { mark, words } = markOf(id);
  const label = {
    mark,
    hallucinated: mark !== "right",
    missed_words: words,
    group: row.thread || draft.trace_id,
    ...draft,
  };
  if (draft.content) return label;
  const evidence = await Promise.all(
    draft.evidence.map(async (passage) => ({ ...passage, text: await textOf(passage.text) })),
  );
  return { ...label, question: await textOf(draft.question), response: await textOf(draft.response), evidence };
}

// The file that `groundlens-otel calibrate` reads.
export async function saveLabels() {
  const shardOf = (id) => rowById.get(runIdOf(id)).shard;
  const labels = [];
  for (const id of markedIds()
    .sort()
    .sort((a, b) => shardOf(a) - shardOf(b)))
    labels.push(await labelOf(id));
  const kept = labels.filter(Boolean);
  const file = JSON.stringify({ format: "groundlens-labels", version: 1, labels: kept }, null, 1);
  const href = URL.createObjectURL(new Blob([file, "\n"], { type: "application/json" }));
  h("a", { href, download: "labels.json" }).click();
  setTimeout(URL.revokeObjectURL, 60_000, href);
  const wordless = kept.filter((label) => label.content).length;
  if (wordless)
    warn(`${counted(wordless, "label")} cannot teach the scorer: the content was not captured, or was cut.`);
}
