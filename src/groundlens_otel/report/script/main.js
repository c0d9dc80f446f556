// Starts the page. Each module is joined to the others in one script, so no two may declare the same name.
import { startBar } from "./bar.js";
import { one, warn } from "./dom.js";
import { startKeys } from "./keys.js";
import { startMany } from "./many.js";
import { startMarking } from "./marking.js";
import { moveInList } from "./reader.js";
import { loadRows } from "./rows.js";
import { startSingle } from "./single.js";

addEventListener("unhandledrejection", ({ reason }) => warn(reason.message));
startBar();
startKeys(moveInList);
const started = one(".listing") ? loadRows().then(startMany) : Promise.all([startSingle(), loadRows()]);
started.then(() => {
  startMarking();
  document.body.dataset.ready = "";
});
