// The report's runs, oldest first, as `index.py` describes each.
import { unpack } from "./packs.js";

export const TRIAGES = ["flagged", "review", "trusted", "unscored"];
export const TAGS = ["failed", "blocked", "paused", "guarded"];
export const rows = [];
export const rowById = new Map();
export const threads = new Map(); // each with its turns

const NO_FINDINGS = [];

export const isDoubted = ({ triage }) => triage === "flagged" || triage === "review";
export const runIdOf = (id) => id.split("-")[0];

// The verdict on some steps, or on some runs: that of the first of the worst, where the trouble began.
export function verdictOf(parts) {
  let [worst, score] = [null, Infinity];
  for (const part of parts) {
    if (!worst || TRIAGES.indexOf(part.triage) < TRIAGES.indexOf(worst.triage)) worst = part;
    score = Math.min(score, part.score);
  }
  return { triage: worst?.triage ?? "unscored", score, node: worst?.node ?? "", reason: worst?.reason ?? "" };
}

export async function loadRows() {
  const [packed, shared] = await Promise.all([unpack("rows"), unpack("shared")]);
  const stepFrom = ([id, alike, score = Infinity, reason = "", findings = NO_FINDINGS]) => {
    const [node, model, triage] = shared[alike];
    return { id, node, model, triage, score, reason, findings };
  };
  for (const [id, shard, question, thread, metadata, alike, start, ms, tokens, dollars, unpriced, parts] of packed) {
    const steps = parts.map(stepFrom);
    const { name, nodes, tags, final, error, refusal, guard } = shared[alike];
    const { triage, score, node, reason } = verdictOf(steps);
    // Every field is named, because spreading objects would take several times as long.
    const row = {
      id,
      shard,
      question,
      thread: shared[thread],
      turn: 0,
      metadata: shared[metadata],
      start,
      ms,
      tokens,
      dollars,
      unpriced,
      steps,
      name,
      nodes,
      tags,
      final,
      error,
      refusal,
      guard,
      triage,
      score,
      node,
      reason,
    };
    rows.push(row);
    rowById.set(id, row);
  }
  rows.sort((a, b) => a.start - b.start);
  for (const row of rows) {
    if (row.thread) row.turn = (threads.get(row.thread) ?? threads.set(row.thread, []).get(row.thread)).push(row);
  }
}
