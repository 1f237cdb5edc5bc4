-- The outbox.

CREATE TYPE outbox.phase AS ENUM (
    'pending',   -- to be sent
    'finishing', -- its outcome is stored, and its follow-up has yet to commit
    'dead'
);

-- Half of each page stays free, and no index covers the claim, so claiming is a heap-only update.
-- Vacuum runs by count, since the table swings between empty and millions, and never truncates,
-- since that would lock out applications.
CREATE TABLE outbox.message (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    created_at timestamptz NOT NULL DEFAULT now(),
    run_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    scheduled_at timestamptz NOT NULL, -- the first run_at
    created_by xid8 NOT NULL,          -- the enqueueing transaction
    phase outbox.phase NOT NULL DEFAULT 'pending',
    size integer NOT NULL,                    -- bytes that the relay must hold
    attempts integer NOT NULL DEFAULT 0,      -- counted when claimed, uncounted if handed back
    failures integer NOT NULL DEFAULT 0,      -- in this retry budget; sets the backoff
    outcome_unknown boolean NOT NULL DEFAULT false,
    key_is_remembered boolean NOT NULL DEFAULT false,
    at_front boolean NOT NULL DEFAULT false,  -- attempted, so first in its key whatever its id

    -- Set while a relay has the message. It is being sent for as long as that lease exists. These
    -- stand before the request, so that a claim logs only the start of the row.
    epoch bigint,
    claim bigint,
    claimed_at timestamptz,

    endpoint text COLLATE "C" NOT NULL,
    ordering_key text COLLATE "C",
    idempotency_key text COLLATE "C" NOT NULL,
    method text,
    path text NOT NULL DEFAULT '',
    headers jsonb,
    payload jsonb,
    body bytea,
    context jsonb,
    expires_at timestamptz,
    timer_id bigint, -- the timer that it is an occurrence of

    reached_at timestamptz,       -- this budget's first attempt that may have reached the receiver
    repeatable_until timestamptz, -- past this, the receiver cannot be trusted to know the key
    cause text,                   -- why it died: rejected, gave_up or expired
    last_status integer,
    last_error text,
    last_response bytea,
    response_headers bytea, -- JSON, kept for the follow-up
    call_error text         -- last_error as the call left it, kept for the follow-up
) WITH (
    fillfactor = 46,
    vacuum_truncate = false,
    toast.vacuum_truncate = false,
    vacuum_index_cleanup = on,
    autovacuum_vacuum_scale_factor = 0.02,
    autovacuum_vacuum_threshold = 5000,
    autovacuum_vacuum_cost_delay = 0,
    toast.autovacuum_vacuum_scale_factor = 0.02,
    toast.autovacuum_vacuum_threshold = 5000,
    toast.autovacuum_vacuum_cost_delay = 0
);

-- No query fits two of these, so each uses the one it means, whatever the statistics say.
CREATE INDEX message_due ON outbox.message (endpoint, phase, run_at, id)
    WHERE phase = 'finishing' OR (phase = 'pending' AND ordering_key IS NULL);
CREATE INDEX message_key ON outbox.message (endpoint, ordering_key, id)
    WHERE ordering_key IS NOT NULL AND NOT at_front;
CREATE INDEX message_front ON outbox.message (endpoint, ordering_key, id) WHERE at_front;

-- Undoes TRUNCATE ... RESTART IDENTITY: receipts, hints and applications remember ids.
CREATE FUNCTION outbox.keep_ids_rising() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF TG_WHEN = 'BEFORE' THEN
        PERFORM set_config('outbox.last_id', last_value::text, true) FROM outbox.message_id_seq;
    ELSE
        PERFORM setval('outbox.message_id_seq', last_id)
        FROM outbox.message_id_seq, CAST(current_setting('outbox.last_id') AS bigint) last_id
        WHERE NOT is_called;
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER note_last_id BEFORE TRUNCATE ON outbox.message EXECUTE FUNCTION outbox.keep_ids_rising();
CREATE TRIGGER restore_last_id AFTER TRUNCATE ON outbox.message EXECUTE FUNCTION outbox.keep_ids_rising();
ALTER TABLE outbox.message ENABLE ALWAYS TRIGGER note_last_id, ENABLE ALWAYS TRIGGER restore_last_id;

DO $$
BEGIN
    ALTER TABLE outbox.message
        ALTER payload SET COMPRESSION lz4,
        ALTER body SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
    NULL; -- a server built without lz4 keeps the slower pglz
END $$;

