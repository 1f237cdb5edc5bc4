-- Timers: what applications see of them.
--
-- A timer is two rows, so that applications and relays never write the same one. Applications own
-- outbox.timer, and take turns at a name as they would at any row. Relays advance its clock.
--
-- Each setting of a name has a new id, and a clock or an unattempted occurrence counts only while
-- outbox.timer holds its id. So cancelling needs nothing of the relay's: it tidies up what it can
-- lock, and the relay drops the rest when it meets it.

CREATE TABLE outbox.timer (
    id bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    replaced_id bigint,
    set_at timestamptz NOT NULL, -- `every` counts from here
    size integer NOT NULL,
    name text COLLATE "C" PRIMARY KEY,
    endpoint text COLLATE "C" NOT NULL,
    payload jsonb,
    every interval,
    cron text,
    parsed_cron outbox.cron,
    timezone text
) WITH (vacuum_truncate = false, toast.vacuum_truncate = false, autovacuum_vacuum_scale_factor = 0.02);

CREATE TABLE outbox.timer_clock (
    timer_id bigint PRIMARY KEY,
    next_run_at timestamptz, -- NULL once a one-shot timer has fired
    forget_at timestamptz,   -- only then: when to look at removing both rows
    message_id bigint,       -- the latest occurrence
    endpoint text COLLATE "C" NOT NULL
) WITH (
    vacuum_truncate = false, vacuum_index_cleanup = on, autovacuum_vacuum_cost_delay = 0,
    autovacuum_vacuum_scale_factor = 0.02
);
CREATE INDEX timer_clock_due ON outbox.timer_clock (endpoint, next_run_at) WHERE next_run_at IS NOT NULL;
CREATE INDEX timer_clock_spent ON outbox.timer_clock (forget_at) WHERE forget_at IS NOT NULL;

CREATE VIEW outbox.timers AS
SELECT t.name, t.endpoint, c.next_run_at, t.every, t.cron, t.timezone, t.set_at, t.payload
FROM outbox.timer t JOIN outbox.timer_clock c ON c.timer_id = t.id
WHERE c.next_run_at IS NOT NULL;
COMMENT ON VIEW outbox.timers IS 'The timers that are set. Change them with outbox.set_timer and outbox.cancel_timer.';
COMMENT ON COLUMN outbox.timers.next_run_at IS 'When it next becomes a message. In the past if no relay serves its endpoint.';
COMMENT ON COLUMN outbox.timers.every IS 'The period, counted from set_at. With cron, NULL for a one-shot timer.';
COMMENT ON COLUMN outbox.timers.timezone IS 'The zone whose wall clock cron follows.';

-- Stops a timer's clock and removes its unattempted occurrence, waiting for no one. True if that makes
-- it certain that its latest occurrence, if it has had one, will never be attempted.
CREATE FUNCTION outbox.stop_clock(timer_id bigint) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    latest bigint;
BEGIN
    SELECT c.message_id INTO latest FROM outbox.timer_clock c
    WHERE c.timer_id = stop_clock.timer_id AND c.next_run_at IS NOT NULL FOR UPDATE SKIP LOCKED;
    IF FOUND THEN
        DELETE FROM outbox.timer_clock c WHERE c.timer_id = stop_clock.timer_id;
    ELSE
        -- A one-shot timer's clock stops by itself, and is then the relay's to remove.
        SELECT c.message_id INTO latest FROM outbox.timer_clock c
        WHERE c.timer_id = stop_clock.timer_id AND c.next_run_at IS NULL;
    END IF;
    IF latest IS NULL THEN
        RETURN FOUND;
    END IF;
    -- Ids can start again after a TRUNCATE.
    PERFORM FROM outbox.message m WHERE m.id = latest AND m.timer_id = stop_clock.timer_id;
    RETURN FOUND AND outbox.cancel(latest);
END $$;

-- The same, but a relay's change since this transaction's snapshot is no error.
CREATE FUNCTION outbox.withdraw_timer(timer_id bigint) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    -- Catching costs a subtransaction, and many of those slow the whole server.
    IF current_setting('transaction_isolation') = 'read committed' THEN
        RETURN outbox.stop_clock(timer_id);
    END IF;
    BEGIN
        RETURN outbox.stop_clock(timer_id);
    EXCEPTION WHEN serialization_failure THEN
        RETURN false;
    END;
END $$;

CREATE FUNCTION outbox.timer_problem(
    name text, delay interval, run_at timestamptz, every interval, cron text, timezone text
) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN CASE
        WHEN name IS NULL OR octet_length(convert_to(name, 'UTF8')) NOT BETWEEN 1 AND 1024 THEN
            'a timer''s name must be 1 to 1024 bytes long'
        WHEN num_nonnulls(delay, run_at, every, cron) <> 1 THEN
            'give a timer exactly one of delay, run_at, every and cron'
        WHEN NOT isfinite(coalesce(run_at, now() + delay)) THEN 'a timer''s time must be finite'
        WHEN every NOT BETWEEN interval '10 ms' AND interval '100 years' THEN
            'every must be from 10 milliseconds to 100 years'
        WHEN date_trunc('month', every) < interval '0' OR date_part('day', every) < 0
             OR every < date_trunc('day', every) THEN 'every cannot have a negative part'
        WHEN cron IS NULL THEN CASE WHEN timezone <> 'UTC' THEN 'timezone goes only with cron' END
        WHEN outbox.is_time_zone(timezone) IS NOT TRUE THEN
            'timezone must be UTC or a known zone in the form Europe/Berlin, not an abbreviation or an offset'
    END;
