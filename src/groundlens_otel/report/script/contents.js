// What the reader opens on, for each of the three lists.
import { all, badge, h, one, parsed } from "./dom.js";
import { runOf, textOf, withTexts } from "./packs.js";
import { rowById, runIdOf, threads, verdictOf } from "./rows.js";
import { counted, moment } from "./wording.js";

const linkTo = (id, view, words) => h("a", { href: `#${id}?view=${view}` }, words);

async function runContent(id) {
  const row = rowById.get(id);
  const turns = threads.get(row.thread);
  return {
    links: turns && linkTo(id, "chat", `Turn ${row.turn} of ${turns.length}: read the conversation`),
    body: h("section.trace", { id }, await withTexts(parsed((await runOf(row)).trace))),
  };
}

async function turnContent(row) {
  const verdicts = [row.triage, ...row.tags].filter((state) => state !== "trusted" && state !== "unscored");
  return h(
    "section.turn",
    { id: row.id, tabindex: -1, "data-turn": row.turn },
    h(
      "p.turn-head",
      {},
      h("b", {}, `Turn ${row.turn}`),
      verdicts.map((state) => badge(state)),
      moment(row.start),
      linkTo(row.id, "", "open the run"),
    ),
    await withTexts(parsed((await runOf(row)).turn)),
  );
}

// A turn links back to the flagged text that it was given. This names that turn, and adds the link forward.
function linkTaint(chat) {
  const reached = new Map();
  for (const link of all("a.earlier", chat)) {
    const source = one(`[id="${link.getAttribute("href").slice(1)}"]`, chat);
    if (!source) continue;
    one("span", link).textContent = `turn ${source.closest(".turn").dataset.turn}`;
    reached.set(source, (reached.get(source) ?? new Set()).add(link.closest(".turn")));
  }
  for (const [source, turns] of reached) {
    const links = [...turns].map((turn, at) => [
      at && ", ",
      h("a", { href: `#${turn.id}` }, `turn ${turn.dataset.turn}`),
    ]);
    source.append(h("p.note.tainted.onward", {}, h("span", {}, "Its text was passed on to ", links, ".")));
  }
}

async function chatContent(id) {
  const { thread } = rowById.get(id);
  const turns = threads.get(thread);
  const title = h(
    "h2",
    {},
    h("span", {}, thread),
    badge(verdictOf(turns).triage),
    h("small", {}, counted(turns.length, "turn")),
  );
  const body = h("div.panel.chat", {}, title, await Promise.all(turns.map(turnContent)));
  linkTaint(body);
  return { body };
}

async function answerContent(id) {
  const row = rowById.get(runIdOf(id));
  const { trace, labels } = await runOf(row);
  if (!labels[id]) return runContent(row.id);
  const card = parsed(trace).getElementById(id);
  const question = labels[id].content ? row.question : await textOf(labels[id].question);
  one(".sources", card)?.setAttribute("open", "");
  for (const link of all('a[href^="#t"]', card)) link.setAttribute("href", `${link.getAttribute("href")}?view=`);
  return {
    links: [linkTo(id, "", "Open the run"), row.thread && linkTo(id, "chat", "Read the conversation")],
    body: h(
      "div.labelling",
      {},
      question && h("div.bubble.asked", {}, h("pre", {}, question)),
      h("ol.calls", {}, await withTexts(card)),
    ),
  };
}

export const CONTENTS = { "": runContent, chat: chatContent, label: answerContent };
