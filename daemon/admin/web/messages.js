// The list of messages, with its filters.

import { messageButtons } from "./actions.js";
import { STATES, call, explain } from "./api.js";
import { openDetail } from "./detail.js";
import { button, byId, el, pill, show } from "./dom.js";
import { age, count, sentence } from "./format.js";

/** Says "change" when the filters do. */
export const filters = new EventTarget();

const LENGTHS = [25, 100, 500];
// Refreshing by itself takes a tenth of the database's time at most.
const REST_PER_SEARCH = 9;
const AIMING_MS = 2000;

const endpointField = byId("filter-endpoint", HTMLSelectElement);
const stateField = byId("filter-state", HTMLSelectElement);
const statusField = byId("filter-status", HTMLInputElement);
const idField = byId("filter-id", HTMLInputElement);

/** @type {{endpoint?: string, state?: string, status?: number}} */
let filter = {};
let length = LENGTHS[0];
let latestSearch = 0;
let restUntil = 0;
let aimedAt = -Infinity;

export function chosenEndpoint() {
  return filter.endpoint ?? "";
}

/** @param {string[]} names */
export function offerEndpoints(names) {
  const chosen = chosenEndpoint();
  const all = [...new Set(["", ...names, chosen])];
  show(endpointField, ...all.map((value) => el("option", { value }, value || "All endpoints")));
  endpointField.value = chosen;
}

/** @param {import("./api.js").Message} message */
function messageRow(message) {
  return el(
    "tr",
    { "data-key": message.id },
    el("td", "", button(message.id, () => openDetail(message.id), "link accent mono")),
    el("td", "name", message.endpoint),
    el("td", "", pill(message.state)),
    el("td", "reason", message.reason),
    el("td", { class: "number", "data-label": "Tries" }, count(message.attempts)),
    el("td", { class: "number", "data-label": "Age" }, age(message.age)),
    el("td", "", el("div", "buttons", ...messageButtons(message))),
  );
}

/** @param {import("./api.js").Message[]} messages @param {string} note  for when there are none */
function showMessages(messages, note) {
  const longer = LENGTHS.find((next) => next > length);
  const lengthen = () => {
    length = longer ?? length;
    loadMessages();
  };
  const more = longer ? button("Show more", lengthen) : "There are more: filter, or use outboxd list.";
  show(byId("message-rows"), ...messages.slice(0, length).map(messageRow));
  show(byId("messages-note"), messages.length === 0 && note, messages.length > length && more);
}

export async function loadMessages() {
  const search = ++latestSearch;
  const began = performance.now();
  let note = "No messages here.";
  restUntil = Infinity;
  const messages = await call("messages", { ...filter, limit: length + 1 }).catch((error) => {
    note = sentence(explain(error));
    return [];
  });
  if (search !== latestSearch) return;
  restUntil = performance.now() + REST_PER_SEARCH * (performance.now() - began);
  showMessages(messages, note);
}

/** Holds still under a moving pointer, so that no row slips away from a click. */
export function refreshMessages() {
  if (performance.now() >= Math.max(restUntil, aimedAt + AIMING_MS)) loadMessages();
}

function applyFilters() {
  filter = {
    endpoint: endpointField.value || undefined,
    state: stateField.value || undefined,
    status: statusField.validity.valid ? Number(statusField.value) || undefined : undefined,
  };
  length = LENGTHS[0];
  showMessages([], "Searching…");
  filters.dispatchEvent(new Event("change"));
}

/** @param {string} endpoint @param {string} state  or "" for any */
export function browse(endpoint, state) {
  endpointField.value = endpoint;
  stateField.value = state;
  statusField.value = "";
  applyFilters();
  byId("messages-card").scrollIntoView({ block: "start" });
}

show(stateField, ...["", ...STATES].map((value) => el("option", { value }, value || "All states")));
offerEndpoints([]);
endpointField.onchange = stateField.onchange = applyFilters;
byId("message-rows").onpointermove = () => (aimedAt = performance.now());
byId("filters").onsubmit = (event) => {
  event.preventDefault();
  if (idField.value) openDetail(idField.value);
  else applyFilters();
  idField.value = "";
};
