-- An application: it enqueues, cancels and sets timers, and reads no request.
GRANT USAGE ON SCHEMA outbox TO :role;
GRANT SELECT ON outbox.migration TO :role;
GRANT SELECT (id, created_at),
      INSERT (endpoint, payload, ordering_key, idempotency_key, run_at, expires_at, method, path, headers,
              body, context)
    ON outbox.message TO :role;
GRANT EXECUTE ON FUNCTION
    outbox.enqueue, outbox.cancel, outbox.disarm, outbox.url_encode, outbox.set_timer, outbox.cancel_timer
    TO :role;
