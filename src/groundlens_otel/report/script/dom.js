// Builds elements. A string child is always text, never markup.
export const one = (selector, root = document) => root.querySelector(selector);
export const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// `name` is a tag with its classes, as in "a.stop". An attribute that is a function listens for that event.
export function h(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(key, value);
    else if (key === "style") Object.assign(element.style, value);
    else if (value != null) element.setAttribute(key, value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

// Fills an element anew, and leaves the keyboard on the control that had it. Controls are told apart by `data-key`.
export function refill(element, ...children) {
  const key = element.contains(document.activeElement) && document.activeElement.dataset.key;
  fill(element, ...children);
  if (key)
    all("[data-key]", element)
      .find((control) => control.dataset.key === key)
      ?.focus({ preventScroll: true });
}

// Only for the report's own markup, which was escaped when it was written.
export function parsed(markup) {
  return Object.assign(document.createElement("template"), { innerHTML: markup }).content;
}

export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("class", "i");
  svg.setAttribute("aria-hidden", "true");
  use.setAttribute("href", `#i-${name}`);
  return fill(svg, use);
}

export const badge = (state, words = state) => h(`span.badge.${state}`, {}, icon(state), words);

export function unfold(node) {
  for (let fold = node.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
}

export function reveal(element) {
  one(".target")?.classList.remove("target");
  element.classList.add("target");
  unfold(element);
  element.scrollIntoView();
  element.focus({ preventScroll: true });
}

export function warn(message) {
  const close = h("button", { type: "button", click: () => warn("") }, "Close");
  fill(one(".alert"), message, close).hidden = !message;
}
