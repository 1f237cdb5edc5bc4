// The relay's API. Ids are strings and payloads are text, so that no digit is rounded away.

/**
 * @typedef {"scheduled" | "ready" | "blocked" | "sending" | "retrying" | "finishing" | "dead"} State
 *
 * @typedef {object} EndpointFacts
 * @property {string} endpoint
 * @property {string} condition
 * @property {number | null} condition_age  seconds, like every age here
 * @property {number | null} oldest_age
 * @property {string | null} last_error
 *
 * @typedef {EndpointFacts & Record<State, number>} Endpoint
 * @typedef {{host: string, pid: number, version: string, owns: number, heartbeat_age: number}} Relay
 * @typedef {{endpoints: Endpoint[], endpoint_count: number, relays: Relay[]}} Status
 *
 * @typedef {object} Overview
 * @property {string | null} unhealthy  why this relay is
 * @property {Status | null} status
 * @property {number} age  of `status`
 * @property {boolean} counting
 * @property {string | null} problem  why there is no `status`
 *
 * @typedef {{step: number, points: (number | null)[][]}} Traffic
 *
 * @typedef {object} Message
 * @property {string} id
 * @property {string} endpoint
 * @property {State} state
 * @property {string | null} reason
 * @property {number} attempts
 * @property {number} age
 */

/** @type {State[]} */
export const STATES = ["scheduled", "ready", "blocked", "sending", "retrying", "finishing", "dead"];

export const UNAUTHORIZED = 401;

const TOKEN_KEY = "outboxd token";
const TIMEOUT_MS = 45_000;

export class Refusal extends Error {
  /** @param {number} status  0 if there was no answer @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function hasToken() {
  return sessionStorage.getItem(TOKEN_KEY) !== null;
}

/** @param {string | null} token */
export function setToken(token) {
  if (token === null) sessionStorage.removeItem(TOKEN_KEY);
  // A header takes one byte for each character, and the relay compares UTF-8.
  else sessionStorage.setItem(TOKEN_KEY, String.fromCharCode(...new TextEncoder().encode(token)));
}

/**
 * @param {string} name
 * @param {object} [parameters]
 * @returns {Promise<any>}
 * @throws {Refusal}
 */
export async function call(name, parameters = {}) {
  let response, text;
  try {
    response = await fetch(`api/${name}`, {
      method: "POST",
      headers: {
        Authorization: `Bearer ${sessionStorage.getItem(TOKEN_KEY)}`,
        "Content-Type": "application/json",
      },
      body: JSON.stringify(parameters),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    text = await response.text();
  } catch {
    throw new Refusal(0, "the relay does not answer");
  }
  if (!response.ok) throw new Refusal(response.status, text.trim());
  return JSON.parse(text);
}

/** @param {unknown} error */
export function explain(error) {
  return error instanceof Error ? error.message : String(error);
}
