// The three lists: runs, conversations, and answers to label. Their items have the same fields.
import { param } from "./address.js";
import { TAGS, TRIAGES, isDoubted, rowById, runIdOf, threads, verdictOf } from "./rows.js";
import { counted } from "./wording.js";

const total = (runs, field) => runs.reduce((sum, run) => sum + run[field], 0);
const turnOf = (run) =>
  threads.get(run.thread)?.length > 1 ? `${run.thread}, turn ${run.turn}` : run.thread || run.name;

function conversations(runs) {
  return [
    ...Map.groupBy(
      runs.filter((run) => run.thread),
      (run) => run.thread,
    ),
  ].map(([thread, matching]) => {
    const turns = threads.get(thread);
    const first = (field) => matching.find((run) => run[field])?.[field];
    return {
      ...turns[0],
      ...verdictOf(matching),
      ...Object.fromEntries(["ms", "tokens", "dollars", "unpriced"].map((field) => [field, total(turns, field)])),
      tags: TAGS.filter((tag) => matching.some((run) => run.tags.includes(tag))),
      error: first("error"),
      refusal: first("refusal"),
      guard: first("guard"),
      final: turns.at(-1).final,
      hit: matching[0].id,
    };
  });
}

function answers(runs) {
  const scored = (run) => run.steps.filter((step) => step.triage !== "unscored");
  return runs.flatMap((run) =>
    scored(run).map((step) => ({
      ...run,
      ...step,
      id: `${run.id}-${step.id}`,
      tags: [],
      error: "",
      refusal: "",
      guard: "",
    })),
  );
}

export const VIEWS = {
  "": {
    title: "Runs",
    noun: "run",
    items: (runs) => runs,
    itemIdOf: runIdOf,
    about: (run) => [turnOf(run), run.id.slice(1, 9), counted(run.steps.length, "step")],
  },
  chat: {
    title: "Conversations",
    noun: "conversation",
    items: conversations,
    itemIdOf: (id) => threads.get(rowById.get(runIdOf(id))?.thread)?.[0].id,
    about: ({ thread }) => [thread, counted(threads.get(thread).length, "turn")],
  },
  label: {
    title: "Label",
    noun: "answer",
    items: answers,
    itemIdOf: (id) => id,
    about: (answer) => [turnOf(answer), answer.model],
    usual: { title: "Doubted", holds: isDoubted },
  },
};

export const viewName = () => (Object.hasOwn(VIEWS, param("view")) ? param("view") : "");

const doubtOf = (item) => Math.min(TRIAGES.indexOf(item.triage), 2);
// Among the runs that are not in doubt, those that failed or were blocked come first.
const mishapOf = (item) =>
  isDoubted(item) ? 0 : item.tags.length ? TAGS.indexOf(item.tags[0]) : 4 + TRIAGES.indexOf(item.triage);

export const ORDERS = {
  verdict: (item) => 100 * doubtOf(item) + 10 * mishapOf(item) + Math.min(item.score, 1),
  question: (item) => (item.question || item.name).toLowerCase(),
  score: (item) => item.score,
  time: (item) => item.ms,
  tokens: (item) => item.tokens,
  cost: (item) => item.dollars,
  started: (item) => item.start,
};

// "time" sorts by time, and "-time" the other way.
export function order() {
  const name = param("sort").replace(/^-/, "");
  return Object.hasOwn(ORDERS, name) ? { name, sign: name === param("sort") ? 1 : -1 } : { name: "verdict", sign: 1 };
}

export function inOrder(items) {
  const { name, sign } = order();
  const keys = items.map(ORDERS[name]);
  const places = [...keys.keys()].sort((a, b) => sign * (keys[a] < keys[b] ? -1 : keys[a] > keys[b] ? 1 : 0));
  return places.map((place) => items[place]);
}
