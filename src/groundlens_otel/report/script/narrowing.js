// The runs that the address asks for. Every filter but the search is exact.
import { params } from "./address.js";
import { rows, verdictOf } from "./rows.js";

const kindsOf = (step) => step.findings.map(([kind]) => kind);

// Each filter's parameter, its title, and the values that a run has for it.
export function facetsOf(keys) {
  const ownValues = (key) => (row) => (Object.hasOwn(row.metadata, key) ? row.metadata[key] : []);
  return [
    { name: "thread", title: "Thread", of: (row) => [row.thread] },
    { name: "node", title: "Node", of: (row) => [...row.nodes, ...row.steps.map((step) => step.node)] },
    { name: "model", title: "Model", of: (row) => row.steps.map((step) => step.model) },
    { name: "kind", title: "Finding", of: (row) => row.steps.flatMap(kindsOf) },
    { name: "final", title: "Final answer", of: (row) => [row.final] },
    ...keys.map((key) => ({ name: `meta.${key}`, title: key, of: ownValues(key) })),
  ];
}

export const metadataKeysIn = (query) => [...query.keys()].flatMap((name) => /^meta\.(.*)/s.exec(name)?.[1] ?? []);

export function narrowedRows(search) {
  const query = params();
  const chosen = facetsOf(metadataKeysIn(query)).filter(({ name }) => query.get(name));
  const [from, to] = [Number(query.get("from") ?? -Infinity), Number(query.get("to") ?? Infinity)];
  const [node, model, kind, prompts] = ["node", "model", "kind", "prompts"].map((name) => query.get(name));
  const found = (row) => !search || search.own.has(row.id) || (prompts && search.given.has(row.id));
  const kept = rows.filter(
    (row) =>
      found(row) &&
      row.start >= from &&
      row.start < to &&
      chosen.every(({ name, of }) => of(row).includes(query.get(name))),
  );
  if (!node && !model && !kind) return kept;

  // Narrowed to some of its steps, a run has their verdict. A node that calls no model leaves the run whole.
  return kept.flatMap((row) => {
    const inNode = node && row.steps.some((step) => step.node === node);
    const steps = row.steps.filter(
      (step) =>
        (!inNode || step.node === node) && (!model || step.model === model) && (!kind || kindsOf(step).includes(kind)),
    );
    return steps.length || !row.steps.length ? [{ ...row, steps, ...verdictOf(steps) }] : [];
  });
}
