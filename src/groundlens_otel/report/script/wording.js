// Numbers and times, as people read them.
export const whole = (number) => number.toLocaleString("en-US");
export const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share) => `${(100 * share).toFixed(share > 0 && share < 0.1 ? 1 : 0)}%`;
export const capital = (word) => word[0].toUpperCase() + word.slice(1);
export const spaced = (kind) => kind.replaceAll("_", " ");

// "2026-12-24 22:00:00", in UTC as the rest of the page is.
export const moment = (ms) => new Date(ms).toJSON()?.slice(0, 19).replace("T", " ") ?? "";

export function duration(ms) {
  if (ms < 999.5) return `${ms.toFixed(ms < 10 ? 1 : 0)} ms`;
  if (ms < 120_000) return `${(ms / 1000).toFixed(ms < 10_000 ? 2 : 1)} s`;
  return ms < 7_200_000 ? `${(ms / 60_000).toFixed(1)} min` : `${(ms / 3_600_000).toFixed(1)} h`;
}

export function cost({ dollars, unpriced }) {
  if (!dollars) return unpriced ? "unknown" : "";
  const amount = dollars < 1e-4 ? "<$0.0001" : `$${dollars.toFixed(dollars < 1 ? 4 : 2)}`;
  return unpriced ? `${amount} + unknown` : amount;
}
