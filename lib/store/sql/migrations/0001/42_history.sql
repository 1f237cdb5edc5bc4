-- What outlives a delivered message, and its pruning.

CREATE TABLE outbox.history (
    id bigint NOT NULL,
    created_at timestamptz NOT NULL,
    delivered_at timestamptz NOT NULL,
    keep_until timestamptz NOT NULL,
    attempts integer NOT NULL,
    status integer,
    endpoint text COLLATE "C" NOT NULL,
    ordering_key text COLLATE "C",
    idempotency_key text COLLATE "C" NOT NULL,
    method text,
    path text NOT NULL,
    headers jsonb,
    payload jsonb,
    body bytea,
    context jsonb,
    response_body bytea,
    -- With the time, so that a sequence that someone has set back cannot stop deliveries.
    PRIMARY KEY (id, delivered_at)
) WITH (vacuum_truncate = false, toast.vacuum_truncate = false, autovacuum_vacuum_scale_factor = 0.02);
CREATE INDEX history_age ON outbox.history (keep_until);

-- Removes a little of what has outlived its time, waiting for no one. True if there is more.
CREATE FUNCTION outbox.prune() RETURNS boolean
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off
SET enable_mergejoin = off SET jit = off SET lock_timeout = '2s' AS $$
DECLARE
    step constant integer := 2000;
    has_more_timers constant boolean := outbox.prune_timers(step / 4);
    pruned integer;
    expired bigint[];
BEGIN
    DELETE FROM outbox.history
    WHERE ctid = ANY (ARRAY(SELECT ctid FROM outbox.history WHERE keep_until <= now()
                            ORDER BY keep_until LIMIT step FOR UPDATE SKIP LOCKED));
    GET DIAGNOSTICS pruned = ROW_COUNT;

    DELETE FROM outbox.moved v
    WHERE ctid = ANY (ARRAY(SELECT ctid FROM outbox.moved ORDER BY endpoint, message_id LIMIT step))
      AND (SELECT true FROM outbox.message m WHERE m.id = v.message_id) IS NULL;

    -- A key that an application is reusing is locked; its receipt stays until the key has gone.
    expired := ARRAY(SELECT message_id FROM outbox.receipt WHERE forget_at <= now()
                     ORDER BY forget_at LIMIT step FOR UPDATE SKIP LOCKED);
    DELETE FROM outbox.remembered_key
    WHERE ctid = ANY (ARRAY(SELECT ctid FROM outbox.remembered_key WHERE message_id = ANY (expired)
                            FOR UPDATE SKIP LOCKED));
    DELETE FROM outbox.receipt r
    WHERE r.message_id = ANY (expired)
      AND NOT EXISTS (SELECT FROM outbox.remembered_key k WHERE k.message_id = r.message_id);
    RETURN has_more_timers OR pruned = step OR (FOUND AND cardinality(expired) = step);
END $$;

