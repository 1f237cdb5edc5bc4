-- Settling: recording what became of claimed messages.
--
-- Every write is conditional on the lease and the claim, so a relay that has lost either changes
-- nothing, and repeating a settlement whose answer was lost does no harm. Nothing here waits for
-- another transaction: each function returns the ids that one holds, and the relay tries those later.

CREATE FUNCTION outbox.is_leased(epoch bigint) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM outbox.lease l WHERE l.epoch = is_leased.epoch);
END $$;

-- Locks the messages that still carry these claims. `places` has each one's address, or NULL, and
-- `locked_out` the ids that another transaction holds.
--
-- Later statements go by address: a join on id may be planned, while the table is empty, as a walk
-- through all of it. `last_places` is a shortcut: where the claims left them, in ascending order.
CREATE FUNCTION outbox.lock_claimed(
    epoch bigint, ids bigint[], claims bigint[], last_places tid[] DEFAULT NULL,
    OUT places tid[], OUT locked_out bigint[]
)
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM outbox.commit_durably();
    IF last_places IS NOT NULL THEN
        -- A row moves when it is updated or its table rewritten, and another may take its place.
        SELECT array_agg(ctid), '{}' INTO places, locked_out
        FROM (SELECT m.ctid, m.id, m.claim FROM outbox.message m
              WHERE m.ctid = ANY (last_places) AND m.epoch = lock_claimed.epoch FOR UPDATE SKIP LOCKED) seen
        HAVING array_agg(id) = ids AND array_agg(claim) = claims;
        IF FOUND THEN
            RETURN;
        END IF;
    END IF;
    SELECT array_agg(place), coalesce(array_agg(id) FILTER (WHERE CASE WHEN place IS NULL THEN (
               SELECT true FROM outbox.message m
               WHERE m.id = tried.id AND m.epoch = lock_claimed.epoch AND m.claim = tried.claim) END), '{}')
    INTO places, locked_out
    FROM (
        SELECT held.*, (SELECT m.ctid FROM outbox.message m
                        WHERE m.id = held.id AND m.epoch = lock_claimed.epoch AND m.claim = held.claim
                        FOR UPDATE SKIP LOCKED) AS place
        FROM unnest(ids, claims) AS held (id, claim) OFFSET 0
    ) tried;
END $$;

-- The one place where success removes a message. `statuses` and `responses` may be empty, where the
-- row has them already or no history is kept.
CREATE FUNCTION outbox.remove_delivered(
    places tid[], keep_history bigint, statuses bigint[], responses bytea[]
) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF keep_history > 0 THEN
        INSERT INTO outbox.history
        SELECT m.id, m.created_at, now(), now() + outbox.span(keep_history), m.attempts,
               CASE WHEN m.phase = 'finishing' THEN m.last_status ELSE d.status END,
               m.endpoint, m.ordering_key, m.idempotency_key, m.method, m.path, m.headers, m.payload,
               m.body, m.context, CASE WHEN m.phase = 'finishing' THEN m.last_response ELSE d.response END
        FROM unnest(places, statuses, responses) AS d (place, status, response)
        JOIN outbox.message m ON m.ctid = d.place;
    END IF;
    WITH removed AS (
        DELETE FROM outbox.message m WHERE m.ctid = ANY (places) RETURNING m.id, m.key_is_remembered
    )
    INSERT INTO outbox.receipt (message_id)
    SELECT id FROM removed WHERE key_is_remembered
    ON CONFLICT DO NOTHING;
END $$;

CREATE FUNCTION outbox.settle_delivered(
    endpoint text, epoch bigint, any_ordered boolean, ids bigint[], claims bigint[],
    keep_history bigint, statuses bigint[], responses bytea[], last_places tid[] DEFAULT NULL
) RETURNS SETOF bigint
LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off
SET enable_mergejoin = off SET jit = off SET plan_cache_mode = force_generic_plan
SET lock_timeout = '2s' AS $$
DECLARE
    locked record;
BEGIN
    IF NOT outbox.is_leased(epoch) THEN
        RETURN;
    END IF;
    locked := outbox.lock_claimed(epoch, ids, claims, last_places);
    PERFORM outbox.remove_delivered(locked.places, keep_history, statuses, responses);
    IF any_ordered THEN
        PERFORM outbox.end_flights(endpoint, epoch, ids, claims, locked.locked_out, false);
    END IF;
    IF locked.locked_out <> '{}' THEN
        RETURN QUERY SELECT unnest(locked.locked_out);
    END IF;
END $$;

