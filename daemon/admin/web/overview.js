// Totals, endpoints and relays.

import { discardDead, retryDead, setAllFlow, setFlow } from "./actions.js";
import { STATES } from "./api.js";
import { button, byId, el, pill, show } from "./dom.js";
import { waiting } from "./findings.js";
import { age, count, counted } from "./format.js";
import { browse, chosenEndpoint } from "./messages.js";

/** @typedef {import("./api.js").Endpoint} Endpoint */

/** @param {Endpoint[] | undefined} rows */
function showTotals(rows) {
  /** @param {(row: Endpoint) => number} part */
  const sum = (part) => rows && count(rows.reduce((total, row) => total + part(row), 0));
  const ages = (rows ?? []).flatMap((row) => row.oldest_age ?? []);
  const tiles = [
    ["Waiting", sum(waiting)],
    ["Oldest waiting", age(ages.length > 0 ? Math.max(...ages) : null)],
    ["Dead", sum((row) => row.dead), rows?.some((row) => row.dead > 0) ? "bad" : ""],
    ["Scheduled", sum((row) => row.scheduled)],
  ];
  show(
    byId("totals"),
    ...tiles.map(([label, value = "–", tone = ""]) =>
      el("div", "card", el("span", "", label), el("b", tone, value)),
    ),
  );
}

/** @param {Endpoint} row */
function backlog(row) {
  const present = STATES.filter((state) => row[state] > 0);
  const total = present.reduce((sum, state) => sum + row[state], 0);
  const title = present.map((state) => `${count(row[state])} ${state}`).join(", ");
  const parts = present.map((state) => {
    const part = el("i", state);
    part.style.flexGrow = String((100 * row[state]) / total);
    return part;
  });
  const bar = el("span", { class: "bar", role: "img", title }, ...parts);
  return el("div", "", el("span", "number", count(total)), bar);
}

/** @param {Endpoint} row */
function endpointRow(row) {
  const name = row.endpoint;
  const since = row.condition !== "ok" && row.condition_age !== null && age(row.condition_age);
  const dead = row.dead > 0 && button(count(row.dead), () => browse(name, "dead"), "link dead");
  return el(
    "tr",
    { "data-key": name, class: name === chosenEndpoint() ? "chosen" : "" },
    el("td", "name", button(name, () => browse(name, ""), "link")),
    el("td", "condition", pill(row.condition), since && el("span", "quiet", since)),
    el("td", "backlog", backlog(row)),
    el("td", { class: "number", "data-label": "Oldest" }, age(row.oldest_age)),
    el("td", { class: "number", "data-label": "Dead" }, dead || "0"),
    el(
      "td",
      "",
      el(
        "div",
        "buttons",
        row.dead > 0 && button("Retry dead", () => retryDead(name, row.dead)),
        row.dead > 0 && button("Discard dead", () => discardDead(name, row.dead)),
        row.condition === "paused"
          ? button("Resume", () => setFlow("resume", name), "primary")
          : button("Pause", () => setFlow("pause", name)),
      ),
    ),
  );
}

/** @param {import("./api.js").Relay} relay */
function relayRow(relay) {
  return el(
    "tr",
    "",
    el("td", "name", relay.host),
    el("td", { "data-label": "Process" }, String(relay.pid)),
    el("td", { "data-label": "Version" }, relay.version),
    el("td", { "data-label": "Sends for" }, counted(relay.owns, "endpoint")),
    el("td", "number", `${age(relay.heartbeat_age)} ago`),
  );
}

/** @param {import("./api.js").Status | null} status */
function endpointsNote(status) {
  if (status === null) return "Not counted.";
  if (status.endpoint_count === 0) return "There are no endpoints.";
  const unseen = status.endpoint_count - status.endpoints.length;
  return unseen > 0 && `And ${count(unseen)} more; outboxd status lists them all.`;
}

/** @param {import("./api.js").Overview} overview */
export function showOverview({ status, age: statusAge }) {
  const rows = status?.endpoints ?? [];
  const paused = rows.filter((row) => row.condition === "paused").length;
  const live = byId("freshness").classList.toggle("live", statusAge < 3);

  show(byId("freshness"), status && (live ? "Live" : `Counted ${age(statusAge)} ago`));
  show(
    byId("everything"),
    paused > 0 && button("Resume all", () => setAllFlow("resume")),
    (paused === 0 || paused < rows.length) && button("Pause all", () => setAllFlow("pause")),
  );
  showTotals(status?.endpoints);
  show(byId("states-legend"), ...STATES.map((state) => el("span", `key ${state}`, state)));
  show(byId("endpoint-rows"), ...rows.map(endpointRow));
  show(byId("endpoints-note"), endpointsNote(status));
  show(byId("relay-rows"), ...(status?.relays ?? []).map(relayRow));
}
