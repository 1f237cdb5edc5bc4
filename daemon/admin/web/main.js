// Signs in, and keeps the page fresh while it is in view.

import { actions } from "./actions.js";
import { Refusal, UNAUTHORIZED, call, explain, hasToken, setToken } from "./api.js";
import { byId, show } from "./dom.js";
import { showFindings, showLostContact } from "./findings.js";
import { sentence } from "./format.js";
import { chosenEndpoint, filters, loadMessages, offerEndpoints, refreshMessages } from "./messages.js";
import { showOverview } from "./overview.js";
import { showPlots } from "./plot.js";

const INTERVAL_MS = 2000;
const INTERVAL_WHILE_COUNTING_MS = 150;

const tokenField = byId("token", HTMLInputElement);

let timer = 0;
let latestRefresh = 0;

/** @param {boolean} signedIn */
function showScreen(signedIn) {
  byId("dashboard").hidden = !signedIn;
  byId("sign-in").hidden = signedIn;
  if (!signedIn) tokenField.focus();
}

/** @param {string} why */
function askForToken(why) {
  setToken(null);
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  show(byId("sign-in-problem"), why);
  showScreen(false);
}

/** @param {import("./api.js").Overview} overview @param {import("./api.js").Traffic} traffic */
function render(overview, traffic) {
  showFindings(overview);
  showOverview(overview);
  showPlots(traffic, chosenEndpoint());
  offerEndpoints((overview.status?.endpoints ?? []).map((row) => row.endpoint));
  refreshMessages();
}

async function refresh() {
  const turn = ++latestRefresh;
  clearTimeout(timer);
  if (!hasToken() || document.hidden) return;

  const [answer] = await Promise.allSettled([
    Promise.all([call("overview"), call("traffic", { endpoint: chosenEndpoint() || undefined })]),
  ]);
  if (turn !== latestRefresh) return;
  const failed = answer.status === "rejected";
  if (failed && answer.reason instanceof Refusal && answer.reason.status === UNAUTHORIZED)
    return askForToken(sentence(answer.reason.message));

  timer = setTimeout(refresh, !failed && answer.value[0].counting ? INTERVAL_WHILE_COUNTING_MS : INTERVAL_MS);
  showScreen(true);
  byId("dashboard").classList.toggle("stale", failed);
  if (failed) showLostContact(explain(answer.reason));
  else render(...answer.value);
}

function refreshEverything() {
  loadMessages();
  refresh();
}

byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  setToken(tokenField.value.trim());
  tokenField.value = "";
  refresh();
};
byId("sign-out").onclick = () => {
  setToken(null);
  location.reload(); // so that nothing that was shown stays in the page
};
actions.addEventListener("change", refreshEverything);
filters.addEventListener("change", refreshEverything);
document.addEventListener("visibilitychange", refresh);

if (hasToken()) refresh();
else askForToken("");
