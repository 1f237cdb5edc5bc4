// What an operator can do, with the questions that come first and the word that comes after.

import { call, explain } from "./api.js";
import { button, byId, el, show } from "./dom.js";
import { count, counted, sentence } from "./format.js";

/** Says "change" after each action. */
export const actions = new EventTarget();

const TOAST_MS = 6000;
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

/**
 * Goes through an endpoint's dead messages, a chunk to a transaction.
 *
 * @param {string} name
 * @param {object} parameters
 * @param {string} verb  in the past tense
 * @returns {Promise<number>} how many need force
 */
async function inChunks(name, parameters, verb) {
  let stopped = false;
  let changed = 0;
  let unsafe = 0;
  let busy = 0;
  const progress = () => `${verb} ${counted(changed, "message")}`;
  for (let after = "0"; after !== null && !stopped; ) {
    toast("accent", `${progress()} so far…`, button("Stop", () => (stopped = true)));
    const chunk = await call(name, { ...parameters, after }).catch((error) => {
      throw new Error(`${progress()}, and then: ${explain(error)}`);
    });
    changed += chunk.changed;
    unsafe += chunk.needing_force;
    busy += chunk.busy;
    after = chunk.last;
  }
  const left = unsafe + busy > 0 && ` Left alone: ${count(unsafe + busy)}.`;
  toast(stopped || left ? "warn" : "good", progress(), stopped ? ", then stopped." : ".", left);
  return stopped ? 0 : unsafe;
}

/** @param {string} endpoint @param {number} dead */
export function retryDead(endpoint, dead) {
  return perform(async () => {
    const question = `Retry all dead messages of ${endpoint}?`;
    const consequence = `At the last count there were ${count(dead)}. Each goes again with the same key.`;
    if (!(await agreed(question, consequence, "Retry all", "primary"))) return;
    const unsafe = await inChunks("retry-dead", { endpoint }, "Retried");
    const risk = `Risk repeating ${counted(unsafe, "more message")}?`;
    if (unsafe > 0 && (await agreed(risk, MAY_REPEAT, "Force retry")))
      await inChunks("retry-dead", { endpoint, force: true }, "Retried");
  });
}

/** @param {string} endpoint @param {number} dead */
export function discardDead(endpoint, dead) {
  return perform(async () => {
    const question = `Discard all dead messages of ${endpoint}?`;
    const consequence = `At the last count there were ${count(dead)}. They are deleted and will not be sent. This cannot be undone.`;
    if (await agreed(question, consequence, "Discard all"))
      await inChunks("discard-dead", { endpoint }, "Discarded");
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
