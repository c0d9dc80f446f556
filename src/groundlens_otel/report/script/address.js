// All that the reader has chosen is in the address, as "#TARGET?state=flagged&q=refund", so that reload, Back and a
// copied link all give the same page. TARGET is an element's id, made of a trace's id and perhaps a span's.
let onAddress = () => {};

const halves = () => location.hash.slice(1).split(/\?(.*)/s);
export const target = () => halves()[0];
export const params = () => new URLSearchParams(halves()[1]);
export const param = (name) => params().get(name) ?? "";

// The present address with another target. An empty value removes its parameter.
export function addressOf(id, changes = {}) {
  const query = params();
  for (const [name, value] of Object.entries({ page: "", ...changes })) {
    if (value) query.set(name, value);
    else query.delete(name);
  }
  return `#${id}${query.size ? `?${query}` : ""}`;
}

export function visit(address, { replace = false, scroll = true } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", address);
  onAddress(scroll);
}

// A new filter or order starts from the top of its list.
export const change = (changes, options) => visit(addressOf("", changes), { ...options, scroll: false });

// `draw` is told whether to scroll to the target.
export function followAddress(draw) {
  onAddress = draw;
  addEventListener("hashchange", () => draw(true));
  // A link names only its target. It takes on the filter just before it is followed, copied or opened in a tab.
  for (const type of ["pointerover", "focusin", "click"]) {
    addEventListener(type, (event) => {
      const link = event.target.closest?.('a[href^="#"]');
      if (!link) return;
      link.dataset.target ??= link.getAttribute("href").slice(1);
      const [id, changes] = link.dataset.target.split("?");
      link.setAttribute("href", addressOf(id, Object.fromEntries(new URLSearchParams(changes))));
      if (type === "click" && link.getAttribute("href") === location.hash) draw(true);
    });
  }
  draw(true);
}
