// The keyboard.
import { searchBox } from "./bar.js";
import { all, one, reveal } from "./dom.js";
import { MARKS, markStep } from "./marking.js";

const shownSteps = () => all("[data-step]:not([hidden], [inert] *)");

// The answer that has the focus, or the only one on the page.
function stepInHand() {
  const steps = shownSteps();
  return steps.length === 1 ? steps[0] : steps.find((step) => step.contains(document.activeElement));
}

// Past the last answer of what is open comes the next thing in the list.
function moveAmongSteps(by, moveInList) {
  const steps = shownSteps();
  const next = stepInHand() ? steps[steps.indexOf(stepInHand()) + by] : steps[0];
  if (next) reveal(next);
  else moveInList(by);
}

export function startKeys(moveInList) {
  const marking = (mark) => () => stepInHand() && markStep(stepInHand(), mark);
  const actions = new Map([
    ["/", () => searchBox.focus({ preventScroll: true })],
    ["j", () => moveAmongSteps(1, moveInList)],
    ["k", () => moveAmongSteps(-1, moveInList)],
    ["n", () => moveInList(1)],
    ["p", () => moveInList(-1)],
    ["u", marking(null)],
    ...Object.entries(MARKS).map(([mark, { key }]) => [key, marking(mark)]),
  ]);
  addEventListener("keydown", (event) => {
    if (event.target === searchBox && event.key === "Enter") return (one(".index tbody a") ?? searchBox).focus();
    const action = actions.get(event.key.toLowerCase());
    if (!action || event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, select")) return;
    event.preventDefault();
    if (!event.repeat || "jknp".includes(event.key)) action(); // a key that is held down marks one answer, not all
  });
}
