-- Users' functions: follow-ups and function endpoints.
--
-- Each runs as the relay's role, with the session's own settings, in the transaction that removes its
-- message. Several messages may share that transaction. Nothing here catches an error: the relay rolls
-- back and tries each message alone, which also covers timeouts and deferred constraints.

CREATE TYPE outbox.result AS (
    id bigint,
    endpoint text,
    idempotency_key text,
    ordering_key text,
    payload jsonb,
    context jsonb,
    attempts integer,
    status integer,
    response jsonb,
    response_body bytea,
    response_headers jsonb,
    error text,
    cause text,
    outcome_unknown boolean
);
COMMENT ON TYPE outbox.result IS 'What an on_success or on_failure function is given.';

-- NULL for anything that jsonb cannot hold, which includes some valid JSON.
CREATE FUNCTION outbox.as_jsonb(bytes bytea) RETURNS jsonb
LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    RETURN convert_from(bytes, 'UTF8')::jsonb;
EXCEPTION WHEN OTHERS THEN
    RETURN NULL;
END $$;

CREATE FUNCTION outbox.quote_name(name text) RETURNS text
LANGUAGE sql IMMUTABLE STRICT AS $$
    SELECT string_agg(quote_ident(part), '.' ORDER BY place)
    FROM unnest(parse_ident(name)) WITH ORDINALITY AS parts (part, place)
$$;

-- Locks what this transaction may run. `mine` are the ids that no other transaction holds, with their
-- claims; of those that still exist, `failed` need on_failure, and `sound` are the rest.
--
-- The run may have waited long for a connection, so what was paused or has expired since is locked out.
CREATE FUNCTION outbox.lock_runnable(
    epoch bigint, ids bigint[], claims bigint[], is_paused boolean, OUT locked_out bigint[],
    OUT mine bigint[], OUT my_claims bigint[], OUT sound bigint[], OUT failed bigint[]
)
LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    places tid[];
BEGIN
    IF NOT outbox.is_leased(epoch) THEN
        RETURN;
    END IF;
    SELECT * INTO places, locked_out FROM outbox.lock_claimed(epoch, ids, claims);
    SELECT locked_out || array_agg(held.id) FILTER (WHERE m.is_late),
           array_agg(held.id) FILTER (WHERE m.is_late IS NOT TRUE),
           array_agg(held.claim) FILTER (WHERE m.is_late IS NOT TRUE),
           array_agg(held.id) FILTER (WHERE m.is_late IS NOT TRUE AND NOT m.has_died),
           array_agg(held.id) FILTER (WHERE m.has_died)
    INTO locked_out, mine, my_claims, sound, failed
    FROM unnest(ids, claims, places) AS held (id, claim, place)
    LEFT JOIN LATERAL (SELECT m.phase = 'finishing' AND m.cause IS NOT NULL AS has_died,
                              m.phase = 'pending' AND (is_paused OR m.expires_at <= now()) AS is_late
                       FROM outbox.message m WHERE m.ctid = held.place OFFSET 0) m ON true
    WHERE held.id <> ALL (locked_out);
END $$;

-- Calls a function once for each message. Returns the ids for which it returned true.
CREATE FUNCTION outbox.call_for_each(name text, arguments text, ids bigint[]) RETURNS bigint[]
LANGUAGE plpgsql AS $$
DECLARE
    affirmed bigint[];
BEGIN
    EXECUTE format(
        'SELECT array_agg(m.id) FILTER (WHERE %s(%s)::text = ''true'')
         FROM unnest($1) AS wanted (id), LATERAL (SELECT * FROM outbox.message WHERE id = wanted.id OFFSET 0) m',
        outbox.quote_name(name), arguments)
    INTO affirmed USING ids;
    RETURN coalesce(affirmed, '{}');
END $$;

CREATE FUNCTION outbox.call_follow_up(setting text, name text, ids bigint[]) RETURNS bigint[]
LANGUAGE plpgsql AS $$
BEGIN
    IF name IS NULL THEN
        RAISE undefined_function USING MESSAGE = format('the file no longer names an %s function', setting);
    END IF;
    RETURN outbox.call_for_each(name,
        'ROW(m.id, m.endpoint, m.idempotency_key, m.ordering_key, m.payload, m.context, m.attempts,
             m.last_status, outbox.as_jsonb(m.last_response), m.last_response,
             outbox.as_jsonb(m.response_headers), m.call_error, m.cause, m.outcome_unknown)::outbox.result',
        ids);
