// What an operator can do, with the questions that come first and the word that comes after.

import { call, explain } from "./api.js";
import { button, byId, el, show } from "./dom.js";
import { count, counted, sentence } from "./format.js";

/** Says "change" after each action. */
export const actions = new EventTarget();

const TOAST_MS = 6000;
const IDS_PER_REQUEST = 500;
const MAY_REPEAT = "The receiver may have acted already, and would act again. Check there first.";

/** @type {Record<string, string>} */
const OBSTACLES = {
  missing: "it has left the outbox",
  sending: "it is being sent",
  locked: "another transaction has it locked",
};

let toastTimer = 0;

/** @param {"good" | "warn" | "bad" | "accent"} tone @param {...import("./dom.js").Child} content */
export function toast(tone, ...content) {
  const box = byId("toast");
  const hide = () => box.togglePopover(false);
  box.className = tone;
  show(box, ...content, tone === "bad" && button("Dismiss", hide));
  box.togglePopover(true);
  clearTimeout(toastTimer);
  if (tone === "good" || tone === "warn") toastTimer = setTimeout(hide, TOAST_MS);
}

/**
 * @param {string} question
 * @param {string} consequence
 * @param {string} verb
 * @returns {Promise<boolean>}
 */
function agreed(question, consequence, verb, style = "danger") {
  const dialog = byId("question", HTMLDialogElement);
  dialog.replaceChildren(
    el("h2", "", question),
    el("p", "", consequence),
    el(
      "div",
      "buttons",
      button("Cancel", () => dialog.close()), // first, so that it has the focus
      button(verb, () => dialog.close("yes"), style),
    ),
  );
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue === "yes");
  });
}

/** @param {() => Promise<void>} steps */
async function perform(steps) {
  try {
    await steps();
  } catch (error) {
    toast("bad", `That may not have worked. ${sentence(explain(error))}`);
  }
  actions.dispatchEvent(new Event("change"));
}

/** @param {string} id @param {string} done @param {string | null} obstacle */
function report(id, done, obstacle) {
  if (obstacle === null) toast("good", `Message ${id} was ${done}.`);
  else toast("warn", `Message ${id} was not ${done}: ${OBSTACLES[obstacle] ?? obstacle}.`);
}

/** @param {string} id */
function retry(id) {
  return perform(async () => {
    let { obstacle } = await call("retry", { id });
    if (obstacle === "needs_force") {
      if (!(await agreed(`Risk repeating message ${id}?`, MAY_REPEAT, "Force retry"))) return;
      ({ obstacle } = await call("retry", { id, force: true }));
    }
    report(id, "retried", obstacle);
  });
}

/** @param {string} id */
async function sendEarly(id) {
  const consequence = "It is not due yet, and its application may still mean to cancel it.";
  if (await agreed(`Send message ${id} now?`, consequence, "Send now")) await retry(id);
}

/** @param {string} id */
function discard(id) {
  return perform(async () => {
    const consequence = "It is deleted and will not be sent. This cannot be undone.";
    if (!(await agreed(`Discard message ${id}?`, consequence, "Discard"))) return;
    report(id, "discarded", (await call("discard", { id })).obstacle);
  });
}

/** @param {"pause" | "resume"} verb @param {string} endpoint */
export function setFlow(verb, endpoint) {
  return perform(async () => {
    await call(verb, { endpoint });
    toast("good", `${endpoint} is ${verb}d.`);
  });
}

/** @param {"pause" | "resume"} verb */
export function setAllFlow(verb) {
  const [label, consequence] = {
    pause: ["Pause", "No relay starts a call until you resume. Messages wait, and none is lost."],
    resume: ["Resume", "Sending starts again, also for endpoints that were paused one by one."],
  }[verb];
  return perform(async () => {
    if (!(await agreed(`${label} every endpoint?`, consequence, label, "primary"))) return;
    await call(`${verb}-all`);
    toast("good", `Every endpoint is ${verb}d.`);
  });
}

/** @typedef {{changed: number, busy: number, needing_force: string[], last: string | null}} Chunk */

/** @param {string} name @param {string} endpoint @returns {AsyncGenerator<Chunk>} */
async function* allDead(name, endpoint) {
  for (let after = "0"; after !== null; ) {
    const chunk = await call(name, { endpoint, after });
    yield chunk;
    after = chunk.last;
  }
}

/** @param {string} endpoint @param {string[]} ids @returns {AsyncGenerator<Chunk>} */
async function* forced(endpoint, ids) {
  for (let start = 0; start < ids.length; start += IDS_PER_REQUEST) {
    const force_ids = ids.slice(start, start + IDS_PER_REQUEST).join(",");
    yield await call("retry-dead", { endpoint, force_ids });
  }
}

/**
 * Runs `chunks`, a transaction each, until they end or the operator stops them.
 *
 * @param {AsyncGenerator<Chunk>} chunks
 * @param {string} verb  in the past tense
 * @returns {Promise<string[]>} the ids that need force
 */
async function follow(chunks, verb) {
  const unsafe = [];
  let stopped = false;
  let changed = 0;
  let busy = 0;
  const progress = () => `${verb} ${counted(changed, "message")}`;
  try {
    for await (const chunk of chunks) {
      changed += chunk.changed;
      busy += chunk.busy;
      unsafe.push(...chunk.needing_force);
      if (stopped) break;
      toast("accent", `${progress()} so far…`, button("Stop", () => (stopped = true)));
    }
  } catch (error) {
    throw new Error(`${progress()}, and then: ${explain(error)}`, { cause: error });
  }
  const left = unsafe.length + busy > 0 && ` Left alone: ${count(unsafe.length + busy)}.`;
  toast(stopped || left ? "warn" : "good", progress(), stopped ? ", then stopped." : ".", left);
  return stopped ? [] : unsafe;
}

/** @param {string} endpoint @param {number} dead */
export function retryDead(endpoint, dead) {
  return perform(async () => {
    const question = `Retry all dead messages of ${endpoint}?`;
    const consequence = `At the last count there were ${count(dead)}. Each goes again with the same key.`;
    if (!(await agreed(question, consequence, "Retry all", "primary"))) return;
    const unsafe = await follow(allDead("retry-dead", endpoint), "Retried");
    const risk = `Risk repeating ${counted(unsafe.length, "more message")}?`;
    if (unsafe.length > 0 && (await agreed(risk, MAY_REPEAT, "Force retry")))
      await follow(forced(endpoint, unsafe), "Retried");
  });
}

/** @param {string} endpoint @param {number} dead */
export function discardDead(endpoint, dead) {
  return perform(async () => {
    const question = `Discard all dead messages of ${endpoint}?`;
    const consequence = `At the last count there were ${count(dead)}. They are deleted and will not be sent. This cannot be undone.`;
    if (await agreed(question, consequence, "Discard all"))
      await follow(allDead("discard-dead", endpoint), "Discarded");
  });
}

/** @param {{id: string, state: string}} message */
export function messageButtons({ id, state }) {
  return [
    ["dead", "retrying", "finishing"].includes(state) && button("Retry", () => retry(id)),
    state === "scheduled" && button("Send now", () => sendEarly(id)),
    state !== "sending" && button("Discard", () => discard(id)),
  ];
}
