// The buttons that mark an answer, and the one that saves the marks.
import { all, h, one } from "./dom.js";
import { markOf, markedIds, saveLabels, setMark } from "./labels.js";
import { counted } from "./wording.js";

export const MARKS = {
  right: { key: "r", words: "Answer is right" },
  wrong: { key: "w", words: "Answer is wrong" },
  missed: {
    key: "m",
    words: "Missed a fault",
    hint: "The answer is wrong in a way that is not marked. Select the words first, if you like.",
  },
};

const framed = location.protocol === "about:"; // a notebook's frame may neither store nor download

// With null, takes the mark away.
export function markStep(step, mark) {
  if (framed) return;
  const selection = getSelection();
  const words = mark === "missed" && step.contains(selection.anchorNode) ? selection.toString().trim() : "";
  setMark(step.id, mark && { mark, words: words || undefined });
  drawMarks();
  step.dispatchEvent(new CustomEvent("marked", { bubbles: true, detail: mark }));
}

export function addMarking(root) {
  for (const step of framed ? [] : all("[data-step]", root)) {
    const button = ([mark, { key, words, hint }]) => {
      const click = () => markStep(step, markOf(step.id)?.mark === mark ? null : mark);
      const keepSelection = (event) => event.preventDefault();
      const attributes = { type: "button", "data-mark": mark, title: hint, "aria-keyshortcuts": key };
      return h(
        "button",
        { ...attributes, click, mousedown: keepSelection },
        words,
        h("kbd", { "aria-hidden": true }, key),
      );
    };
    const marks = h(
      "div.marks",
      { role: "group", "aria-label": "Label this answer" },
      Object.entries(MARKS).map(button),
      h("q"),
    );
    // Where labelling is the job, the buttons stand above the answer, however long that is.
    if (step.closest(".labelling")) one("header", step).after(marks);
    else (one(".why", step) ?? step).append(marks);
  }
  drawMarks();
}

function drawMarks() {
  for (const marks of all(".marks")) {
    const { mark, words = "" } = markOf(marks.closest("[data-step]").id) ?? {};
    for (const button of all("button", marks)) button.setAttribute("aria-pressed", button.dataset.mark === mark);
    Object.assign(one("q", marks), { textContent: words, hidden: !words });
  }
  const count = markedIds().length;
  Object.assign(one(".save"), { hidden: !count, textContent: `Save ${counted(count, "label")}` });
}

export function startMarking() {
  one(".save").addEventListener("click", saveLabels);
  addEventListener("storage", drawMarks); // from another tab
  addMarking(document);
}
