// The top of the page: what is wrong, worst first, and what to do about it.

import { setFlow } from "./actions.js";
import { STATES } from "./api.js";
import { button, byId, el, show } from "./dom.js";
import { age, count, counted, sentence } from "./format.js";
import { browse } from "./messages.js";

/**
 * @typedef {import("./api.js").Endpoint} Endpoint
 * @typedef {{tone: string, title: string, advice: string, action?: HTMLElement}} Finding
 */

const MOST_SHOWN = 5;
const LATE_SECONDS = 15 * 60;
const FAILING_SECONDS = 60;

/** @type {Record<string, [tone: string, predicate: string, advice: string]>} */
const CONDITIONS = {
  copied: ["bad", "has been held", "This database is a copy. To send from it, run outboxd adopt."],
  no_relay: ["bad", "has had no relay", "None is running; start one."],
  unrouted: ["bad", "is in no relay's file", "Add it under endpoints and reload, or correct the sender."],
  down: ["bad", "has been down", "Sending resumes by itself once it answers."],
  throttled: ["warn", "has been throttled", "The receiver asked for a rest; a lower rate may avoid that."],
  paused: ["warn", "has been paused", "Nothing is sent until it is resumed."],
};

/** Messages that should have gone by now. @param {Endpoint} row */
export function waiting(row) {
  return STATES.reduce((sum, state) => sum + row[state], 0) - row.scheduled - row.dead;
}

/** @param {Endpoint} row @param {string} [state] */
function look(row, state = "") {
  return button("Show messages", () => browse(row.endpoint, state));
}

/** @param {Endpoint} row @returns {Finding[]} */
function holdUps(row) {
  const name = row.endpoint;
  const backlog = `${counted(waiting(row), "message")} waiting.`;

  if (row.condition in CONDITIONS) {
    const [tone, predicate, advice] = CONDITIONS[row.condition];
    const paused = row.condition === "paused";
    const failing = row.condition === "down" || row.condition === "throttled";
    const since = row.condition_age === null ? "" : ` for ${age(row.condition_age)}`;
    const error = failing && row.last_error ? `${sentence(row.last_error)} ` : "";
    const action = paused ? button(`Resume ${name}`, () => setFlow("resume", name)) : look(row);
    const title = `${name} ${predicate}${since}`;
    return [{ tone, title, advice: `${error}${backlog} ${advice}`, action }];
  }
  if (row.oldest_age !== null && row.oldest_age > LATE_SECONDS) {
    const title = `${name} has a message that is ${age(row.oldest_age)} old`;
    return [{ tone: "warn", title, advice: `${backlog} Each says why.`, action: look(row) }];
  }
  if (row.retrying > 0 && (row.oldest_age ?? 0) > FAILING_SECONDS) {
    const title = `${name} is retrying ${counted(row.retrying, "message")}`;
    const advice = `${row.last_error ? `${sentence(row.last_error)} ` : ""}${backlog}`;
    return [{ tone: "warn", title, advice, action: look(row, "retrying") }];
  }
  return [];
}

/** @param {Endpoint} row @returns {Finding[]} */
function deaths(row) {
  if (row.dead === 0) return [];
  const title = `${row.endpoint} has ${counted(row.dead, "dead message")}`;
  const blocked = row.blocked > 0 ? ` They may be holding up ${count(row.blocked)} more.` : "";
  const advice = `Dead messages stay until you retry or discard them.${blocked}`;
  return [{ tone: "bad", title, advice, action: look(row, "dead") }];
}

/** @param {Finding[]} findings */
function showAll(findings) {
  const unseen = findings.length - MOST_SHOWN;
  const bad = findings.some((finding) => finding.tone === "bad");
  document.title = bad ? "(!) outboxd" : "outboxd";
  show(
    byId("findings"),
    ...findings
      .slice(0, MOST_SHOWN)
      .map(({ tone, title, advice, action }) =>
        el("div", `finding ${tone}`, el("div", "", el("h2", "", title), el("p", "", advice)), action),
      ),
    unseen > 0 && el("p", "quiet", `And ${count(unseen)} more: see the endpoints below.`),
  );
}

/** @param {import("./api.js").Overview} overview */
export function showFindings({ unhealthy, problem, status }) {
  const rows = status?.endpoints ?? [];
  const findings = [...rows.flatMap(holdUps), ...rows.flatMap(deaths)];
  findings.sort((a, b) => Number(b.tone === "bad") - Number(a.tone === "bad"));

  if (problem !== null)
    findings.unshift({ tone: "bad", title: "The outbox cannot be read", advice: sentence(problem) });
  if (unhealthy !== null)
    findings.unshift({ tone: "bad", title: "This relay is not working", advice: sentence(unhealthy) });
  if (findings.length === 0 && status === null)
    findings.push({ tone: "unknown", title: "Counting messages…", advice: "The outbox is large." });
  if (findings.length === 0)
    findings.push({ tone: "good", title: "All is well", advice: "Nothing is stuck, paused or dead." });
  showAll(findings);
}

/** @param {string} why */
export function showLostContact(why) {
  const advice = `${sentence(why)} The figures below are old. Try outboxd status.`;
  showAll([{ tone: "bad", title: "No contact with the relay", advice }]);
}
