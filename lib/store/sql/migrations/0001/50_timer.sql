-- Timers.

CREATE TABLE outbox.timer (
    name text COLLATE "C" PRIMARY KEY,
    endpoint text COLLATE "C" NOT NULL,
    payload jsonb,
    next_run_at timestamptz NOT NULL
);
CREATE INDEX timer_due ON outbox.timer (endpoint, next_run_at);

-- Turns some of an endpoint's due timers into messages. Returns microseconds until it should be called
-- again: 0 if more are due, and NULL if no timer is set.
CREATE FUNCTION outbox.fire_timers(endpoint text) RETURNS bigint
LANGUAGE sql AS $$
    WITH fired AS (
        DELETE FROM outbox.timer
        WHERE name IN (SELECT name FROM outbox.timer t
                       WHERE t.endpoint = fire_timers.endpoint AND t.next_run_at <= now()
                       ORDER BY t.next_run_at LIMIT 500 FOR UPDATE SKIP LOCKED)
        RETURNING *
    )
    INSERT INTO outbox.message (endpoint, payload, scheduled_at)
    SELECT endpoint, payload, next_run_at FROM fired;
    SELECT outbox.microseconds(clock_timestamp(), min(next_run_at)) FROM outbox.timer t
    WHERE t.endpoint = fire_timers.endpoint;
$$;

