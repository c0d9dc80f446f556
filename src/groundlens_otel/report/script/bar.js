// The bar at the top: its height, the theme switch and the search box.
import { all, one } from "./dom.js";
import { recall, remember } from "./storage.js";
import { change, param } from "./address.js";

export const searchBox = one(".search input");

export function startBar() {
  const root = document.documentElement;
  if (recall("theme")) root.dataset.theme = recall("theme");
  one(".theme").addEventListener("click", () => {
    const dark = root.dataset.theme
      ? root.dataset.theme === "dark"
      : matchMedia("(prefers-color-scheme: dark)").matches;
    remember("theme", (root.dataset.theme = dark ? "light" : "dark"));
  });
  // Starting a search is a step that Back undoes. Each further key is not.
  searchBox.addEventListener("input", () => change({ q: searchBox.value }, { replace: Boolean(param("q")) }));
  for (const control of all(".scripted")) control.hidden = false;

  // The bar wraps on a narrow screen, and a link must scroll its target clear of it.
  const measure = () => root.style.setProperty("--bar", `${one(".bar").offsetHeight}px`);
  new ResizeObserver(measure).observe(one(".bar"));
  measure();
}

export function showQuery() {
  if (searchBox.value !== param("q")) searchBox.value = param("q");
}