END $$;

CREATE FUNCTION outbox.set_timer(
    name text,
    endpoint text,
    payload jsonb DEFAULT NULL,
    delay interval DEFAULT NULL,
    run_at timestamptz DEFAULT NULL,
    every interval DEFAULT NULL,
    cron text DEFAULT NULL,
    timezone text DEFAULT 'UTC'
) RETURNS timestamptz
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
DECLARE
    problem constant text := outbox.timer_problem(name, delay, run_at, every, cron, timezone);
    wanted outbox.timer;
    first_run_at timestamptz;
BEGIN
    IF problem IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = 'outbox: ' || problem;
    END IF;
    wanted.size := outbox.check_request(endpoint, NULL, NULL, NULL, '', NULL, payload, NULL);
    wanted.set_at := clock_timestamp();
    wanted.every := every;
    IF cron IS NOT NULL THEN
        wanted.cron := cron;
        wanted.parsed_cron := outbox.parse_cron(cron);
        wanted.timezone := timezone;
    END IF;
    first_run_at := coalesce(run_at, wanted.set_at + delay);
    first_run_at := coalesce(first_run_at, outbox.next_occurrence(wanted, wanted.set_at));
    IF first_run_at IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = 'outbox: cron names a time that never comes';
    END IF;

    -- As text, since 1.0 = 1.00 and '1 month' = '30 days'. An identical timer is locked, not changed.
    INSERT INTO outbox.timer AS t (name, endpoint, payload, size, set_at, every, cron, parsed_cron, timezone)
    VALUES (name, endpoint, payload, wanted.size, wanted.set_at, every, cron, wanted.parsed_cron, wanted.timezone)
    ON CONFLICT ON CONSTRAINT timer_pkey DO UPDATE
    SET id = DEFAULT, replaced_id = t.id, endpoint = excluded.endpoint, payload = excluded.payload,
        size = excluded.size, set_at = excluded.set_at, every = excluded.every, cron = excluded.cron,
        parsed_cron = excluded.parsed_cron, timezone = excluded.timezone
    WHERE num_nonnulls(t.every, t.cron) = 0
       OR (t.endpoint, t.payload, t.every, t.parsed_cron, t.timezone)::text
          <> (excluded.endpoint, excluded.payload, excluded.every, excluded.parsed_cron, excluded.timezone)::text
    RETURNING t.id, t.replaced_id INTO wanted.id, wanted.replaced_id;
    IF NOT FOUND THEN
        RETURN (SELECT t.next_run_at FROM outbox.timers t WHERE t.name = set_timer.name);
    END IF;

    IF wanted.replaced_id IS NOT NULL THEN
        PERFORM outbox.withdraw_timer(wanted.replaced_id);
    END IF;
    INSERT INTO outbox.timer_clock (timer_id, endpoint, next_run_at) VALUES (wanted.id, endpoint, first_run_at);
    PERFORM outbox.ring(endpoint);
    RETURN first_run_at;
END $$;
COMMENT ON FUNCTION outbox.set_timer IS
    'Sets or replaces a named timer, with one of delay, run_at, every or cron. Returns when it next runs.';

CREATE FUNCTION outbox.cancel_timer(name text) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
DECLARE
    held_id bigint;
    is_recurring boolean;
    was_stopped boolean;
BEGIN
    -- A timer that is over and done with is left alone: a relay may be forgetting it.
    SELECT t.id, num_nonnulls(t.every, t.cron) > 0 INTO held_id, is_recurring FROM outbox.timer t
    WHERE t.name = cancel_timer.name
      AND NOT EXISTS (SELECT FROM outbox.timer_clock c
                      WHERE c.timer_id = t.id AND c.next_run_at IS NULL
                        AND NOT outbox.may_be_unattempted(c.message_id, c.timer_id) OFFSET 0)
    FOR UPDATE;
    IF NOT FOUND THEN
        RETURN false;
    END IF;

    -- A one-shot timer that a relay got to first goes out. Withdrawing it even so would lose a message
    -- that the caller has been told to expect.
    was_stopped := outbox.withdraw_timer(held_id);
    IF was_stopped OR is_recurring THEN
        DELETE FROM outbox.timer t WHERE t.id = held_id;
    END IF;
    RETURN was_stopped OR is_recurring;
END $$;
COMMENT ON FUNCTION outbox.cancel_timer IS
    'Removes a timer, and an occurrence not yet attempted. For a one-shot timer, true means that it will never go out, and false that it goes or has gone.';