END $$;

-- After on_failure: messages that it dealt with go, and the others stay dead.
CREATE FUNCTION outbox.bury(ids bigint[], dealt_with bigint[]) RETURNS void
LANGUAGE sql SET enable_seqscan = off SET jit = off AS $$
    DELETE FROM outbox.message WHERE id = ANY (dealt_with);
    UPDATE outbox.message
    SET phase = 'dead', epoch = NULL, claim = NULL, claimed_at = NULL, last_error = call_error,
        call_error = NULL, response_headers = NULL
    WHERE id = ANY (ids);
$$;

-- Ends a run. A lease that went meanwhile has left its messages in the table, so their effects must go.
CREATE FUNCTION outbox.end_run(epoch bigint) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF NOT outbox.is_leased(epoch) THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'the relay has lost its lease';
    END IF;
    SET CONSTRAINTS ALL IMMEDIATE; -- at COMMIT, deferred triggers would run with no timeout
END $$;

-- Like the settling functions, these two return the ids that were locked out.
CREATE FUNCTION outbox.run_follow_ups(
    endpoint text, epoch bigint, ids bigint[], claims bigint[], keep_history bigint, on_success text,
    on_failure text
) RETURNS SETOF bigint
LANGUAGE plpgsql AS $$
DECLARE
    batch constant record := outbox.lock_runnable(epoch, ids, claims, false);
BEGIN
    IF batch.failed IS NOT NULL THEN
        PERFORM outbox.bury(batch.failed, outbox.call_follow_up('on_failure', on_failure, batch.failed));
    END IF;
    IF batch.sound IS NOT NULL THEN
        PERFORM outbox.call_follow_up('on_success', on_success, batch.sound);
        PERFORM outbox.settle_delivered(endpoint, epoch, false, batch.mine, batch.my_claims,
                                        keep_history, '{}', '{}');
    END IF;
    PERFORM outbox.end_run(epoch);
    RETURN QUERY SELECT unnest(batch.locked_out);
END $$;

CREATE FUNCTION outbox.run_function(
    endpoint text, epoch bigint, ids bigint[], claims bigint[], keep_history bigint, name text,
    has_follow_up boolean
) RETURNS SETOF bigint
LANGUAGE plpgsql AS $$
DECLARE
    batch constant record := outbox.lock_runnable(epoch, ids, claims, outbox.is_paused(endpoint));
    size constant integer := coalesce(cardinality(batch.mine), 0);
BEGIN
    IF batch.sound IS NOT NULL THEN
        PERFORM outbox.call_for_each(name,
            CASE WHEN to_regprocedure(outbox.quote_name(name) || '(jsonb, timestamptz)') IS NULL
                 THEN 'm.payload' ELSE 'm.payload, m.scheduled_at' END,
            batch.sound);
    END IF;
    IF has_follow_up THEN
        PERFORM outbox.settle_kept(endpoint, epoch, true, batch.mine, batch.my_claims,
                                   array_fill('finishing'::text, ARRAY[size]), '{}',
                                   array_fill('accepted'::text, ARRAY[size]), '{}', '{}', '{}', '{}', '{}', NULL, 0);
    ELSE
        PERFORM outbox.settle_delivered(endpoint, epoch, true, batch.mine, batch.my_claims,
                                        keep_history, '{}', '{}');
    END IF;
    PERFORM outbox.end_run(epoch);
    RETURN QUERY SELECT unnest(batch.locked_out);
END $$;

-- Bounds the rest of this transaction. The relay must be the one to yield in a deadlock, so it stops
-- waiting for a lock well before the application's deadlock check would run.
CREATE FUNCTION outbox.limit_transaction(timeout bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    milliseconds constant bigint := least(timeout / 1000 + 1, 2000000000);
    deadlock constant bigint := extract(epoch FROM current_setting('deadlock_timeout')::interval) * 1000;
BEGIN
    PERFORM set_config('statement_timeout', milliseconds::text, true),
            set_config('lock_timeout', (least(deadlock, milliseconds) / 4 + 1)::text, true);
END $$;