-- Settles messages that stay in the table. For each:
--   phase, cause  where it goes, and why if it has died
--   effect        of the attempt: none, refused, unknown or accepted; NULL if none was made
--   delay         until it is due; NULL keeps its place, and spends none of its retry budget
-- `key_lifetime` is how long the receiver is trusted to know a key, and NULL for ever.
CREATE FUNCTION outbox.settle_kept(
    endpoint text, epoch bigint, any_ordered boolean, ids bigint[], claims bigint[], phases text[],
    causes text[], effects text[], delays bigint[], statuses bigint[], errors bytea[],
    responses bytea[], header_sets bytea[], key_lifetime bigint, hold_for bigint
) RETURNS SETOF bigint
LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off
SET enable_mergejoin = off SET jit = off SET plan_cache_mode = force_generic_plan
SET lock_timeout = '2s' AS $$
DECLARE
    places tid[];
    locked_out bigint[];
BEGIN
    IF NOT outbox.is_leased(epoch) THEN
        RETURN;
    END IF;
    SELECT * INTO places, locked_out FROM outbox.lock_claimed(epoch, ids, claims);

    UPDATE outbox.message m
    SET epoch = NULL, claim = NULL, claimed_at = NULL,
        phase = o.phase::outbox.phase,
        cause = o.cause,
        attempts = m.attempts - (o.effect IS NULL)::integer,
        failures = CASE WHEN o.phase = 'finishing' THEN 0 ELSE m.failures + (o.delay IS NOT NULL)::integer END,
        at_front = m.ordering_key IS NOT NULL AND (m.at_front OR o.effect IS NOT NULL),
        outcome_unknown = CASE o.effect WHEN 'accepted' THEN false WHEN 'unknown' THEN true
                                        ELSE m.outcome_unknown END,
        (reached_at, repeatable_until, run_at) = (
            SELECT reached, least(m.repeatable_until, reached + outbox.span(key_lifetime)),
                   CASE WHEN o.phase = 'finishing' THEN now()
                        WHEN o.delay IS NULL THEN m.run_at
                        -- No later than the moment it must die.
                        ELSE least(now() + outbox.span(o.delay), m.expires_at,
                                   reached + outbox.span(key_lifetime)) END
            FROM (SELECT coalesce(m.reached_at, CASE WHEN o.effect <> 'none' THEN m.claimed_at END)) r (reached)),
        (last_error, call_error) = (
            SELECT error, CASE WHEN o.phase = 'finishing' THEN error END
            FROM (SELECT coalesce(CASE WHEN o.effect IS NULL THEN m.last_error END, outbox.as_text(o.error))
                  OFFSET 0) e (error)),
        last_status = CASE WHEN o.effect IS NULL THEN m.last_status ELSE o.status END,
        last_response = CASE WHEN o.effect IS NULL THEN m.last_response ELSE o.response END,
        response_headers = CASE WHEN o.effect IS NULL THEN m.response_headers ELSE o.headers END
    FROM unnest(places, phases, causes, effects, delays, statuses, errors, responses, header_sets)
         AS o (place, phase, cause, effect, delay, status, error, response, headers)
    WHERE m.ctid = o.place;

    IF any_ordered THEN
        PERFORM outbox.end_flights(endpoint, epoch, ids, claims, locked_out, true);
    END IF;
    -- With the outcome that asked for it, so that no takeover sees one without the other.
    IF hold_for > 0 THEN
        UPDATE outbox.endpoint e
        SET held_at = now(),
            held_until = greatest(CASE WHEN outbox.hold_stands(e.name, e.held_at) THEN e.held_until END,
                                  now() + outbox.span(hold_for))
        WHERE e.name = endpoint;
    END IF;
    RETURN QUERY SELECT unnest(locked_out);
END $$;

-- Settles finishing messages whose follow-up failed or, with a NULL delay, was not run.
CREATE FUNCTION outbox.settle_unfinished(
    epoch bigint, ids bigint[], claims bigint[], delays bigint[], errors bytea[]
) RETURNS SETOF bigint
LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off
SET enable_mergejoin = off SET jit = off SET plan_cache_mode = force_generic_plan
SET lock_timeout = '2s' AS $$
DECLARE
    places tid[];
    locked_out bigint[];
BEGIN
    IF NOT outbox.is_leased(epoch) THEN
        RETURN;
    END IF;
    SELECT * INTO places, locked_out FROM outbox.lock_claimed(epoch, ids, claims);
    UPDATE outbox.message m
    SET epoch = NULL, claim = NULL, claimed_at = NULL,
        failures = m.failures + (o.delay IS NOT NULL)::integer,
        run_at = coalesce(now() + outbox.span(o.delay), m.run_at),
        last_error = coalesce(outbox.as_text(o.error), m.last_error)
    FROM unnest(places, delays, errors) AS o (place, delay, error)
    WHERE m.ctid = o.place;
    RETURN QUERY SELECT unnest(locked_out);
END $$;

