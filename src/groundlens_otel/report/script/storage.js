// What survives a reload. A notebook's frame, or a browser's settings, may allow no storage.
const unsaved = new Map();

export function recall(key) {
  try {
    return unsaved.has(key) ? unsaved.get(key) : JSON.parse(localStorage.getItem(`groundlens.${key}`));
  } catch {
    return null;
  }
}

// Null forgets. Says whether the value will outlast the page.
export function remember(key, value) {
  try {
    if (value === null) localStorage.removeItem(`groundlens.${key}`);
    else localStorage.setItem(`groundlens.${key}`, JSON.stringify(value));
    unsaved.delete(key);
    return true;
  } catch {
    unsaved.set(key, value);
    return false;
  }
}

export function keysFrom(prefix) {
  const keys = [...unsaved.keys()];
  try {
    keys.push(...Object.keys(localStorage).map((key) => key.replace(/^groundlens\./, "")));
  } catch {
    // only the unsaved ones, then
  }
  return [...new Set(keys)].filter((key) => key.startsWith(prefix) && recall(key) !== null);
}
