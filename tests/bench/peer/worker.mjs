// Graphile Worker as an outbox relay.
//
//   node worker.mjs migrate DATABASE
//   node worker.mjs run DATABASE SETTINGS-AS-JSON
//
// It prints a line once its code is loaded, and starts work when it reads one.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { Logger, run, runMigrations } from "graphile-worker";
import { Webhook } from "standardwebhooks";
import { Client } from "undici";

const [command, connectionString, settingsText] = process.argv.slice(2);
const logger = new Logger(() => (level, message) => {
  if (level === "error") console.error(message);
});

// dispatch() spares the stream that request() builds for each response.
function post(client, headers, body) {
  return new Promise((resolve, reject) => {
    let status;
    client.dispatch({ path: "/", method: "POST", headers, body }, {
      onRequestStart() {},
      onResponseStart(_, code) { status = code; },
      onResponseData() {},
      onResponseEnd() { status < 300 ? resolve() : reject(new Error(`HTTP ${status}`)); },
      onResponseError(_, error) { reject(error); },
    });
  });
}

// A stack of clients, since undici's Pool scans its connections for each request.
function sender({ url, ca, http2 }) {
  const connect = ca ? { ca: readFileSync(ca) } : {};
  const options = { allowH2: http2, connect, headersTimeout: 0, bodyTimeout: 0 };
  if (http2) {
    const client = new Client(url, options);
    return (headers, body) => post(client, headers, body);
  }
  const idle = [];
  return async (headers, body) => {
    const client = idle.pop() ?? new Client(url, options);
    try {
      await post(client, headers, body);
    } finally {
      idle.push(client);
    }
  };
}

function task(settings) {
  const send = sender(settings);
  const webhook = settings.secret && new Webhook(settings.secret);
  return async (payload, { job, query }) => {
    const body = JSON.stringify(payload);
    const headers = { "content-type": "application/json", "idempotency-key": job.id };
    if (webhook) {
      const now = new Date();
      headers["webhook-id"] = job.id;
      headers["webhook-timestamp"] = String(Math.floor(now.getTime() / 1000));
      headers["webhook-signature"] = webhook.sign(job.id, now, body);
    }
    await send(headers, body);
    if (settings.follow_up) await query({ name: "follow_up", text: settings.follow_up }, [payload.n]);
  };
}

if (command === "migrate") {
  await runMigrations({ connectionString, logger });
} else {
  const settings = JSON.parse(settingsText);
  const worker = {
    connectionString,
    logger,
    concurrentJobs: settings.concurrency,
    maxPoolSize: settings.pool,
    localQueue: { size: settings.queue },
    completeJobBatchDelay: settings.batch_delay,
    failJobBatchDelay: settings.batch_delay,
  };
  console.log("loaded");
  await once(process.stdin, "data");
  await run({ preset: { worker }, taskList: { hook: task(settings) } });
}
