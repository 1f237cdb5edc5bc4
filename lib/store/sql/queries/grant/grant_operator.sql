-- An operator, besides: reads everything, corrects, retries, discards, pauses and adopts.
GRANT SELECT ON ALL TABLES IN SCHEMA outbox TO :role;
ALTER DEFAULT PRIVILEGES IN SCHEMA outbox GRANT SELECT ON TABLES TO :role;
GRANT DELETE,
      UPDATE (endpoint, payload, ordering_key, idempotency_key, run_at, expires_at, method, path, headers,
              body, context)
    ON outbox.message TO :role;
GRANT INSERT, UPDATE ON outbox.pause TO :role;
GRANT EXECUTE ON FUNCTION
    outbox.retry, outbox.discard, outbox.pause, outbox.resume, outbox.adopt, outbox.find
    TO :role;
-- What those, the views and the commands are made of.
GRANT EXECUTE ON FUNCTION
    outbox.alert_relays, outbox.as_text, outbox.count_states, outbox.discard_many, outbox.hold_stands,
    outbox.identity, outbox.is_copied, outbox.moment, outbox.next_endpoint, outbox.obstacles,
    outbox.own_state, outbox.preview, outbox.retry_many, outbox.set_paused
    TO :role;
