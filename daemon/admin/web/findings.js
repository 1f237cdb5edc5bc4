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

/** @type {Record<string, [tone: string, predicate: string, advice: string]>} */
const CONDITIONS = {
  copied: ["bad", "is held, because this database is a copy", "To send from here, run outboxd adopt."],
  no_relay: ["bad", "has no relay running", "Start one."],
  unrouted: ["bad", "is in no relay's file", "Add it under endpoints and reload, or correct the sender."],
  down: ["bad", "is down", "Sending resumes by itself once it answers."],
  throttled: ["warn", "asked for a slower pace", "Sending resumes by itself; a lower rate may avoid this."],
  paused: ["warn", "is paused", "Nothing is sent until it is resumed."],
};

/** Messages that should have gone by now. @param {Endpoint} row */
export function waiting(row) {
  return STATES.reduce((sum, state) => sum + row[state], 0) - row.scheduled - row.dead;
}

/** @param {Endpoint} row @returns {Finding[]} */
function examine(row) {
  const name = row.endpoint;
  const backlog = `${counted(waiting(row), "message")} waiting.`;
  const look = (state = "") => button("Show messages", () => browse(name, state));
  const findings = [];

  if (row.condition in CONDITIONS) {
    const [tone, predicate, advice] = CONDITIONS[row.condition];
    const paused = row.condition === "paused";
    const failing = row.condition === "down" || row.condition === "throttled";
    const since = row.condition_age === null ? "" : `, since ${age(row.condition_age)} ago`;
    findings.push({
      tone,
      title: `${name} ${predicate}${since}`,
      advice: [failing && row.last_error ? sentence(row.last_error) : "", backlog, advice].join(" "),
      action: paused ? button("Resume", () => setFlow("resume", name)) : look(),
    });
  } else if (row.oldest_age !== null && row.oldest_age > LATE_SECONDS) {
    const title = `${name} has a message that is ${age(row.oldest_age)} old`;
    findings.push({ tone: "warn", title, advice: `${backlog} Each says why.`, action: look() });
  }
  if (row.dead > 0) {
    const blocked = row.blocked > 0 ? ` ${count(row.blocked)} more may be blocked behind them.` : "";
    findings.push({
      tone: "bad",
      title: `${name} has ${counted(row.dead, "dead message")}`,
      advice: `Dead messages stay until you retry or discard them.${blocked}`,
      action: look("dead"),
    });
  }
  return findings;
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
  const findings = (status?.endpoints ?? []).flatMap(examine);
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
