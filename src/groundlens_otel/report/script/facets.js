// The controls that narrow the list to an exact thread, node, model, kind of finding or metadata value.
import { change, param, params, visit } from "./address.js";
import { all, fill, h, one } from "./dom.js";
import { facetsOf, metadataKeysIn } from "./narrowing.js";
import { rows } from "./rows.js";
import { moment } from "./wording.js";

const MOST_CHOICES = 200; // past this, a value is typed
const MOST_SUGGESTIONS = 1000;
const MOST_KEYS = 20;
const byName = new Intl.Collator("en", { numeric: true }).compare;

function control({ name, title, of }, number) {
  const values = new Set();
  for (let at = 0; at < rows.length && values.size < MOST_SUGGESTIONS; at++)
    of(rows[at]).forEach((value) => values.add(value));
  values.delete("");
  if (!values.size && !param(name)) return null;
  const options = [...values].sort(byName).map((value) => h("option", { value }, value));
  const shared = { name, change: (event) => change({ [name]: event.target.value }) };
  const field =
    values.size > MOST_CHOICES
      ? [
          h("input", { ...shared, list: `choices-${number}`, placeholder: "any" }),
          h("datalist", { id: `choices-${number}` }, options),
        ]
      : h("select", shared, h("option", { value: "" }, "any"), options);
  return h("label", {}, h("span", {}, title), field);
}

export function startFacets() {
  const keys = new Set(metadataKeysIn(params()));
  for (const row of rows) for (const key in row.metadata) keys.add(key);
  const clear = () => visit(param("view") ? `#?view=${encodeURIComponent(param("view"))}` : "#", { scroll: false });
  fill(
    one(".facets"),
    facetsOf([...keys].slice(0, MOST_KEYS)).map(control),
    h("button.period", { type: "button", click: () => change({ from: "", to: "" }) }),
    h("button.clear", { type: "button", click: clear }, "Clear filters"),
  );
}

export function drawFacets() {
  if (!one(".clear")) return;
  for (const field of all(".facets [name]")) {
    const value = param(field.name);
    // An old link may name a value that this report lacks.
    if (field.options && ![...field.options].some((option) => option.value === value))
      field.append(h("option", { value }, value));
    if (field.options || field !== document.activeElement) field.value = value;
    field.parentElement.classList.toggle("chosen", Boolean(value));
  }
  const textContent = `${moment(+param("from"))} to ${moment(+param("to"))} ×`;
  Object.assign(one(".period"), { hidden: !param("from"), textContent });
  one(".clear").hidden = [...params().keys()].every((name) => ["view", "sort", "page"].includes(name));
}
