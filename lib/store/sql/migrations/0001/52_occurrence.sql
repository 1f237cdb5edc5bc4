-- Timers: how relays turn them into messages. Nothing here waits for another transaction.

-- The first occurrence later than `after`; NULL for a one-shot timer.
CREATE FUNCTION outbox.next_occurrence(t outbox.timer, after timestamptz) RETURNS timestamptz
LANGUAGE plpgsql STABLE AS $$
DECLARE
    start constant timestamp := t.set_at AT TIME ZONE 'UTC';
    passed constant timestamp := after AT TIME ZONE 'UTC';
    periods bigint;
BEGIN
    IF t.cron IS NOT NULL THEN
        BEGIN
            RETURN outbox.cron_next(t.parsed_cron, t.timezone, after);
        EXCEPTION WHEN invalid_parameter_value THEN
            RETURN 'infinity'; -- this server lacks the zone, which must not stop other timers
        END;
    ELSIF t.every IS NULL THEN
        RETURN NULL;
    END IF;

    -- Counting from the start keeps it from drifting. Months differ in length, so this is a guess.
    periods := greatest(1, floor(date_part('epoch', passed - start) / date_part('epoch', t.every)));
    WHILE periods > 1 AND start + t.every * periods > passed LOOP
        periods := periods - 1;
    END LOOP;
    WHILE start + t.every * periods <= passed LOOP
        periods := periods + 1;
    END LOOP;
    RETURN (start + t.every * periods) AT TIME ZONE 'UTC';
END $$;

-- A first claim counts as an attempt, but the relay may yet hand it back.
CREATE FUNCTION outbox.may_be_unattempted(message_id bigint, timer_id bigint) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM outbox.message m
                   WHERE m.id = message_id AND m.timer_id = may_be_unattempted.timer_id
                     AND m.attempts <= (m.epoch IS NOT NULL)::integer);
END $$;

-- Asked when an occurrence is first claimed, for those that outbox.withdraw_timer could not see.
CREATE FUNCTION outbox.is_withdrawn(timer_id bigint) RETURNS boolean
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN NOT EXISTS (SELECT FROM outbox.timer t WHERE t.id = timer_id);
END $$;

-- Advances these locked clocks. A timer whose last occurrence is still waiting for its first attempt
-- gets no second one, so a pause leaves one to catch up, as an outage does.
CREATE FUNCTION outbox.make_occurrences(timer_ids bigint[], at timestamptz) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    WITH due AS MATERIALIZED (
        SELECT t.id, t.endpoint, t.payload, c.next_run_at AS scheduled_at,
               CASE WHEN num_nonnulls(t.every, t.cron) > 0 THEN outbox.next_occurrence(t, at) END AS next_run_at,
               (SELECT m.attempts = 0 AND m.phase = 'pending' FROM outbox.message m
                WHERE m.id = c.message_id AND m.timer_id = t.id) AS is_waiting
        FROM unnest(timer_ids) AS locked (id)
        JOIN outbox.timer_clock c ON c.timer_id = locked.id
        JOIN outbox.timer t ON t.id = locked.id
    ), made AS (
        INSERT INTO outbox.message (endpoint, payload, timer_id, scheduled_at, headers)
        SELECT endpoint, payload, id, scheduled_at,
               jsonb_build_object('Outbox-Scheduled-At',
                                  to_char(scheduled_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'))
        FROM due WHERE is_waiting IS NOT TRUE ORDER BY scheduled_at
        RETURNING timer_id, id
    ), advanced AS (
        UPDATE outbox.timer_clock c
        SET next_run_at = due.next_run_at,
            forget_at = CASE WHEN due.next_run_at IS NULL THEN at + interval '10 minutes' END,
            message_id = coalesce((SELECT made.id FROM made WHERE made.timer_id = due.id), c.message_id)
        FROM due WHERE c.timer_id = due.id
    )
    DELETE FROM outbox.timer_clock WHERE timer_id = ANY (ARRAY(SELECT unnest(timer_ids) EXCEPT SELECT id FROM due));
END $$;

-- Turns some of an endpoint's due timers into messages. Returns microseconds until it should be called
-- again: 0 if more are due, and NULL if no timer is set.
CREATE FUNCTION outbox.fire_timers(endpoint text) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off
SET enable_mergejoin = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    max_count constant integer := 200;
    max_bytes constant integer := 8 * 1024 * 1024;
    at constant timestamptz := clock_timestamp();
    timer_ids bigint[];
    locked integer;
    earliest timestamptz;
BEGIN
    SELECT array_agg(timer_id) FILTER (WHERE bytes_before < max_bytes), count(*) INTO timer_ids, locked
    FROM (
        SELECT due.timer_id,
               coalesce(sum(t.size) OVER (ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), 0) AS bytes_before
        FROM (SELECT c.timer_id FROM outbox.timer_clock c
              WHERE c.endpoint = fire_timers.endpoint AND c.next_run_at <= at
              ORDER BY c.next_run_at LIMIT max_count FOR UPDATE SKIP LOCKED) due
        LEFT JOIN outbox.timer t ON t.id = due.timer_id
    ) counted;

    IF locked > 0 THEN
        PERFORM outbox.make_occurrences(timer_ids, at);
    END IF;
    IF locked = max_count OR locked > cardinality(timer_ids) THEN
        RETURN 0;
    END IF;

    SELECT min(c.next_run_at) INTO earliest FROM outbox.timer_clock c WHERE c.endpoint = fire_timers.endpoint;
    -- An open transaction is cancelling that one. Look again, less often as it drags on.
    IF earliest <= at THEN
        SELECT least(min(c.next_run_at), at + least(interval '5 ms' + (at - earliest) / 4, interval '250 ms'))
        INTO earliest FROM outbox.timer_clock c WHERE c.endpoint = fire_timers.endpoint AND c.next_run_at > at;
    END IF;
    RETURN outbox.microseconds(clock_timestamp(), earliest);
END $$;

-- Forgets one-shot timers some time after they fired: by then, hardly a snapshot shows them as set.
-- True if there are more.
CREATE FUNCTION outbox.prune_timers(step integer) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    spent constant bigint[] := ARRAY(SELECT timer_id FROM outbox.timer_clock WHERE forget_at <= now()
                                     ORDER BY forget_at LIMIT step FOR UPDATE SKIP LOCKED);
BEGIN
    IF spent = '{}' THEN
        RETURN false;
    END IF;
    DELETE FROM outbox.timer
    WHERE id = ANY (ARRAY(SELECT t.id FROM outbox.timer_clock c JOIN outbox.timer t ON t.id = c.timer_id
                          WHERE c.timer_id = ANY (spent) AND NOT outbox.may_be_unattempted(c.message_id, c.timer_id)
                          FOR UPDATE OF t SKIP LOCKED));
    DELETE FROM outbox.timer_clock WHERE timer_id = ANY (spent) AND outbox.is_withdrawn(timer_id);
    UPDATE outbox.timer_clock SET forget_at = now() + interval '10 minutes' WHERE timer_id = ANY (spent);
    RETURN cardinality(spent) = step;
END $$;
