// A query as a regular expression that finds what was meant.
const ALIKE = ["'’‘ʼ", '"“”„', "-‐‑–—−"];

const literal = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
// A tool's result is often JSON, which may spell "é" as "\u00e9".
const escapedInJson = (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;

function spellings(char) {
  if (char === " ") return "\\s+";
  const alike = [...(ALIKE.find((group) => group.includes(char)) ?? char)];
  const forms = alike.flatMap((each) => (each > "~" ? [each, each.normalize("NFD"), escapedInJson(each)] : [each]));
  return `(?:${[...new Set(forms)].map(literal).join("|")})`;
}

// Any part of a word is found, but a number only whole: "customer-1" does not find "customer-12".
export function patternOf(query) {
  const words = query.trim().normalize("NFC").replace(/\s+/g, " ");
  if (!words) return null;
  const [before, after] = [/^\d/.test(words) ? "(?<!\\d)" : "", /\d$/.test(words) ? "(?!\\d)" : ""];
  return new RegExp(before + [...words].map(spellings).join("") + after, "iu");
}

// The start of a trace's or a span's id, if the query could be one.
export const idPrefixOf = (query) => /^\s*(?:0x)?([0-9a-f]{6,})\s*$/i.exec(query)?.[1].toLowerCase();
