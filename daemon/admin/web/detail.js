// One message, whole.

import { actions, messageButtons, toast } from "./actions.js";
import { call, explain } from "./api.js";
import { button, byId, el, pill } from "./dom.js";
import { count, sentence } from "./format.js";

/**
 * @typedef {{name: string, text: string, whole_bytes: number | null}} Part
 * @typedef {import("./api.js").Message & {parts: Part[], [column: string]: any}} Detail
 */

const FACTS = {
  endpoint: "Endpoint",
  created_at: "Created",
  run_at: "Due",
  expires_at: "Expires",
  idempotency_key: "Idempotency key",
  ordering_key: "Ordering key",
  method: "Method",
  path: "Path",
  attempts: "Attempts",
  last_status: "Last status",
  last_error: "Last error",
};

const dialog = byId("detail", HTMLDialogElement);

/** @param {string} label @param {import("./dom.js").Child} value */
function fact(label, value) {
  return value ? [el("dt", "", label), el("dd", "", value)] : [];
}

/** @param {Part} part */
function partSection({ name, text, whole_bytes }) {
  const remark = whole_bytes !== null && el("span", "quiet", ` (the start of ${count(whole_bytes)} bytes)`);
  return el("section", "", el("h3", "", name, remark), el("pre", "", text));
}

/** @param {Detail} message */
function content(message) {
  const blocker = message.blocked_by;
  const unknown = message.outcome_unknown && el("b", "warn", "Unknown: it may have taken effect");
  return el(
    "div",
    "content",
    message.reason && el("p", "", sentence(message.reason)),
    el(
      "dl",
      "",
      ...fact("Outcome", unknown),
      ...fact("Blocked by", blocker && button(blocker, () => openDetail(blocker), "link accent")),
      ...Object.entries(FACTS).flatMap(([key, label]) => fact(label, String(message[key] ?? ""))),
    ),
    ...message.parts.map(partSection),
  );
}

/** @param {string} id */
export async function openDetail(id) {
  /** @type {Detail | null} */
  let message;
  try {
    message = await call("message", { id });
  } catch (error) {
    return toast("bad", sentence(explain(error)));
  }
  if (message === null) return toast("warn", `Message ${id} is not in the outbox.`);

  const close = button("Close", () => dialog.close());
  dialog.replaceChildren(
    el(
      "div",
      "heading",
      el("h2", "", `Message ${message.id} `, pill(message.state)),
      el("div", "buttons", ...messageButtons(message), close),
    ),
    content(message),
  );
  if (!dialog.open) dialog.showModal();
  close.focus();
}

actions.addEventListener("change", () => dialog.close());
