// What the narrowed runs show together: the chart, the commonest findings, and flag rates by node.
import { change } from "./address.js";
import { chart } from "./chart.js";
import { fill, h, one } from "./dom.js";
import { counted, percent, spaced, whole } from "./wording.js";

const MOST_LINES = 30;
const MOST_QUOTES = 4;

function entry(map, key, make) {
  if (!map.has(key)) map.set(key, make());
  return map.get(key);
}

function choice(changes, ...children) {
  const click = () => {
    change(changes);
    one(".listing").scrollIntoView();
  };
  return h("li", {}, h("button", { type: "button", click }, children));
}

function commonFindings(runs) {
  const groups = new Map();
  for (const run of runs) {
    for (const { node, findings } of run.steps) {
      for (const [kind, text] of findings) {
        const group = entry(groups, `${kind}\n${node}`, () => ({ kind, node, runs: new Set(), quotes: new Map() }));
        group.runs.add(run.id);
        if (text) group.quotes.set(text, (group.quotes.get(text) ?? 0) + 1);
      }
    }
  }
  const commonest = [...groups.values()].sort((a, b) => b.runs.size - a.runs.size).slice(0, MOST_LINES);
  return commonest.map(({ kind, node, runs, quotes }) => {
    const quoted = [...quotes].sort((a, b) => b[1] - a[1]).slice(0, MOST_QUOTES);
    return choice(
      { kind, node, state: "" },
      h("span", {}, spaced(kind), " in ", h("code", {}, node)),
      h("b", {}, counted(runs.size, "run")),
      h(
        "small",
        {},
        quoted.map(([text, times], at) => [at && ", ", h("q", {}, text), times > 1 && ` ×${whole(times)}`]),
      ),
    );
  });
}

function nodeRates(runs) {
  const nodes = new Map();
  for (const run of runs) {
    for (const { node, triage } of run.steps) {
      if (triage === "unscored") continue;
      const counts = entry(nodes, node, () => ({ node, flagged: 0, review: 0, trusted: 0, steps: 0 }));
      counts[triage]++;
      counts.steps++;
    }
  }
  const worst = [...nodes.values()].sort((a, b) => b.flagged / b.steps - a.flagged / a.steps || b.review - a.review);
  return worst.slice(0, MOST_LINES).map((counts) => {
    const { node, flagged, review, steps } = counts;
    const share = (triage) => h(`i.${triage}`, { style: { flexGrow: counts[triage] } });
    return choice(
      { node },
      h("code", {}, node),
      h("b", {}, percent(flagged / steps)),
      h("span.shares", {}, ["flagged", "review", "trusted"].map(share)),
      h(
        "small",
        {},
        `${whole(flagged)} of ${counted(steps, "step")} flagged${review ? `, ${whole(review)} to review` : ""}`,
      ),
    );
  });
}

export function drawInsights(runs) {
  const panel = (name, title, about, body) =>
    h(`div.panel.${name}`, {}, h("h2", {}, title, h("small", {}, about)), body);
  const list = (lines, none) => (lines.length ? h("ul", {}, lines) : h("p.absent", {}, none));
  const { about, body } = chart(runs);
  fill(
    one(".insights"),
    panel("trend", "Flag rate over time", about, body),
    panel("groups", "Commonest findings", "", list(commonFindings(runs), "No findings.")),
    panel("rates", "Flag rate by node", "", list(nodeRates(runs), "No scored step.")),
  );
}
