// The report's runs, oldest first, as `index.py` describes each.
import { unpack } from "./packs.js";

export const TRIAGES = ["flagged", "review", "trusted", "unscored"];
export const TAGS = ["failed", "blocked", "paused", "guarded"];
export const rows = [];
export const rowById = new Map();
export const threads = new Map(); // each with its turns

const EMPTY = { name: "", question: "", thread: "", metadata: {}, tags: [], nodes: [], steps: [], final: "" };
const NONE = { start: 0, ms: 0, tokens: 0, dollars: 0, unpriced: 0 };

export const isDoubted = ({ triage }) => triage === "flagged" || triage === "review";
export const runIdOf = (id) => id.split("-")[0];

// The verdict on some steps, or on some runs: that of the first of the worst, where the trouble began.
export function verdictOf(parts) {
  let [worst, score] = [null, Infinity];
  for (const part of parts) {
    if (!worst || TRIAGES.indexOf(part.triage) < TRIAGES.indexOf(worst.triage)) worst = part;
    score = Math.min(score, part.score ?? Infinity);
  }
  return { triage: worst?.triage ?? "unscored", score, node: worst?.node ?? "", reason: worst?.reason ?? "" };
}

export async function loadRows() {
  for (const packed of await unpack("rows")) {
    const row = Object.assign({}, EMPTY, NONE, packed, verdictOf(packed.steps ?? []));
    rows.push(row);
    rowById.set(row.id, row);
  }
  rows.sort((a, b) => a.start - b.start);
  for (const row of rows) {
    if (row.thread) row.turn = (threads.get(row.thread) ?? threads.set(row.thread, []).get(row.thread)).push(row);
  }
}
