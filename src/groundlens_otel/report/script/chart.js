// The share of runs that were flagged, over time. A column narrows the list to its period.
import { change } from "./address.js";
import { h } from "./dom.js";
import { counted, moment, percent } from "./wording.js";

const MOST_COLUMNS = 32;
const FEWEST_RUNS = 5; // to a column, on average: below that a rate is mostly noise
const PERIODS = [
  ...[1, 5, 15, 30].map((n) => [n * 1000, counted(n, "second")]),
  ...[1, 5, 15, 30].map((n) => [n * 60_000, counted(n, "minute")]),
  ...[1, 3, 6, 12].map((n) => [n * 3_600_000, counted(n, "hour")]),
  ...[1, 2, 7, 30, 365, 36_500].map((n) => [n * 86_400_000, counted(n, "day")]),
];

// `runs` are oldest first.
export function chart(runs) {
  const scored = runs.filter((run) => run.start && run.triage !== "unscored");
  if (!scored.length) return { about: "", body: h("p.absent", {}, "No scored run.") };
  const [first, last] = [scored[0].start, scored.at(-1).start];
  const most = Math.min(Math.max(scored.length / FEWEST_RUNS, 8), MOST_COLUMNS);
  const [period, words] = PERIODS.find(([ms]) => (last - first) / ms < most) ?? [last - first, "all"];
  const placeOf = (ms) => Math.floor(ms / period) - Math.floor(first / period);
  const columns = Array.from({ length: placeOf(last) + 1 }, () => ({ flagged: 0, review: 0, trusted: 0, runs: 0 }));
  for (const run of scored) {
    columns[placeOf(run.start)][run.triage]++;
    columns[placeOf(run.start)].runs++;
  }
  const highest = Math.max(...columns.map(({ flagged, runs }) => flagged / (runs || 1)));
  const top = [0.02, 0.04, 0.1, 0.2, 0.4, 0.6, 0.8, 1].find((share) => share >= highest);

  const column = ({ flagged, runs }, at) => {
    if (!runs) return h("span");
    const from = (Math.floor(first / period) + at) * period;
    const title = `${moment(from)}: ${flagged} of ${counted(runs, "run")} flagged (${percent(flagged / runs)})`;
    const click = () => change({ from: String(from), to: String(from + period) });
    const bar = h(`i.${flagged ? "flagged" : "zero"}`, { style: { height: `${(100 * flagged) / runs / top}%` } });
    return h("button", { type: "button", title, "aria-label": title, click }, bar);
  };
  const label = (ms) => moment(ms).slice(...(period < 60_000 ? [11] : period < 86_400_000 ? [5, 16] : [0, 10]));
  const rate = scored.filter((run) => run.triage === "flagged").length / scored.length;
  return {
    about: `${percent(rate)} of runs; a column is ${words}`,
    body: h(
      "div.chart",
      {},
      h(
        "div.scale",
        {},
        [top, top / 2, 0].map((share) => h("span", {}, `${Math.round(100 * share)}%`)),
      ),
      h("div.plot", {}, columns.map(column)),
      h("div.dates", {}, h("span", {}, label(first)), h("span", {}, `${label(last)} UTC`)),
    ),
  };
}
