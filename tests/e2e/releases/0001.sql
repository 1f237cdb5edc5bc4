-- Made by scripts/dump-release, from migration 0001 with the SHA-256
-- 80504f41eaa27a80e4e8783caaa8d59dec96c46829d223b7463f354e367a49e6.
--
-- PostgreSQL database dump
--


-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: outbox; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA outbox;


--
-- Name: SCHEMA outbox; Type: COMMENT; Schema: -; Owner: -
--

COMMENT ON SCHEMA outbox IS 'outboxd: requests that are sent once the transaction that wrote them commits';


--
-- Name: claimant; Type: TYPE; Schema: outbox; Owner: -
--

CREATE TYPE outbox.claimant AS (
	endpoint text COLLATE pg_catalog."C",
	epoch bigint,
	claim bigint,
	held_claims bigint[],
	leased_epochs bigint[],
	now timestamp with time zone
);


--
-- Name: cron; Type: TYPE; Schema: outbox; Owner: -
--

CREATE TYPE outbox.cron AS (
	minutes smallint[],
	hours smallint[],
	days smallint[],
	months smallint[],
	weekdays smallint[],
	either_day boolean,
	follows_clock boolean
);


--
-- Name: phase; Type: TYPE; Schema: outbox; Owner: -
--

CREATE TYPE outbox.phase AS ENUM (
    'pending',
    'finishing',
    'dead'
);


--
-- Name: result; Type: TYPE; Schema: outbox; Owner: -
--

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


--
-- Name: TYPE result; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON TYPE outbox.result IS 'What an on_success or on_failure function is given.';


--
-- Name: acquire_leases(uuid, text[]); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.acquire_leases(me uuid, endpoints text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    vacant text[] := ARRAY(SELECT unnest(endpoints) COLLATE "C"
                           EXCEPT SELECT endpoint FROM outbox.lease WHERE calls_left IS NULL);
BEGIN
    IF vacant = '{}' THEN
        RETURN;
    END IF;
    INSERT INTO outbox.endpoint (name) SELECT unnest(vacant) EXCEPT SELECT name FROM outbox.endpoint;
    WITH taken AS (
        UPDATE outbox.endpoint e SET heir = NULL, vacated_at = NULL
        WHERE e.name = ANY (vacant)
          AND (e.heir <> me AND e.vacated_at > now() - interval '600 ms') IS NOT TRUE
        RETURNING e.name
    )
    INSERT INTO outbox.lease (endpoint, relay_id, message_table)
    SELECT name, me, 'outbox.message'::regclass FROM taken;
END $$;


--
-- Name: admit(); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.admit() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
    -- A row that has its size was admitted elsewhere, and comes whole from a dump or a publisher.
    IF NEW.size IS NULL THEN
        -- Many drivers and ORMs write an absent object as JSON's null.
        NEW.headers := nullif(NEW.headers, 'null');
        NEW.size := outbox.check_request(NEW.endpoint, NEW.ordering_key, NEW.idempotency_key,
                                         NEW.method, NEW.path, NEW.headers, NEW.payload, NEW.body);
        NEW.run_at := coalesce(NEW.run_at, clock_timestamp());
        NEW.scheduled_at := coalesce(NEW.scheduled_at, NEW.run_at);
        NEW.created_by := pg_current_xact_id();

        IF NEW.idempotency_key IS NULL THEN
            NEW.idempotency_key := gen_random_uuid();
        ELSIF NOT NEW.key_is_remembered THEN
            NEW.key_is_remembered := true;
            IF (outbox.remember_key((NEW.endpoint, NEW.idempotency_key, NEW.id,
                    outbox.request_digest(NEW.ordering_key, NEW.method, NEW.path, NEW.headers,
                                          NEW.payload, NEW.body)))).message_id IS NOT NULL THEN
                RAISE unique_violation USING
                    MESSAGE = format('outbox: this idempotency_key is already in use for endpoint %s', NEW.endpoint),
                    HINT = 'outbox.enqueue returns the first message''s id instead.',
                    SCHEMA = 'outbox', TABLE = 'message', CONSTRAINT = 'remembered_key_pkey';
            END IF;
        END IF;
    END IF;
    IF NEW.ordering_key IS NOT NULL OR outbox.must_ring() THEN
        PERFORM outbox.announce(NEW.endpoint, NEW.ordering_key);
    END IF;
    RETURN NEW;
END $$;


--
-- Name: admit_correction(); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.admit_correction() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
    IF (NEW.endpoint, NEW.ordering_key, NEW.idempotency_key, NEW.method, NEW.path, NEW.headers,
        NEW.payload::text, NEW.body) IS NOT DISTINCT FROM
       (OLD.endpoint, OLD.ordering_key, OLD.idempotency_key, OLD.method, OLD.path, OLD.headers,
        OLD.payload::text, OLD.body) THEN
        RETURN NEW;
    END IF;
    -- A new key makes it a new request, which a waiting message may become.
    IF OLD.attempts > 0 AND OLD.phase <> 'dead'
       AND (OLD.epoch IS NOT NULL OR OLD.phase = 'finishing' OR NEW.idempotency_key = OLD.idempotency_key) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('outbox: message %s has been attempted, and its request cannot change until it is dead', OLD.id),
            HINT = 'Discard it and enqueue a corrected one.';
    END IF;
    NEW.size := outbox.check_request(NEW.endpoint, NEW.ordering_key, NEW.idempotency_key,
                                     NEW.method, NEW.path, NEW.headers, NEW.payload, NEW.body);
    IF (NEW.endpoint, NEW.ordering_key) IS DISTINCT FROM (OLD.endpoint, OLD.ordering_key) THEN
        NEW.at_front := false;
    END IF;
    RETURN NEW;
END $$;


--
-- Name: adopt(boolean); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.adopt(discard_pending boolean DEFAULT false) RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
    -- A second adopter waits here, and then finds no copy.
    PERFORM FROM outbox.home WHERE identity <> outbox.identity() FOR UPDATE;
    IF NOT FOUND THEN
        RETURN false;
    END IF;

    IF discard_pending THEN
        -- In one snapshot, so that a timer set meanwhile keeps both of its rows.
        WITH clocks AS (DELETE FROM outbox.timer_clock) DELETE FROM outbox.timer;
        DELETE FROM outbox.message;
        DELETE FROM outbox.hint h
        WHERE NOT EXISTS (SELECT FROM outbox.message m
                          WHERE m.endpoint = h.endpoint AND m.ordering_key = h.ordering_key);
    END IF;

    -- No relay holds a lease on a copy, so these came with the dump, and so did their relays. Their
    -- claims become abandoned ones.
    WITH void AS (DELETE FROM outbox.lease RETURNING relay_id)
    DELETE FROM outbox.relay WHERE id IN (SELECT relay_id FROM void);
    PERFORM outbox.make_home();
    PERFORM outbox.alert_relays();
    RETURN true;
END $$;


--
-- Name: FUNCTION adopt(discard_pending boolean); Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON FUNCTION outbox.adopt(discard_pending boolean) IS 'Lets relays send from a restored copy, after removing its messages and timers if discard_pending. False if this is no copy.';


--
-- Name: alert_relays(); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.alert_relays() RETURNS void
    LANGUAGE sql
    AS $$
    -- PREPARE TRANSACTION fails after a NOTIFY.
    SELECT pg_notify('outbox_fleet', '') WHERE current_setting('max_prepared_transactions') = '0'
$$;


--
-- Name: announce(text, text); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.announce(endpoint text, ordering_key text) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM outbox.ring(endpoint);
    IF ordering_key IS NOT NULL THEN
        INSERT INTO outbox.hint (due_at, endpoint, ordering_key)
        VALUES (clock_timestamp(), announce.endpoint, announce.ordering_key);
    END IF;
END $$;


--
-- Name: announce_change(); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.announce_change() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
    PERFORM outbox.announce(OLD.endpoint, OLD.ordering_key);
    IF TG_OP = 'UPDATE'
       AND (NEW.endpoint, NEW.ordering_key) IS DISTINCT FROM (OLD.endpoint, OLD.ordering_key) THEN
        PERFORM outbox.announce(NEW.endpoint, NEW.ordering_key);
        INSERT INTO outbox.moved SELECT NEW.endpoint, NEW.id WHERE NEW.ordering_key IS NOT NULL
        ON CONFLICT DO NOTHING;
    END IF;
    RETURN NULL;
END $$;


--
-- Name: answer(bigint, text); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.answer(id bigint, obstacle text) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF obstacle IS NOT NULL THEN
        RAISE NOTICE 'outbox: message % %', id, CASE obstacle
            WHEN 'missing' THEN 'is not in the outbox'
            WHEN 'sending' THEN 'is with a relay just now'
            WHEN 'locked' THEN 'is locked by another transaction'
            WHEN 'needs_force' THEN 'may have taken effect already; to risk repeating that, add force => true'
        END;
    END IF;
    RETURN obstacle IS NULL;
END $$;


--
-- Name: as_jsonb(bytea); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.as_jsonb(bytes bytea) RETURNS jsonb
    LANGUAGE plpgsql STABLE STRICT
    AS $$
BEGIN
    RETURN convert_from(bytes, 'UTF8')::jsonb;
EXCEPTION WHEN OTHERS THEN
    RETURN NULL;
END $$;


--
-- Name: as_text(bytea); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.as_text(bytes bytea) RETURNS text
    LANGUAGE plpgsql STABLE STRICT
    AS $$
BEGIN
    RETURN convert_from(bytes, 'UTF8');
EXCEPTION WHEN data_exception THEN
    RETURN encode(bytes, 'escape');
END $$;


--
-- Name: bury(bigint[], bigint[]); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.bury(ids bigint[], dealt_with bigint[]) RETURNS void
    LANGUAGE sql
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
    DELETE FROM outbox.message WHERE id = ANY (dealt_with);
    UPDATE outbox.message
    SET phase = 'dead', epoch = NULL, claim = NULL, claimed_at = NULL, last_error = call_error,
        call_error = NULL, response_headers = NULL
    WHERE id = ANY (ids);
$$;


--
-- Name: call_follow_up(text, text, bigint[]); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.call_follow_up(setting text, name text, ids bigint[]) RETURNS bigint[]
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: call_for_each(text, text, bigint[]); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.call_for_each(name text, arguments text, ids bigint[]) RETURNS bigint[]
    LANGUAGE plpgsql
    AS $_$
DECLARE
    affirmed bigint[];
BEGIN
    EXECUTE format(
        'SELECT array_agg(m.id) FILTER (WHERE %s(%s)::text = ''true'')
         FROM unnest($1) AS wanted (id), LATERAL (SELECT * FROM outbox.message WHERE id = wanted.id OFFSET 0) m',
        outbox.quote_name(name), arguments)
    INTO affirmed USING ids;
    RETURN coalesce(affirmed, '{}');
END $_$;


--
-- Name: cancel(bigint); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.cancel(id bigint) RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET enable_seqscan TO 'off'
    AS $$
BEGIN
    -- The lock keeps relays off the row until this transaction ends.
    PERFORM FROM outbox.message m
    WHERE m.id = cancel.id AND (m.attempts = 0 AND m.phase <> 'finishing') IS TRUE
    FOR UPDATE SKIP LOCKED;
    IF FOUND THEN
        DELETE FROM outbox.message m WHERE m.id = cancel.id;
    END IF;
    RETURN FOUND;
END $$;


--
-- Name: FUNCTION cancel(id bigint); Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON FUNCTION outbox.cancel(id bigint) IS 'Removes a message that was never attempted. True: the receiver will never see it, if this transaction commits.';


--
-- Name: cancel_timer(text); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.cancel_timer(name text) RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET enable_seqscan TO 'off'
    AS $$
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


--
-- Name: FUNCTION cancel_timer(name text); Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON FUNCTION outbox.cancel_timer(name text) IS 'Removes a timer, and an occurrence not yet attempted. For a one-shot timer, true means that it will never go out, and false that it goes or has gone.';


--
-- Name: check_request(text, text, text, text, text, jsonb, jsonb, bytea); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.check_request(endpoint text, ordering_key text, idempotency_key text, method text, path text, headers jsonb, payload jsonb, body bytea) RETURNS integer
    LANGUAGE plpgsql STABLE
    AS $_$
DECLARE
    -- Converting also refuses text that the relay could not read back, as SQL_ASCII may hold.
    size bigint := coalesce(octet_length(body), octet_length(convert_to(payload::text, 'UTF8')), 0);
    problem text := CASE
        WHEN endpoint IS NULL OR octet_length(convert_to(endpoint, 'UTF8')) NOT BETWEEN 1 AND 200
             OR endpoint ~ E'[\\x01-\\x1f\\x7f]' THEN
            'endpoint must be a name of 1 to 200 bytes, without control characters'
        WHEN path IS NULL THEN
            'path is NULL; was one of its parts NULL? Use '''' for the endpoint''s own URL'
        WHEN payload IS NOT NULL AND body IS NOT NULL THEN 'give either payload or body, not both'
        WHEN size > 64 * 1024 * 1024 THEN format('the request is %s bytes, over the limit of 64 MiB', size)
        WHEN octet_length(ordering_key) > 1024 THEN 'ordering_key is longer than 1024 bytes'
    END;
BEGIN
    -- Each transaction prepares the expressions that it reaches, so rarer ones stand behind a test.
    IF idempotency_key IS NOT NULL OR method IS NOT NULL THEN
        problem := coalesce(problem, CASE
            WHEN octet_length(convert_to(idempotency_key, 'UTF8')) NOT BETWEEN 1 AND 255 THEN
                'idempotency_key must be 1 to 255 bytes long'
            WHEN idempotency_key ~ E'[\\x01-\\x1f\\x7f]|^ | $' THEN
                'idempotency_key holds a line break or another control character, or starts or ends with a space'
            WHEN method COLLATE "C" !~ '^[A-Za-z][-A-Za-z]{0,31}$' OR upper(method COLLATE "C") = 'CONNECT' THEN
                'method must be an HTTP method, such as PUT'
        END);
    END IF;
    IF path <> '' OR headers IS NOT NULL THEN
        problem := coalesce(problem, outbox.path_problem(path),
                            CASE WHEN headers IS NOT NULL THEN outbox.headers_problem(headers) END);
        size := size + octet_length(convert_to(concat(path, headers), 'UTF8'));
    END IF;
    IF problem IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = 'outbox: ' || problem;
    END IF;
    RETURN size;
END $_$;


--
-- Name: claim(text, outbox.phase, bigint, bigint, bigint[], bigint, bigint, boolean, bigint, boolean, timestamp with time zone, bigint, timestamp with time zone, boolean); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.claim(endpoint text, wanted_phase outbox.phase, epoch bigint, claim bigint, held_claims bigint[], max_count bigint, max_bytes bigint, is_call boolean, id_horizon bigint, from_newest boolean, INOUT from_run_at timestamp with time zone, INOUT from_id bigint, INOUT from_hint timestamp with time zone, INOUT recover boolean, OUT has_more boolean, OUT unread tid[], OUT unread_count bigint, OUT unread_bytes bigint) RETURNS record
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    SET lock_timeout TO '2s'
    AS $$
DECLARE
    c outbox.claimant := (endpoint, epoch, claim, held_claims, NULL, NULL);
    is_send constant boolean := wanted_phase = 'pending';
    may_claim boolean;
    has_hints boolean;
    picked tid[] := '{}';
    bytes bigint := 0;
    heads record;
    due record;
    by_key boolean;
    marked text := set_config('outbox.claimed', '{}', false);
BEGIN
    -- One claim at a time, so that one from a broken connection cannot overlap its successor.
    IF NOT pg_try_advisory_xact_lock(hashtextextended(endpoint, 1869968482 + is_send::integer)) THEN
        RETURN;
    END IF;
    c.now := clock_timestamp();

    IF from_newest THEN
        SELECT m.run_at, m.id - 1 INTO from_run_at, from_id FROM outbox.message m
        WHERE m.endpoint = c.endpoint AND m.phase = 'pending' AND m.ordering_key IS NULL
          AND m.run_at <= c.now AND m.attempts = 0
        ORDER BY m.run_at DESC, m.id DESC LIMIT 1;
        SELECT h.due_at INTO from_hint
        FROM (SELECT h.due_at, h.ordering_key FROM outbox.hint h
              WHERE h.endpoint = c.endpoint AND h.due_at <= c.now ORDER BY h.due_at DESC LIMIT 1000) h
        WHERE NOT EXISTS (SELECT FROM outbox.message m
                          WHERE m.at_front AND m.endpoint = c.endpoint AND m.ordering_key = h.ordering_key)
        ORDER BY h.due_at DESC LIMIT 1;
    END IF;

    SELECT array_agg(l.epoch),
           bool_or(l.epoch = c.epoch AND l.calls_left IS NULL AND l.message_table = 'outbox.message'::regclass),
           is_send AND EXISTS (SELECT FROM outbox.hint h WHERE h.endpoint = c.endpoint
                                                           AND h.due_at BETWEEN from_hint AND c.now)
    INTO c.leased_epochs, may_claim, has_hints
    FROM outbox.lease l WHERE l.endpoint = c.endpoint;
    IF may_claim IS NOT TRUE OR (is_send AND outbox.is_paused(endpoint)) THEN
        RETURN;
    END IF;

    IF recover AND is_send THEN
        recover := outbox.recover_flights(c);
        has_hints := true;
    ELSE
        recover := false;
    END IF;

    -- Keyed and plain messages take turns at going first, so that neither starves the other.
    has_more := false;
    FOREACH by_key IN ARRAY CASE WHEN NOT has_hints THEN '{f}' WHEN random() < 0.5 THEN '{t,f}'
                                 ELSE '{f,t}' END::boolean[] LOOP
        IF by_key THEN
            heads := outbox.pick_heads(c, max_count - cardinality(picked), max_bytes - bytes, id_horizon,
                                       recover, from_hint);
            from_hint := heads.from_hint;
            picked := picked || heads.picked;
            bytes := bytes + heads.bytes;
            has_more := has_more OR heads.has_more;
        ELSE
            due := outbox.pick_due(c, wanted_phase, max_count - cardinality(picked), max_bytes - bytes,
                                   from_run_at, from_id);
            from_run_at := due.from_run_at;
            from_id := due.from_id;
            picked := picked || due.picked;
            bytes := bytes + due.bytes;
            has_more := has_more OR due.has_more;
        END IF;
        IF cardinality(picked) >= max_count OR bytes >= max_bytes THEN
            has_more := true;
            EXIT;
        END IF;
    END LOOP;

    -- Transactions still open have stamped their rows a little earlier than now.
    IF from_run_at > c.now - interval '10 ms' THEN
        from_run_at := c.now - interval '10 ms';
        from_id := 0;
    END IF;
    from_hint := least(from_hint, c.now - interval '10 ms');
    IF picked = '{}' THEN
        RETURN;
    END IF;

    PERFORM outbox.commit_durably();
    -- A call that another lease had claimed may have been made.
    is_call := is_call AND is_send;
    WITH taken AS (
        UPDATE outbox.message m
        SET epoch = c.epoch, claim = c.claim, claimed_at = c.now,
            attempts = m.attempts + (is_send AND m.epoch IS DISTINCT FROM c.epoch)::integer,
            outcome_unknown = m.outcome_unknown OR (is_call AND m.epoch <> c.epoch) IS TRUE,
            reached_at = coalesce(m.reached_at, CASE WHEN is_call AND m.epoch <> c.epoch THEN m.claimed_at END),
            last_error = CASE WHEN is_call AND m.epoch <> c.epoch
                              THEN 'the relay that had claimed it stopped before recording an outcome'
                              ELSE m.last_error END
        WHERE m.ctid = ANY (picked)
        RETURNING m.ctid
    )
    SELECT array_agg(ctid) INTO picked FROM taken;
    IF is_call AND bytes > 256 * 1024 THEN
        SELECT picked, cardinality(picked), bytes INTO unread, unread_count, unread_bytes;
    ELSE
        marked := set_config('outbox.claimed', picked::text, false);
    END IF;
END $$;


--
-- Name: claimed(bigint, bigint, boolean, tid[]); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.claimed(epoch bigint, claim bigint, with_request boolean, unread tid[]) RETURNS TABLE(id bigint, place tid, is_ordered boolean, is_first_attempt boolean, failures bigint, expires_in bigint, reached_ago bigint, idempotency_key text, method text, path text, headers text, payload jsonb, body bytea)
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    marked constant tid[] := coalesce(unread, current_setting('outbox.claimed', true)::tid[]);
BEGIN
    IF marked = '{}' THEN
        RETURN;
    END IF;
    RETURN QUERY
    SELECT m.id, m.ctid, m.ordering_key IS NOT NULL, m.attempts = 1, m.failures::bigint,
           CASE WHEN m.expires_at IS NOT NULL THEN outbox.microseconds(now(), m.expires_at) END,
           CASE WHEN m.reached_at IS NOT NULL THEN outbox.microseconds(m.reached_at, now()) END,
           m.idempotency_key COLLATE "default", upper(m.method COLLATE "C") COLLATE "default", m.path,
           CASE WHEN m.headers IS NOT NULL THEN
               (SELECT string_agg(key || ': ' || value, E'\n') FROM jsonb_each_text(m.headers)) END,
           CASE WHEN with_request THEN m.payload END, CASE WHEN with_request THEN m.body END
    FROM outbox.message m
    WHERE m.ctid = ANY (marked) AND m.epoch = claimed.epoch AND m.claim = claimed.claim;
END $$;


--
-- Name: commit_durably(); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.commit_durably() RETURNS text
    LANGUAGE sql
    AS $$
    SELECT CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'local', true) END
$$;


--
-- Name: count_states(); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.count_states() RETURNS TABLE(endpoint text, state text, messages bigint, waiting_since timestamp with time zone)
    LANGUAGE plpgsql STABLE
    SET jit TO 'off'
    SET work_mem TO '64MB'
    SET parallel_tuple_cost TO '0.001'
    SET enable_sort TO 'off'
    SET plan_cache_mode TO 'force_custom_plan'
    AS $$
#variable_conflict use_column
DECLARE
    live_epochs constant bigint[] := ARRAY(SELECT epoch FROM outbox.live_lease);
    at constant timestamptz := now();
    far_ahead constant bigint := 1::bigint << 62;
BEGIN
    RETURN QUERY
    WITH alike AS (
        SELECT endpoint, ordering_key,
               outbox.own_state(phase, epoch = ANY (live_epochs), failures > 0, run_at > at) COLLATE "C" AS state,
               count(*) AS messages,
               min(CASE WHEN at_front THEN id - far_ahead - far_ahead
                        WHEN epoch IS NOT NULL THEN id - far_ahead ELSE id END) AS place,
               min(greatest(created_at, least(scheduled_at, run_at))) AS since
        FROM outbox.message GROUP BY 1, 2, phase, epoch = ANY (live_epochs), failures > 0, run_at > at
    ), split AS (
        SELECT endpoint, state, sum(messages)::bigint AS messages, sum(blocked)::bigint AS blocked,
               min(since) AS since
        FROM (SELECT *, CASE WHEN ordering_key IS NULL OR state NOT IN ('ready', 'retrying') THEN 0
                             ELSE messages - (place = min(place) OVER key)::integer END AS blocked
              FROM alike WINDOW key AS (PARTITION BY ordering_key, endpoint)) ranked
        GROUP BY 1, 2
    )
    SELECT endpoint COLLATE "default", state COLLATE "default", messages - blocked, since FROM split
    UNION ALL
    SELECT endpoint COLLATE "default", 'blocked', blocked, since FROM split WHERE blocked > 0;
END $$;


--
-- Name: cron_field(text, text, integer, integer, text[]); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.cron_field(field text, title text, lowest integer, highest integer, names text[] DEFAULT '{}'::text[]) RETURNS smallint[]
    LANGUAGE plpgsql IMMUTABLE
    AS $_$
DECLARE
    is_weekday constant boolean := 'sun' = ANY (names);
    item text;
    parts text[];
    first integer;
    last integer;
    step integer;
    chosen smallint[] := '{}';
BEGIN
    FOREACH item IN ARRAY string_to_array(field, ',') LOOP
        parts := regexp_match(CASE WHEN item ~ E'^\\*(/|$)' THEN concat(lowest, '-', highest, substr(item, 2))
                                   ELSE item END,
                              E'^(\\w+)(?:-(\\w+)(?:/([0-9]{1,4}))?)?$');
        first := outbox.cron_number(parts[1], lowest, names);
        last := CASE WHEN parts[2] = 'sun' AND is_weekday AND first > 0 THEN 7
                     ELSE outbox.cron_number(coalesce(parts[2], parts[1]), lowest, names) END;
        step := coalesce(parts[3], '1');
        IF (lowest <= first AND first <= last AND last <= highest AND step > 0) IS NOT TRUE THEN
            RAISE invalid_parameter_value USING
                MESSAGE = format('outbox: cron has %s for the %s', to_json(item), title),
                HINT = format('Write *, a number from %s to %s%s, a rising range such as 1-5, '
                              'a step such as */2 or 1-5/2, or a list of these.',
                              lowest, highest, ', a name such as ' || names[2]);
        END IF;
        FOR n IN first..last BY step LOOP
            chosen := chosen || (CASE WHEN is_weekday THEN n % 7 ELSE n END)::smallint;
        END LOOP;
    END LOOP;
    RETURN ARRAY(SELECT DISTINCT unnest(chosen) ORDER BY 1);
END $_$;


--
-- Name: cron_instants(timestamp without time zone, text, boolean); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.cron_instants(reading timestamp without time zone, zone text, follows_clock boolean) RETURNS timestamp with time zone[]
    LANGUAGE plpgsql IMMUTABLE
    AS $$
DECLARE
    naive constant timestamptz := reading AT TIME ZONE 'UTC';
    by_old constant timestamptz := naive - outbox.utc_offset(naive - interval '24 hours', zone);
    by_new constant timestamptz := naive - outbox.utc_offset(naive + interval '24 hours', zone);
    instants timestamptz[];
BEGIN
    IF by_old = by_new THEN
        RETURN ARRAY[by_old];
    END IF;
    instants := ARRAY(SELECT t FROM unnest(ARRAY[by_old, by_new]) t WHERE t AT TIME ZONE zone = reading ORDER BY t);
    IF follows_clock OR greatest(by_old - by_new, by_new - by_old) >= interval '3 hours' THEN
        RETURN instants;
    ELSIF instants <> '{}' THEN
        RETURN instants[:1];
    END IF;
    RETURN ARRAY(SELECT min(t) FROM generate_series(by_new, by_old, interval '1 minute') t
                 WHERE t AT TIME ZONE zone > reading);
END $$;


--
-- Name: cron_next(outbox.cron, text, timestamp with time zone); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.cron_next(c outbox.cron, zone text, after timestamp with time zone) RETURNS timestamp with time zone
    LANGUAGE plpgsql IMMUTABLE
    AS $$
DECLARE
    set_back constant interval := outbox.utc_offset(after, zone) - outbox.utc_offset(after + interval '24 hours', zone);
    reading timestamp := after AT TIME ZONE zone;
    horizon constant date := reading + interval '41 years';
    instants timestamptz[];
    best timestamptz;
BEGIN
    -- If the clock is about to go back, readings that it has passed will come again.
    IF set_back > interval '0' AND outbox.utc_offset(after + set_back, zone) < outbox.utc_offset(after, zone) THEN
        reading := reading - set_back;
    END IF;
    LOOP
        reading := outbox.cron_next_reading(c, reading, horizon);
        EXIT WHEN reading IS NULL;
        instants := outbox.cron_instants(reading, zone, c.follows_clock);
        IF instants[1] > after THEN
            RETURN least(best, instants[1]);
        ELSIF instants[2] > after THEN
            best := least(best, instants[2]);
        END IF;
    END LOOP;
    RETURN best;
END $$;


--
-- Name: cron_next_reading(outbox.cron, timestamp without time zone, date); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.cron_next_reading(c outbox.cron, after timestamp without time zone, horizon date) RETURNS timestamp without time zone
    LANGUAGE plpgsql IMMUTABLE
    AS $$
DECLARE
    day date := after;
    hour smallint := date_part('hour', after);
    minute smallint := date_part('minute', after);
    reading time;
BEGIN
    -- width_bucket counts the elements up to its argument, so the one after those is the next.
    IF hour = ANY (c.hours) THEN
        reading := make_time(hour, c.minutes[width_bucket(minute, c.minutes) + 1], 0);
    END IF;
    reading := coalesce(reading, make_time(c.hours[width_bucket(hour, c.hours) + 1], c.minutes[1], 0));

    WHILE day <= horizon LOOP
        IF date_part('month', day) <> ALL (c.months) THEN
            day := date_trunc('month', day::timestamp) + interval '1 month';
        ELSIF reading IS NOT NULL
              AND (date_part('day', day) = ANY (c.days))::integer + (date_part('dow', day) = ANY (c.weekdays))::integer
                  >= 2 - c.either_day::integer THEN
            RETURN day + reading;
        ELSE
            day := day + 1;
        END IF;
        reading := make_time(c.hours[1], c.minutes[1], 0);
    END LOOP;
    RETURN NULL;
END $$;


--
-- Name: cron_number(text, integer, text[]); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.cron_number(word text, lowest integer, names text[]) RETURNS integer
    LANGUAGE sql IMMUTABLE
    AS $_$
    SELECT CASE WHEN word ~ '^[0-9]{1,4}$' THEN word::integer
                ELSE array_position(names, word) - 1 + lowest END
$_$;


--
-- Name: disarm(bigint); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.disarm(id bigint) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET enable_seqscan TO 'off'
    AS $$
BEGIN
    -- The time tells this transaction from one that had its number before a restore.
    IF EXISTS (SELECT FROM outbox.message m
               WHERE m.id = disarm.id AND m.created_by = pg_current_xact_id() AND m.created_at >= now()) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('outbox: message %s was made by this same transaction, so a rollback would remove it too', id),
            HINT = 'Commit the clean-up message first, then disarm it in a new transaction.';
    END IF;
    IF NOT outbox.cancel(id) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('outbox: too late to disarm message %s: it has been attempted or removed, or another transaction holds it', id),
            HINT = 'Roll back, and start again with a new clean-up message.';
    END IF;
END $$;


--
-- Name: FUNCTION disarm(id bigint); Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON FUNCTION outbox.disarm(id bigint) IS 'Like cancel, but raises if it is too late, or if this same transaction made the message.';


--
-- Name: discard(bigint); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.discard(id bigint) RETURNS boolean
    LANGUAGE sql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    SELECT outbox.answer(id, (SELECT obstacle FROM outbox.discard_many(ARRAY[discard.id])))
$$;


--
-- Name: FUNCTION discard(id bigint); Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON FUNCTION outbox.discard(id bigint) IS 'Removes a message that is not being sent. False, with a notice, if it did not.';


--
-- Name: discard_many(bigint[], text[]); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.discard_many(ids bigint[], states text[] DEFAULT NULL::text[]) RETURNS TABLE(id bigint, obstacle text)
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    batch constant record := outbox.seize(ids, true, states);
BEGIN
    DELETE FROM outbox.message m WHERE m.id = ANY (batch.seized);
    RETURN QUERY SELECT * FROM unnest(batch.refused, batch.obstacles);
END $$;


--
-- Name: end_abandoned_sessions(uuid, bigint[]); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.end_abandoned_sessions(me uuid, pids bigint[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM outbox.end_session(a.pid) FROM pg_stat_activity a
    WHERE a.application_name = 'outboxd ' || me AND a.pid <> pg_backend_pid()
      AND (a.pid = ANY (pids) OR (a.wait_event = 'ClientRead' AND a.xact_start < now() - interval '1 second'));
END $$;


--
-- Name: end_flights(text, bigint, bigint[], bigint[], bigint[], boolean); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.end_flights(endpoint text, epoch bigint, ids bigint[], claims bigint[], except_ids bigint[], may_remain boolean) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    WITH ended AS (
        DELETE FROM outbox.flight f
        WHERE f.ctid = ANY (ARRAY(
            SELECT (SELECT f.ctid FROM outbox.flight f
                    WHERE f.endpoint = end_flights.endpoint AND f.epoch = end_flights.epoch
                      AND f.claim = settled.claim AND f.message_id = settled.id)
            FROM unnest(ids, claims) AS settled (id, claim) WHERE settled.id <> ALL (except_ids)))
        RETURNING f.*
    )
    INSERT INTO outbox.hint (due_at, from_id, endpoint, ordering_key)
    SELECT least(now(), CASE WHEN may_remain THEN
                            (SELECT e.due_at - interval '1 us' FROM outbox.message m
                             WHERE m.id = e.message_id AND m.phase = 'pending' AND m.run_at <= now()) END),
           e.from_id, e.endpoint, e.ordering_key
    FROM ended e;
END $$;


--
-- Name: end_run(bigint); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.end_run(epoch bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF NOT outbox.is_leased(epoch) THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'the relay has lost its lease';
    END IF;
    SET CONSTRAINTS ALL IMMEDIATE; -- at COMMIT, deferred triggers would run with no timeout
END $$;


--
-- Name: end_session(integer); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.end_session(pid integer) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM pg_terminate_backend(pid);
EXCEPTION WHEN insufficient_privilege THEN
    NULL; -- it runs as another role; TCP keepalives must do
END $$;


--
-- Name: end_sessions_of_silent_relays(); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.end_sessions_of_silent_relays() RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM outbox.end_session(a.pid)
    FROM outbox.relay r JOIN pg_stat_activity a ON a.application_name = 'outboxd ' || r.id
    WHERE r.expires_at < now() AND a.pid <> pg_backend_pid()
      AND (a.xact_start > now() - interval '1 second') IS NOT TRUE;
END $$;


--
-- Name: enqueue(text, jsonb, text, text, interval, timestamp with time zone, timestamp with time zone, text, text, jsonb, bytea, jsonb); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.enqueue(endpoint text, payload jsonb DEFAULT NULL::jsonb, ordering_key text DEFAULT NULL::text, idempotency_key text DEFAULT NULL::text, delay interval DEFAULT NULL::interval, run_at timestamp with time zone DEFAULT NULL::timestamp with time zone, expires_at timestamp with time zone DEFAULT NULL::timestamp with time zone, method text DEFAULT NULL::text, path text DEFAULT ''::text, headers jsonb DEFAULT NULL::jsonb, body bytea DEFAULT NULL::bytea, context jsonb DEFAULT NULL::jsonb) RETURNS bigint
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    new_id bigint := nextval('outbox.message_id_seq');
    digest bytea;
    known outbox.remembered_key;
BEGIN
    IF delay IS NOT NULL AND run_at IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = 'outbox: give either delay or run_at, not both';
    END IF;

    IF idempotency_key IS NOT NULL THEN
        headers := nullif(headers, 'null');
        PERFORM outbox.check_request(endpoint, ordering_key, idempotency_key, method, path, headers,
                                     payload, body);
        digest := outbox.request_digest(ordering_key, method, path, headers, payload, body);
        known := outbox.remember_key((endpoint, idempotency_key, new_id, digest));
        IF known.digest = digest THEN
            RETURN known.message_id;
        ELSIF known.digest <> digest THEN
            RAISE unique_violation USING MESSAGE = format(
                'outbox: this idempotency_key was already used for a different request to %s, message %s',
                endpoint, known.message_id);
        END IF;
    END IF;

    INSERT INTO outbox.message (id, endpoint, payload, ordering_key, idempotency_key, key_is_remembered,
                                run_at, expires_at, method, path, headers, body, context)
    OVERRIDING SYSTEM VALUE
    VALUES (new_id, endpoint, payload, ordering_key, idempotency_key, idempotency_key IS NOT NULL,
            coalesce(run_at, clock_timestamp() + delay), expires_at, method, path, headers, body, context);
    RETURN new_id;
END $$;


--
-- Name: FUNCTION enqueue(endpoint text, payload jsonb, ordering_key text, idempotency_key text, delay interval, run_at timestamp with time zone, expires_at timestamp with time zone, method text, path text, headers jsonb, body bytea, context jsonb); Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON FUNCTION outbox.enqueue(endpoint text, payload jsonb, ordering_key text, idempotency_key text, delay interval, run_at timestamp with time zone, expires_at timestamp with time zone, method text, path text, headers jsonb, body bytea, context jsonb) IS 'Adds a message, to be sent if this transaction commits. Returns its id.';


--
-- Name: evict_silent_relays(); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.evict_silent_relays() RETURNS void
    LANGUAGE sql
    AS $$
    WITH silent AS (
        DELETE FROM outbox.relay
        WHERE id IN (SELECT id FROM outbox.relay WHERE expires_at < now() FOR UPDATE SKIP LOCKED)
        RETURNING id, expires_at
    ), lost AS (
        DELETE FROM outbox.lease l USING silent WHERE l.relay_id = silent.id
        RETURNING l.endpoint, l.calls_left, silent.expires_at
    )
    UPDATE outbox.endpoint e SET last_call_at = lost.expires_at, heir = NULL
    FROM lost WHERE e.name = lost.endpoint AND lost.calls_left IS NULL
$$;


--
-- Name: find(text, text[], integer, timestamp with time zone, bigint); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.find(endpoint text DEFAULT NULL::text, states text[] DEFAULT NULL::text[], status integer DEFAULT NULL::integer, before timestamp with time zone DEFAULT NULL::timestamp with time zone, max_count bigint DEFAULT NULL::bigint) RETURNS SETOF bigint
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_custom_plan'
    AS $$
#variable_conflict use_column
DECLARE
    known constant text[] := '{scheduled,ready,blocked,sending,retrying,finishing,dead}';
BEGIN
    IF NOT states <@ known THEN
        RAISE invalid_parameter_value USING MESSAGE = 'outbox: the states are ' || array_to_string(known, ', ');
    END IF;
    IF find.endpoint IS NULL AND states IS NULL THEN
        RETURN QUERY
        SELECT id FROM outbox.message
        WHERE (status IS NULL OR last_status = status) AND (before IS NULL OR created_at < before)
        ORDER BY id LIMIT max_count;
        RETURN;
    END IF;

    RETURN QUERY
    WITH RECURSIVE place (name) AS (
        SELECT coalesce(find.endpoint, outbox.next_endpoint('')) COLLATE "C"
        UNION ALL
        SELECT outbox.next_endpoint(name) FROM place WHERE find.endpoint IS NULL AND name IS NOT NULL
    ), match AS NOT MATERIALIZED (
        SELECT * FROM outbox.standing
        WHERE (status IS NULL OR last_status = status) AND (before IS NULL OR created_at < before)
          AND (states IS NULL OR (state = ANY (states) AND (own_state = ANY (states) OR 'blocked' = ANY (states))))
    )
    SELECT DISTINCT found.id FROM place, LATERAL (
        (SELECT id FROM match WHERE (states IS NULL OR states && '{dead}')
           AND endpoint = name AND phase >= 'dead' AND (phase = 'dead' OR failures > 0)
         ORDER BY phase, id LIMIT max_count)
        UNION ALL
        (SELECT id FROM match WHERE states && '{retrying}'
           AND endpoint = name AND phase <= 'pending' AND failures > 0
         ORDER BY phase, id LIMIT max_count)
        UNION ALL
        (SELECT id FROM match WHERE (states IS NULL OR states && '{finishing}')
           AND endpoint = name AND phase = 'finishing'
         ORDER BY run_at, id LIMIT max_count)
        UNION ALL
        (SELECT id FROM match WHERE (states IS NULL OR states && '{ready,sending}')
           AND endpoint = name AND phase = 'pending' AND ordering_key IS NULL AND run_at <= now()
         ORDER BY run_at, id LIMIT max_count)
        UNION ALL
        (SELECT id FROM match WHERE (states IS NULL OR states && '{scheduled,sending}')
           AND endpoint = name AND phase = 'pending' AND ordering_key IS NULL AND run_at > now()
         ORDER BY run_at, id LIMIT max_count)
        UNION ALL
        (SELECT id FROM match WHERE (states IS NULL OR states && '{ready,blocked,scheduled}')
           AND endpoint = name AND at_front
         ORDER BY ordering_key, id LIMIT max_count)
        UNION ALL
        (SELECT id FROM match WHERE (states IS NULL OR states && '{blocked,scheduled}')
           AND endpoint = name AND ordering_key IS NOT NULL AND NOT at_front
         ORDER BY ordering_key, id LIMIT max_count)
        UNION ALL
        -- Only the head of a key can be ready or sending: hop from key to key, or go by its flight.
        (WITH RECURSIVE first (id, key) AS (
             (SELECT id, ordering_key FROM outbox.message
              WHERE endpoint = name AND ordering_key IS NOT NULL AND NOT at_front
              ORDER BY ordering_key, id LIMIT 1)
             UNION ALL
             SELECT next.* FROM first, LATERAL (
                 SELECT id, ordering_key FROM outbox.message
                 WHERE endpoint = name AND ordering_key > first.key AND NOT at_front
                 ORDER BY ordering_key, id LIMIT 1) next
         )
         SELECT head.id
         FROM (SELECT message_id FROM outbox.flight WHERE states && '{ready,sending}' AND endpoint = name
               UNION ALL
               SELECT id FROM first WHERE states && '{ready}'
                 AND id NOT IN (SELECT message_id FROM outbox.flight)) head (id),
         LATERAL (SELECT FROM match WHERE match.id = head.id OFFSET 0) matched
         LIMIT max_count)
    ) found
    ORDER BY 1 LIMIT max_count;
END $$;


--
-- Name: FUNCTION find(endpoint text, states text[], status integer, before timestamp with time zone, max_count bigint); Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON FUNCTION outbox.find(endpoint text, states text[], status integer, before timestamp with time zone, max_count bigint) IS 'The ids of messages by endpoint, states, last status and creation time. Quicker than filtering a large outbox.backlog.';


--
-- Name: fire_timers(text); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.fire_timers(endpoint text) RETURNS bigint
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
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


--
-- Name: free_undelivered_keys(); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.free_undelivered_keys() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET enable_seqscan TO 'off'
    AS $$
BEGIN
    IF TG_OP = 'TRUNCATE' THEN
        INSERT INTO outbox.receipt (message_id)
        SELECT id FROM outbox.message WHERE phase = 'finishing' AND cause IS NULL AND key_is_remembered
        ON CONFLICT DO NOTHING;
        DELETE FROM outbox.remembered_key k
        WHERE NOT EXISTS (SELECT FROM outbox.receipt r WHERE r.message_id = k.message_id);
    ELSIF OLD.phase = 'finishing' AND OLD.cause IS NULL THEN
        INSERT INTO outbox.receipt (message_id) VALUES (OLD.id) ON CONFLICT DO NOTHING;
    ELSIF NOT EXISTS (SELECT FROM outbox.receipt r WHERE r.message_id = OLD.id) THEN
        DELETE FROM outbox.remembered_key k WHERE k.message_id = OLD.id;
    END IF;
    RETURN NULL;
END $$;


--
-- Name: headers_problem(jsonb); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.headers_problem(headers jsonb) RETURNS text
    LANGUAGE plpgsql IMMUTABLE
    AS $_$
DECLARE
    name text COLLATE "C";
    value jsonb;
    seen text[] := '{}';
BEGIN
    IF jsonb_typeof(headers) <> 'object' THEN
        RETURN 'headers must be a JSON object, such as {"X-Trace": "abc"}';
    ELSIF octet_length(headers::text) > 16384 THEN
        RETURN 'headers are longer than 16384 bytes';
    END IF;
    FOR name, value IN SELECT * FROM jsonb_each(headers) LOOP
        IF name !~ '^[-!#$%&''*+.^_`|~0-9A-Za-z]+$' THEN
            RETURN 'a header name is empty, or holds a space, a line break or another character that HTTP forbids';
        ELSIF lower(name) IN ('host', 'content-length', 'transfer-encoding', 'connection', 'keep-alive',
                              'proxy-connection', 'te', 'trailer', 'upgrade', 'expect') THEN
            RETURN format('header %s frames the request, so only the relay may set it', name);
        ELSIF lower(name) = ANY (seen) THEN
            RETURN format('header %s is given twice', name);
        ELSIF jsonb_typeof(value) NOT IN ('string', 'number', 'boolean') THEN
            RETURN format('header %s must be a string, not a JSON %s', name, jsonb_typeof(value));
        ELSIF value #>> '{}' ~ E'[\\x01-\\x08\\x0a-\\x1f\\x7f]' THEN
            RETURN format('header %s holds a line break or another control character', name);
        END IF;
        seen := seen || lower(name);
    END LOOP;
    RETURN NULL;
END $_$;


--
-- Name: heartbeat(uuid, text, bigint, text, bigint, text[], boolean); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.heartbeat(me uuid, host text, pid bigint, version text, lease bigint, endpoints text[], may_evict boolean, OUT date bigint, OUT is_copied boolean, OUT was_outrun boolean) RETURNS record
    LANGUAGE plpgsql
    SET jit TO 'off'
    SET lock_timeout TO '1s'
    AS $$
BEGIN
    PERFORM outbox.commit_durably();
    INSERT INTO outbox.relay AS r (id, host, pid, version, heartbeat_at, expires_at, endpoints)
    VALUES (me, host, pid, version, clock_timestamp(), clock_timestamp() + outbox.span(lease), endpoints)
    ON CONFLICT (id) DO UPDATE
    SET heartbeat_at = excluded.heartbeat_at, expires_at = excluded.expires_at,
        -- Keeping the old value spares rewriting a long list.
        endpoints = CASE WHEN r.endpoints = excluded.endpoints THEN r.endpoints ELSE excluded.endpoints END;

    may_evict := may_evict AND EXISTS (SELECT FROM outbox.relay WHERE expires_at < now());
    IF may_evict THEN
        PERFORM outbox.end_sessions_of_silent_relays();
    END IF;

    is_copied := outbox.is_copied();
    DELETE FROM outbox.lease l
    WHERE l.relay_id = me AND (is_copied OR l.message_table <> 'outbox.message'::regclass);

    was_outrun := NOT pg_try_advisory_xact_lock(1869968482, 1);
    IF NOT was_outrun AND may_evict THEN
        PERFORM outbox.evict_silent_relays();
    END IF;
    IF NOT was_outrun AND NOT is_copied THEN
        PERFORM outbox.make_home();
        PERFORM outbox.acquire_leases(me, endpoints);
        PERFORM outbox.name_heirs(me, 3 * outbox.span(lease));
    END IF;
    date := outbox.microseconds('epoch', clock_timestamp());
END $$;


--
-- Name: hold_bell(boolean, bigint); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.hold_bell(wanted boolean, login_pid bigint) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
    -- A frozen relay must lose the bell, or applications would ring for ever.
    patience constant text := '3s';
    was_held constant boolean := current_setting('idle_session_timeout') = patience;
    taken boolean;
BEGIN
    IF NOT outbox.may_use_bell(login_pid) THEN
        RETURN false;
    END IF;
    -- Commits that queue for NOTIFY's lock may be so slow that their rings look sparse.
    IF wanted AND was_held THEN
        wanted := NOT EXISTS (SELECT FROM pg_locks
                              WHERE classid = 'pg_database'::regclass AND objid = 0 AND NOT granted);
    END IF;
    taken := CASE WHEN wanted THEN pg_try_advisory_lock(1869968482, 0) ELSE false END;
    PERFORM set_config('idle_session_timeout', CASE WHEN taken THEN patience ELSE '0' END, false);
    IF taken THEN
        RETURN true;
    ELSIF was_held THEN
        -- Other relays may be asleep on this one's hold.
        PERFORM pg_notify('outbox_work', '');
    ELSIF wanted AND NOT pg_try_advisory_lock_shared(1869968482, 0) THEN
        RETURN true;
    END IF;
    PERFORM pg_advisory_unlock_all();
    RETURN false;
END $$;


--
-- Name: hold_stands(text, timestamp with time zone); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.hold_stands(endpoint text, held_at timestamp with time zone) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN NOT EXISTS (SELECT FROM outbox.pause p
                       WHERE p.endpoint IN (hold_stands.endpoint, '') AND p.resumed_at > held_at);
END $$;


--
-- Name: identity(); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.identity() RETURNS text
    LANGUAGE sql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    SELECT concat_ws('/', system_identifier,
                     (SELECT oid FROM pg_database WHERE datname = current_database()),
                     'outbox.message'::regclass::oid)
    FROM pg_control_system()
$$;


--
-- Name: is_copied(); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.is_copied() RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    -- A restore adds each table's primary key after its rows. Until then, empty means nothing.
    IF (SELECT count(*) FROM pg_catalog.pg_constraint
        WHERE contype = 'p' AND conrelid IN ('outbox.home'::regclass, 'outbox.message'::regclass,
                                             'outbox.timer_clock'::regclass)) < 3 THEN
        RETURN true;
    END IF;
    IF NOT EXISTS (SELECT FROM outbox.home WHERE identity <> outbox.identity()) THEN
        RETURN false;
    END IF;
    RETURN EXISTS (SELECT FROM outbox.message) OR EXISTS (SELECT FROM outbox.timer_clock WHERE next_run_at IS NOT NULL);
END $$;


--
-- Name: is_free(bigint, bigint, bigint, bigint, bigint[], bigint[]); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.is_free(epoch bigint, claim bigint, my_epoch bigint, my_claim bigint, held_claims bigint[], leased_epochs bigint[]) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT epoch IS NULL OR epoch <> ALL (leased_epochs)
        OR (epoch = my_epoch AND claim < my_claim AND claim <> ALL (held_claims))
$$;


--
-- Name: is_leased(bigint); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.is_leased(epoch bigint) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN EXISTS (SELECT FROM outbox.lease l WHERE l.epoch = is_leased.epoch);
END $$;


--
-- Name: is_paused(text); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.is_paused(endpoint text) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN coalesce((SELECT p.paused FROM outbox.pause p WHERE p.endpoint IN (is_paused.endpoint, '')
                     ORDER BY p.endpoint DESC LIMIT 1), false);
END $$;


--
-- Name: is_time_zone(text); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.is_time_zone(zone text) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $_$
BEGIN
    RETURN zone COLLATE "C" ~* '^(UTC|GMT|Etc/GMT[-+](1[0-4]|[0-9])|[a-z]{2,20}(/[-a-z_]{2,30}){1,2})$'
           AND now() AT TIME ZONE zone IS NOT NULL;
EXCEPTION WHEN invalid_parameter_value THEN
    RETURN false;
END $_$;


--
-- Name: is_withdrawn(bigint); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.is_withdrawn(timer_id bigint) RETURNS boolean
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
    RETURN NOT EXISTS (SELECT FROM outbox.timer t WHERE t.id = timer_id);
END $$;


--
-- Name: keep_ids_rising(); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.keep_ids_rising() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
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


--
-- Name: leases_of(uuid); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.leases_of(me uuid) RETURNS TABLE(endpoint text, epoch bigint, should_hand_over boolean, is_paused boolean, down_for bigint, probe_gap bigint, untried_spent bigint, last_error text, held_for bigint, idle_for bigint, others_calls bigint)
    LANGUAGE plpgsql STABLE
    SET jit TO 'off'
    AS $$
BEGIN
    RETURN QUERY
    SELECT l.endpoint COLLATE "default", l.epoch, l.calls_left IS NOT NULL OR e.heir IS NOT NULL,
           EXISTS (SELECT FROM outbox.pause WHERE paused) AND outbox.is_paused(l.endpoint),
           CASE WHEN e.condition = 'down' THEN outbox.microseconds(e.since, now()) END,
           e.probe_gap, e.untried_spent, e.last_error,
           CASE WHEN e.held_until > now() AND outbox.hold_stands(e.name, e.held_at)
                THEN outbox.microseconds(now(), e.held_until) END,
           outbox.microseconds(e.last_call_at, now()),
           former.calls
    FROM outbox.lease l
    JOIN outbox.endpoint e ON e.name = l.endpoint
    LEFT JOIN (SELECT f.endpoint, sum(f.calls_left)::bigint AS calls FROM outbox.lease f
               WHERE f.calls_left IS NOT NULL GROUP BY f.endpoint) former ON former.endpoint = l.endpoint
    WHERE l.relay_id = me
    ORDER BY l.epoch;
END $$;


--
-- Name: leave_fleet(uuid); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.leave_fleet(me uuid) RETURNS void
    LANGUAGE sql
    SET lock_timeout TO '1s'
    AS $$
    DELETE FROM outbox.relay WHERE id = me AND NOT EXISTS (SELECT FROM outbox.lease WHERE relay_id = me)
$$;


--
-- Name: limit_transaction(bigint); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.limit_transaction(timeout bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    milliseconds constant bigint := least(timeout / 1000 + 1, 2000000000);
    deadlock constant bigint := extract(epoch FROM current_setting('deadlock_timeout')::interval) * 1000;
BEGIN
    PERFORM set_config('statement_timeout', milliseconds::text, true),
            set_config('lock_timeout', (least(deadlock, milliseconds) / 4 + 1)::text, true);
END $$;


--
-- Name: listen(bigint); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.listen(login_pid bigint) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF NOT outbox.may_use_bell(login_pid) THEN
        RETURN false;
    END IF;
    LISTEN outbox_work;
    LISTEN outbox_fleet;
    RETURN true;
END $$;


--
-- Name: lock_claimed(bigint, bigint[], bigint[], tid[]); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.lock_claimed(epoch bigint, ids bigint[], claims bigint[], last_places tid[] DEFAULT NULL::tid[], OUT places tid[], OUT locked_out bigint[]) RETURNS record
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: lock_runnable(bigint, bigint[], bigint[], boolean); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.lock_runnable(epoch bigint, ids bigint[], claims bigint[], is_paused boolean, OUT locked_out bigint[], OUT mine bigint[], OUT my_claims bigint[], OUT sound bigint[], OUT failed bigint[]) RETURNS record
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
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


--
-- Name: make_home(); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.make_home() RETURNS void
    LANGUAGE sql
    AS $$
    DELETE FROM outbox.home WHERE identity <> outbox.identity();
    INSERT INTO outbox.home SELECT outbox.identity() WHERE NOT EXISTS (SELECT FROM outbox.home)
    ON CONFLICT DO NOTHING;
$$;


--
-- Name: make_occurrences(bigint[], timestamp with time zone); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.make_occurrences(timer_ids bigint[], at timestamp with time zone) RETURNS void
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: may_be_unattempted(bigint, bigint); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.may_be_unattempted(message_id bigint, timer_id bigint) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN EXISTS (SELECT FROM outbox.message m
                   WHERE m.id = message_id AND m.timer_id = may_be_unattempted.timer_id
                     AND m.attempts <= (m.epoch IS NOT NULL)::integer);
END $$;


--
-- Name: may_use_bell(bigint); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.may_use_bell(login_pid bigint) RETURNS boolean
    LANGUAGE sql STABLE
    AS $$
    SELECT login_pid = pg_backend_pid() AND current_setting('max_prepared_transactions') = '0'
$$;


--
-- Name: microseconds(timestamp with time zone, timestamp with time zone); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.microseconds(since timestamp with time zone, until timestamp with time zone) RETURNS bigint
    LANGUAGE sql STABLE
    AS $$
    SELECT (least(greatest(date_part('epoch', until) - date_part('epoch', since), -1e10), 1e10)
            * CASE WHEN since IS NOT NULL AND until IS NOT NULL THEN 1e6 END)::bigint
$$;


--
-- Name: moment(timestamp with time zone); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.moment(at timestamp with time zone) RETURNS text
    LANGUAGE sql STABLE
    AS $$ SELECT date_trunc('second', at)::text $$;


--
-- Name: must_ring(); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.must_ring() RETURNS boolean
    LANGUAGE sql
    AS $$
    SELECT NOT pg_try_advisory_xact_lock_shared(1869968482, 0)
$$;


--
-- Name: name_heirs(uuid, interval); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.name_heirs(me uuid, patience interval) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    other record;
    surplus bigint;
BEGIN
    FOR other IN
        SELECT r.id, r.endpoints FROM outbox.relay r
        WHERE r.id <> me AND r.heartbeat_at > now() - interval '1.5 seconds'
        ORDER BY random()
    LOOP
        SELECT count(*) FILTER (WHERE holder = me) - count(*) FILTER (WHERE holder = other.id)
        INTO surplus
        FROM (SELECT coalesce(e.heir, l.relay_id) AS holder FROM outbox.endpoint e
              LEFT JOIN outbox.lease l ON l.endpoint = e.name AND l.calls_left IS NULL) held;

        WITH mine AS (
            SELECT e.*, l.acquired_at FROM outbox.lease l JOIN outbox.endpoint e ON e.name = l.endpoint
            WHERE l.relay_id = me AND l.calls_left IS NULL AND e.heir IS NULL
              AND e.name IN (SELECT unnest(other.endpoints))
        )
        UPDATE outbox.endpoint e
        SET heir = other.id,
            unreachable_from = CASE WHEN e.condition = 'down' THEN me ELSE e.unreachable_from END
        WHERE e.name IN (
            (SELECT name FROM mine
             WHERE condition <> 'down' AND unreachable_from IS DISTINCT FROM other.id
             ORDER BY random() LIMIT greatest(surplus / 2, 0))
            UNION ALL
            SELECT name FROM mine
            WHERE condition = 'down' AND greatest(since, acquired_at) < now() - patience);
    END LOOP;
END $$;


--
-- Name: next_endpoint(text); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.next_endpoint(previous text) RETURNS text
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    RETURN least(
        (SELECT endpoint FROM outbox.message WHERE endpoint > previous
           AND (phase = 'finishing' OR (phase = 'pending' AND ordering_key IS NULL)) ORDER BY 1 LIMIT 1),
        (SELECT endpoint FROM outbox.message WHERE endpoint > previous
           AND ordering_key IS NOT NULL AND NOT at_front ORDER BY 1 LIMIT 1),
        (SELECT endpoint FROM outbox.message WHERE endpoint > previous AND at_front ORDER BY 1 LIMIT 1),
        (SELECT endpoint FROM outbox.message WHERE endpoint > previous
           AND (phase = 'dead' OR failures > 0) ORDER BY 1 LIMIT 1));
END $$;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: timer; Type: TABLE; Schema: outbox; Owner: -
--

CREATE TABLE outbox.timer (
    id bigint NOT NULL,
    replaced_id bigint,
    set_at timestamp with time zone NOT NULL,
    size integer NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    endpoint text NOT NULL COLLATE pg_catalog."C",
    payload jsonb,
    every interval,
    cron text,
    parsed_cron outbox.cron,
    timezone text
)
WITH (vacuum_truncate='false', autovacuum_vacuum_scale_factor='0.02', toast.vacuum_truncate='false');


--
-- Name: next_occurrence(outbox.timer, timestamp with time zone); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.next_occurrence(t outbox.timer, after timestamp with time zone) RETURNS timestamp with time zone
    LANGUAGE plpgsql STABLE
    AS $$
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


--
-- Name: obstacles(bigint[], boolean, text[]); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.obstacles(ids bigint[], may_repeat boolean, states text[]) RETURNS TABLE(id bigint, obstacle text)
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    RETURN QUERY
    SELECT wanted.id,
           CASE WHEN m.id IS NULL THEN 'missing'
                WHEN states IS NOT NULL AND m.state <> ALL (states) THEN 'changed'
                WHEN m.epoch IN (SELECT epoch FROM outbox.live_lease) THEN 'sending'
                WHEN may_repeat IS NOT TRUE AND m.phase <> 'finishing' AND m.outcome_unknown
                     AND m.repeatable_until <= clock_timestamp() THEN 'needs_force' END
    FROM (SELECT DISTINCT unnest(ids)) wanted (id)
    LEFT JOIN LATERAL (SELECT * FROM outbox.standing s WHERE s.id = wanted.id OFFSET 0) m ON true;
END $$;


--
-- Name: own_state(outbox.phase, boolean, boolean, boolean); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.own_state(phase outbox.phase, is_with_relay boolean, has_failed boolean, is_early boolean) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$
    SELECT CASE WHEN phase = 'dead' THEN 'dead'
                WHEN phase = 'finishing' THEN 'finishing'
                WHEN is_with_relay THEN 'sending'
                WHEN has_failed THEN 'retrying'
                WHEN is_early THEN 'scheduled'
                ELSE 'ready' END
$$;


--
-- Name: parse_cron(text); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.parse_cron(expression text) RETURNS outbox.cron
    LANGUAGE plpgsql IMMUTABLE
    AS $$
DECLARE
    shorthands constant jsonb := '{
        "@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *", "@monthly": "0 0 1 * *",
        "@weekly": "0 0 * * 0", "@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@hourly": "0 * * * *"}';
    fields text[];
BEGIN
    IF octet_length(expression) > 1000 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'outbox: cron is longer than 1000 bytes';
    END IF;
    expression := btrim(lower(expression COLLATE "C"), E' \t\r\n');
    fields := regexp_split_to_array(coalesce(shorthands ->> expression, expression), E'[ \\t]+');
    IF cardinality(fields) <> 5 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'outbox: cron takes five fields: minute, hour, day of month, month and day of week',
            HINT = 'For example, ''30 6 * * mon-fri''. For seconds, use every.';
    END IF;
    RETURN (outbox.cron_field(fields[1], 'minute', 0, 59),
            outbox.cron_field(fields[2], 'hour', 0, 23),
            outbox.cron_field(fields[3], 'day of month', 1, 31),
            outbox.cron_field(fields[4], 'month', 1, 12, '{jan,feb,mar,apr,may,jun,jul,aug,sep,oct,nov,dec}'),
            outbox.cron_field(fields[5], 'day of week', 0, 7, '{sun,mon,tue,wed,thu,fri,sat}'),
            fields[3] !~ E'^\\*' AND fields[5] !~ E'^\\*',
            fields[1] ~ E'^\\*' OR fields[2] ~ E'^\\*');
END $$;


--
-- Name: path_problem(text); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.path_problem(path text) RETURNS text
    LANGUAGE sql IMMUTABLE
    AS $_$
    SELECT CASE
        WHEN octet_length(path) > 8192 THEN 'path is longer than 8192 bytes'
        WHEN path ~ E'[\\x01-\\x20\\x7f#\\\\]' THEN
            'path holds a space, "#", a backslash or a control character; escape it with outbox.url_encode'
        WHEN path ~ '%(?![0-9A-Fa-f]{2})' THEN
            'path holds a "%" that starts no escape; escape it with outbox.url_encode'
        -- Servers differ in what they decode before they resolve dots, so every spelling counts.
        WHEN split_part(path, '?', 1) COLLATE "C" ~* E'(^|/|%2f|%5c)(\\.|%2e){1,2}($|/|%2f|%5c|;)' THEN
            'path holds a "." or ".." segment, which could climb out of the endpoint''s URL'
    END
$_$;


--
-- Name: pause(text); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.pause(endpoint text DEFAULT NULL::text) RETURNS void
    LANGUAGE sql
    AS $$ SELECT outbox.set_paused(endpoint, true) $$;


--
-- Name: FUNCTION pause(endpoint text); Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON FUNCTION outbox.pause(endpoint text) IS 'Has every relay stop starting calls to an endpoint, or with no argument to any, until it is resumed.';


--
-- Name: pick_due(outbox.claimant, outbox.phase, bigint, bigint, timestamp with time zone, bigint); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.pick_due(c outbox.claimant, wanted_phase outbox.phase, max_count bigint, max_bytes bigint, INOUT from_run_at timestamp with time zone, INOUT from_id bigint, OUT picked tid[], OUT bytes bigint, OUT has_more boolean) RETURNS record
    LANGUAGE plpgsql
    AS $$
DECLARE
    locked bigint;
    last_run_at timestamptz;
    last_id bigint;
    withdrawn tid[]; -- occurrences of cancelled timers
BEGIN
    LOOP
        SELECT coalesce(array_agg(ctid) FILTER (WHERE NOT is_withdrawn), '{}'), count(*), coalesce(sum(size), 0),
               max(run_at), (array_agg(id))[count(*)], array_agg(ctid) FILTER (WHERE is_withdrawn)
        INTO picked, locked, bytes, last_run_at, last_id, withdrawn
        FROM (
            SELECT m.ctid, m.run_at, m.id, m.size,
                   m.timer_id IS NOT NULL AND m.attempts = 0 AND outbox.is_withdrawn(m.timer_id) AS is_withdrawn
            FROM outbox.message m
            WHERE m.endpoint = c.endpoint AND m.phase = wanted_phase
              AND (m.phase = 'finishing' OR (m.phase = 'pending' AND m.ordering_key IS NULL))
              AND (m.run_at, m.id) > (from_run_at, from_id) AND m.run_at <= c.now
              AND outbox.is_free(m.epoch, m.claim, c.epoch, c.claim, c.held_claims, c.leased_epochs)
            ORDER BY m.run_at, m.id
            LIMIT max_count
            FOR UPDATE SKIP LOCKED
        ) due;
        EXIT WHEN bytes <= max_bytes OR locked = 1;
        -- Asking again for fewer is rare, and a running total would slow every claim.
        max_count := greatest(least(locked * max_bytes / bytes, locked * 3 / 4), 1);
    END LOOP;
    has_more := locked = max_count;

    IF withdrawn IS NOT NULL THEN
        DELETE FROM outbox.message WHERE ctid = ANY (withdrawn);
    END IF;
    IF last_id IS NOT NULL THEN
        from_run_at := last_run_at;
        from_id := last_id;
    END IF;
END $$;


--
-- Name: pick_heads(outbox.claimant, bigint, bigint, bigint, boolean, timestamp with time zone); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.pick_heads(c outbox.claimant, max_count bigint, max_bytes bigint, id_horizon bigint, among_others boolean, INOUT from_hint timestamp with time zone, OUT picked tid[], OUT bytes bigint, OUT has_more boolean) RETURNS record
    LANGUAGE plpgsql
    AS $$
DECLARE
    span bigint := max_count;
    hints record;
    started record;
BEGIN
    picked := '{}';
    bytes := 0;
    LOOP
        hints := outbox.take_hints(c, span, among_others, from_hint);
        from_hint := coalesce(hints.last_due_at, from_hint);
        has_more := hints.taken = span;
        IF hints.keys IS NOT NULL THEN
            started := outbox.start_flights(c, hints.keys, hints.due_ats, hints.from_ids,
                                            max_count - cardinality(picked), max_bytes - bytes, id_horizon);
            picked := picked || started.picked;
            bytes := bytes + started.bytes;
            from_hint := least(from_hint, started.left_at);
        END IF;
        EXIT WHEN NOT has_more OR cardinality(picked) * 2 > max_count OR bytes >= max_bytes
                  OR clock_timestamp() > c.now + interval '20 ms';
        span := least(span * 4, 8192);
    END LOOP;
END $$;


--
-- Name: preview(bytea); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.preview(bytes bytea) RETURNS text
    LANGUAGE plpgsql STABLE STRICT
    AS $$
DECLARE
    start constant bytea := substr(bytes, 1, 1025);
    cut integer := 1024;
BEGIN
    WHILE length(start) > 1024 AND cut > 1021 AND get_byte(start, cut) BETWEEN 128 AND 191 LOOP
        cut := cut - 1;
    END LOOP;
    RETURN outbox.as_text(substr(start, 1, cut));
END $$;


--
-- Name: prune(); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.prune() RETURNS boolean
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    SET lock_timeout TO '2s'
    AS $$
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


--
-- Name: prune_timers(integer); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.prune_timers(step integer) RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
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


--
-- Name: quote_name(text); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.quote_name(name text) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT
    AS $$
    SELECT string_agg(quote_ident(part), '.' ORDER BY place)
    FROM unnest(parse_ident(name)) WITH ORDINALITY AS parts (part, place)
$$;


--
-- Name: recover_flights(outbox.claimant); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.recover_flights(c outbox.claimant) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
    f outbox.flight;
    some_remain boolean := false;
BEGIN
    FOR f IN SELECT * FROM outbox.flight WHERE endpoint = c.endpoint LOOP
        IF NOT outbox.is_free(f.epoch, f.claim, c.epoch, c.claim, c.held_claims, c.leased_epochs)
           OR (outbox.lock_claimed(f.epoch, ARRAY[f.message_id], ARRAY[f.claim])).locked_out <> '{}' THEN
            some_remain := some_remain OR f.epoch <> c.epoch;
            CONTINUE;
        END IF;
        UPDATE outbox.message m SET at_front = true
        WHERE f.epoch <> c.epoch AND m.id = f.message_id AND m.epoch = f.epoch AND m.claim = f.claim;
        PERFORM outbox.end_flights(f.endpoint, f.epoch, ARRAY[f.message_id], ARRAY[f.claim], '{}', false);
    END LOOP;
    RETURN some_remain;
END $$;


--
-- Name: remaining(text[], text[]); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.remaining(endpoints text[], given_up text[], OUT is_busy boolean, OUT has_leftovers boolean) RETURNS record
    LANGUAGE plpgsql STABLE
    SET jit TO 'off'
    AS $$
BEGIN
    IF outbox.is_copied() THEN
        SELECT false, true INTO is_busy, has_leftovers;
        RETURN;
    END IF;
    -- With every lease taken for one's own and lost, the survey counts claimed messages too.
    is_busy := EXISTS (
        SELECT FROM outbox.survey(ARRAY(SELECT epoch FROM outbox.lease), 9223372036854775807) s
        WHERE s.due_in <= 0 AND s.endpoint = ANY (endpoints)
          AND (s.kind = 'finishing' OR (s.endpoint <> ALL (given_up) AND NOT outbox.is_paused(s.endpoint))));
    IF NOT is_busy THEN
        has_leftovers := EXISTS (
            SELECT FROM outbox.message m
            WHERE m.phase <> 'pending' OR m.attempts > 0 AND m.epoch IS NULL OR m.endpoint = ANY (given_up)
               OR m.endpoint NOT IN (SELECT unnest(remaining.endpoints) COLLATE "C"
                                     UNION SELECT unnest(r.endpoints) FROM outbox.relay r WHERE r.expires_at > now()));
    END IF;
END $$;


--
-- Name: remembered_key; Type: TABLE; Schema: outbox; Owner: -
--

CREATE TABLE outbox.remembered_key (
    endpoint text NOT NULL COLLATE pg_catalog."C",
    idempotency_key text NOT NULL COLLATE pg_catalog."C",
    message_id bigint NOT NULL,
    digest bytea NOT NULL
)
WITH (vacuum_truncate='false', autovacuum_vacuum_scale_factor='0.02');


--
-- Name: TABLE remembered_key; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON TABLE outbox.remembered_key IS 'Internal: idempotency keys that applications supplied.';


--
-- Name: remember_key(outbox.remembered_key); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.remember_key(wanted outbox.remembered_key) RETURNS outbox.remembered_key
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    AS $$
DECLARE
    known outbox.remembered_key;
BEGIN
    LOOP
        INSERT INTO outbox.remembered_key SELECT wanted.* ON CONFLICT DO NOTHING;
        IF FOUND THEN
            RETURN NULL;
        END IF;

        SELECT * INTO known FROM outbox.remembered_key k
        WHERE k.endpoint = wanted.endpoint AND k.idempotency_key = wanted.idempotency_key;
        CONTINUE WHEN NOT FOUND;

        IF (SELECT r.forget_at > clock_timestamp() FROM outbox.receipt r
            WHERE r.message_id = known.message_id) IS NOT FALSE THEN
            RETURN known;
        END IF;
        DELETE FROM outbox.remembered_key k WHERE k.message_id = known.message_id;
    END LOOP;
END $$;


--
-- Name: remove_delivered(tid[], bigint, bigint[], bytea[]); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.remove_delivered(places tid[], keep_history bigint, statuses bigint[], responses bytea[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: report_leases(bigint[], text[], bytea[], bigint[], bigint[], bigint[], bigint[], boolean[]); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.report_leases(epochs bigint[], conditions text[], errors bytea[], calls_left bigint[], idle_for bigint[], probe_gaps bigint[], untried_spent bigint[], finished boolean[]) RETURNS void
    LANGUAGE plpgsql
    SET lock_timeout TO '1s'
    AS $$
DECLARE
    report record;
BEGIN
    FOR report IN
        SELECT r.*, l.endpoint, l.calls_left IS NULL AS is_owner
        FROM unnest(epochs, conditions, errors, calls_left, idle_for, probe_gaps, untried_spent, finished)
             AS r (epoch, condition, error, calls_left, idle_for, probe_gap, untried_spent, finished)
        JOIN outbox.lease l USING (epoch)
        ORDER BY l.endpoint
        FOR UPDATE OF l
    LOOP
        IF report.is_owner THEN
            UPDATE outbox.endpoint e
            SET condition = report.condition,
                since = CASE WHEN e.condition = report.condition THEN e.since ELSE now() END,
                last_error = outbox.as_text(report.error),
                last_call_at = greatest(e.last_call_at, now() - outbox.span(report.idle_for)),
                probe_gap = report.probe_gap, untried_spent = report.untried_spent,
                vacated_at = CASE WHEN report.calls_left IS NOT NULL THEN now() END
            WHERE e.name = report.endpoint;
        END IF;
        IF report.finished THEN
            DELETE FROM outbox.lease l WHERE l.epoch = report.epoch;
        ELSIF report.calls_left IS NOT NULL THEN
            UPDATE outbox.lease l SET calls_left = least(l.calls_left, report.calls_left)
            WHERE l.epoch = report.epoch;
        END IF;
        IF report.calls_left IS NOT NULL THEN
            PERFORM outbox.alert_relays();
        END IF;
    END LOOP;
END $$;


--
-- Name: request_digest(text, text, text, jsonb, jsonb, bytea); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.request_digest(ordering_key text, method text, path text, headers jsonb, payload jsonb, body bytea) RETURNS bytea
    LANGUAGE sql STABLE
    AS $$
    SELECT sha256(convert_to(
        ARRAY[ordering_key, upper(method), path, headers::text, payload::text, encode(sha256(body), 'hex')]::text,
        'UTF8'))
$$;


--
-- Name: resume(text); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.resume(endpoint text DEFAULT NULL::text) RETURNS void
    LANGUAGE sql
    AS $$ SELECT outbox.set_paused(endpoint, false) $$;


--
-- Name: FUNCTION resume(endpoint text); Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON FUNCTION outbox.resume(endpoint text) IS 'Ends the pause of an endpoint, or with no argument of all, and any rest that the receiver asked for.';


--
-- Name: retry(bigint, boolean, boolean); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.retry(id bigint, force boolean DEFAULT false, new_key boolean DEFAULT false) RETURNS boolean
    LANGUAGE sql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    SELECT outbox.answer(id, (SELECT obstacle FROM outbox.retry_many(ARRAY[retry.id], force, new_key)))
$$;


--
-- Name: FUNCTION retry(id bigint, force boolean, new_key boolean); Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON FUNCTION outbox.retry(id bigint, force boolean, new_key boolean) IS 'Makes a dead or waiting message due now, with a fresh retry budget. force: even if that could repeat an effect. new_key: as a new request. False, with a notice, if it did not.';


--
-- Name: retry_many(bigint[], boolean, boolean, text[]); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.retry_many(ids bigint[], force boolean, new_key boolean, states text[] DEFAULT NULL::text[]) RETURNS TABLE(id bigint, obstacle text)
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    may_repeat constant boolean := (force OR new_key) IS TRUE;
    batch constant record := outbox.seize(ids, may_repeat, states);
BEGIN
    -- An abandoned claim is the only record that a call may have been made. Unless repeating is
    -- allowed it stays, for the next relay to judge by the endpoint's `delivery`.
    IF may_repeat THEN
        UPDATE outbox.message m
        SET epoch = NULL, claim = NULL, claimed_at = NULL, outcome_unknown = true,
            at_front = m.ordering_key IS NOT NULL
        WHERE m.id = ANY (batch.seized) AND m.phase = 'pending' AND m.epoch IS NOT NULL;
    END IF;
    IF new_key THEN
        UPDATE outbox.message m
        SET idempotency_key = gen_random_uuid(), outcome_unknown = false, repeatable_until = NULL
        WHERE m.id = ANY (batch.seized) AND m.phase <> 'finishing';
    END IF;

    -- Of a finishing message, only the follow-up becomes due. One whose outcome is unknown keeps its
    -- deadline, or later attempts would reach a receiver that has forgotten the key.
    UPDATE outbox.message m
    SET run_at = clock_timestamp(), failures = 0,
        phase = CASE WHEN m.phase = 'finishing' THEN m.phase ELSE 'pending' END,
        cause = CASE WHEN m.phase = 'finishing' THEN m.cause END,
        expires_at = CASE WHEN m.phase = 'finishing' OR m.expires_at > clock_timestamp() THEN m.expires_at END,
        reached_at = CASE WHEN m.phase = 'finishing' OR (m.outcome_unknown AND NOT may_repeat)
                          THEN m.reached_at END
    WHERE m.id = ANY (batch.seized);
    RETURN QUERY SELECT * FROM unnest(batch.refused, batch.obstacles);
END $$;


--
-- Name: ring(text); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.ring(endpoint text) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF outbox.must_ring() THEN
        PERFORM pg_notify('outbox_work', endpoint);
    END IF;
END $$;


--
-- Name: run_follow_ups(text, bigint, bigint[], bigint[], bigint, text, text); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.run_follow_ups(endpoint text, epoch bigint, ids bigint[], claims bigint[], keep_history bigint, on_success text, on_failure text) RETURNS SETOF bigint
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: run_function(text, bigint, bigint[], bigint[], bigint, text, boolean); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.run_function(endpoint text, epoch bigint, ids bigint[], claims bigint[], keep_history bigint, name text, has_follow_up boolean) RETURNS SETOF bigint
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: sample_enqueuers(text); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.sample_enqueuers(earlier text, OUT next_id bigint, OUT enqueuers text, OUT have_ended boolean) RETURNS record
    LANGUAGE plpgsql
    AS $$
BEGIN
    SELECT last_value INTO next_id FROM outbox.message_id_seq;
    -- A prepared transaction has lost its backend, and with it the name that it was sampled under.
    SELECT coalesce(string_agg(virtualtransaction, ' '), ''),
           bool_or(pid IS NULL OR virtualtransaction = ANY (string_to_array(earlier, ' '))) IS NOT TRUE
    INTO enqueuers, have_ended
    FROM pg_locks
    WHERE relation = 'outbox.message_id_seq'::regclass AND mode = 'RowExclusiveLock'
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database());
END $$;


--
-- Name: seize(bigint[], boolean, text[]); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.seize(ids bigint[], may_repeat boolean, states text[], OUT seized bigint[], OUT refused bigint[], OUT obstacles text[]) RETURNS record
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    locked constant bigint[] := ARRAY(
        SELECT m.id FROM outbox.message m
        WHERE m.id = ANY (ids) AND (m.epoch IS NULL OR m.epoch NOT IN (SELECT epoch FROM outbox.live_lease))
        FOR UPDATE SKIP LOCKED);
BEGIN
    -- Judged afresh, as a relay may have claimed one under a lease that the locking did not see.
    SELECT coalesce(array_agg(id) FILTER (WHERE obstacle IS NULL), '{}'),
           array_agg(id) FILTER (WHERE obstacle IS NOT NULL),
           array_agg(obstacle) FILTER (WHERE obstacle IS NOT NULL)
    INTO seized, refused, obstacles
    FROM (SELECT id, coalesce(obstacle, CASE WHEN id NOT IN (SELECT unnest(locked)) THEN 'locked' END)
          FROM outbox.obstacles(ids, may_repeat, states)) judged (id, obstacle);
END $$;


--
-- Name: set_paused(text, boolean); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.set_paused(name text, wanted boolean) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF name = '' THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'outbox: the endpoint''s name is empty', HINT = 'Give no argument to mean every endpoint.';
    END IF;
    INSERT INTO outbox.pause (endpoint, paused) VALUES (coalesce(name, ''), wanted) ON CONFLICT DO NOTHING;
    UPDATE outbox.pause p
    SET paused = wanted,
        since = CASE WHEN p.paused = wanted THEN p.since ELSE now() END,
        resumed_at = CASE WHEN wanted THEN p.resumed_at ELSE clock_timestamp() END
    WHERE name IS NULL OR p.endpoint = name;
    PERFORM outbox.alert_relays();
END $$;


--
-- Name: set_timer(text, text, jsonb, interval, timestamp with time zone, interval, text, text); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.set_timer(name text, endpoint text, payload jsonb DEFAULT NULL::jsonb, delay interval DEFAULT NULL::interval, run_at timestamp with time zone DEFAULT NULL::timestamp with time zone, every interval DEFAULT NULL::interval, cron text DEFAULT NULL::text, timezone text DEFAULT 'UTC'::text) RETURNS timestamp with time zone
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET enable_seqscan TO 'off'
    AS $$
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


--
-- Name: FUNCTION set_timer(name text, endpoint text, payload jsonb, delay interval, run_at timestamp with time zone, every interval, cron text, timezone text); Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON FUNCTION outbox.set_timer(name text, endpoint text, payload jsonb, delay interval, run_at timestamp with time zone, every interval, cron text, timezone text) IS 'Sets or replaces a named timer, with one of delay, run_at, every or cron. Returns when it next runs.';


--
-- Name: settle_delivered(text, bigint, boolean, bigint[], bigint[], bigint, bigint[], bytea[], tid[]); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.settle_delivered(endpoint text, epoch bigint, any_ordered boolean, ids bigint[], claims bigint[], keep_history bigint, statuses bigint[], responses bytea[], last_places tid[] DEFAULT NULL::tid[]) RETURNS SETOF bigint
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    SET lock_timeout TO '2s'
    AS $$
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


--
-- Name: settle_kept(text, bigint, boolean, bigint[], bigint[], text[], text[], text[], bigint[], bigint[], bytea[], bytea[], bytea[], bigint, bigint); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.settle_kept(endpoint text, epoch bigint, any_ordered boolean, ids bigint[], claims bigint[], phases text[], causes text[], effects text[], delays bigint[], statuses bigint[], errors bytea[], responses bytea[], header_sets bytea[], key_lifetime bigint, hold_for bigint) RETURNS SETOF bigint
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    SET lock_timeout TO '2s'
    AS $$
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


--
-- Name: settle_unfinished(bigint, bigint[], bigint[], bigint[], bytea[]); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.settle_unfinished(epoch bigint, ids bigint[], claims bigint[], delays bigint[], errors bytea[]) RETURNS SETOF bigint
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    SET lock_timeout TO '2s'
    AS $$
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


--
-- Name: span(bigint); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.span(microseconds bigint) RETURNS interval
    LANGUAGE sql IMMUTABLE
    AS $$ SELECT microseconds * interval '1 microsecond' $$;


--
-- Name: start_flights(outbox.claimant, text[], timestamp with time zone[], bigint[], bigint, bigint, bigint); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.start_flights(c outbox.claimant, keys text[], due_ats timestamp with time zone[], from_ids bigint[], max_count bigint, max_bytes bigint, id_horizon bigint, OUT picked tid[], OUT bytes bigint, OUT left_at timestamp with time zone) RETURNS record
    LANGUAGE plpgsql
    AS $$
BEGIN
    -- Heads are read without locking, as SKIP LOCKED would pass over one. The key is given as a range
    -- so that only its own index has the order.
    WITH head AS (
        SELECT k.ordering_key, k.due_at, m.*, m.run_at <= c.now AS is_due,
               CASE WHEN m.at_front THEN k.from_id ELSE least(m.id, id_horizon) END AS from_id
        FROM unnest(keys, due_ats, from_ids) AS k (ordering_key, due_at, from_id),
        LATERAL (
            (SELECT m.ctid AS tid, m.id, m.phase, m.run_at, m.size, m.at_front, m.epoch FROM outbox.message m
             WHERE m.at_front AND m.endpoint = c.endpoint
               AND m.ordering_key BETWEEN k.ordering_key AND k.ordering_key
             ORDER BY m.ordering_key, m.id LIMIT 1)
            UNION ALL
            (SELECT m.ctid, m.id, m.phase, m.run_at, m.size, m.at_front, m.epoch FROM outbox.message m
             WHERE NOT m.at_front AND m.endpoint = c.endpoint
               AND m.ordering_key BETWEEN k.ordering_key AND k.ordering_key AND m.id >= k.from_id
             ORDER BY m.ordering_key, m.id LIMIT 1)
            UNION ALL
            -- So that a sequence that someone has set back strands nothing.
            (SELECT m.ctid, m.id, m.phase, m.run_at, m.size, m.at_front, m.epoch FROM outbox.message m
             WHERE k.from_id > 0 AND NOT m.at_front AND m.endpoint = c.endpoint
               AND m.ordering_key BETWEEN k.ordering_key AND k.ordering_key
             ORDER BY m.ordering_key, m.id LIMIT 1)
            LIMIT 1
        ) m
        WHERE m.phase = 'pending'
    ), offered AS (
        SELECT *, is_due AND count(*) FILTER (WHERE is_due) OVER earlier <= max_count
                         AND sum(size) FILTER (WHERE is_due) OVER earlier - size < max_bytes AS fits
        FROM head WINDOW earlier AS (ROWS UNBOUNDED PRECEDING)
    ), tried AS MATERIALIZED (
        SELECT o.*, CASE WHEN o.fits THEN (
            SELECT m.ctid FROM outbox.message m
            WHERE m.ctid = o.tid AND m.ordering_key = o.ordering_key AND m.phase = 'pending'
              AND m.run_at <= c.now
              AND outbox.is_free(m.epoch, m.claim, c.epoch, c.claim, c.held_claims, c.leased_epochs)
            FOR UPDATE SKIP LOCKED) END AS locked
        FROM offered o
    ), flown AS (
        INSERT INTO outbox.flight (epoch, claim, message_id, from_id, due_at, endpoint, ordering_key)
        SELECT c.epoch, c.claim, id, from_id, due_at, c.endpoint, ordering_key
        FROM tried WHERE locked IS NOT NULL
    ), put_back AS (
        INSERT INTO outbox.hint (due_at, from_id, endpoint, ordering_key)
        -- No trigger announces a change to a message that still carries an abandoned claim.
        SELECT CASE WHEN NOT is_due AND epoch IS NOT NULL THEN least(run_at, c.now + interval '1 s')
                    WHEN NOT is_due THEN run_at WHEN NOT fits THEN due_at
                    ELSE c.now + interval '50 ms' END,
               from_id, c.endpoint, ordering_key
        FROM tried WHERE locked IS NULL
    )
    SELECT coalesce(array_agg(locked) FILTER (WHERE locked IS NOT NULL), '{}'),
           coalesce(sum(size) FILTER (WHERE locked IS NOT NULL), 0),
           min(due_at) FILTER (WHERE is_due AND NOT fits)
    INTO picked, bytes, left_at
    FROM tried;
END $$;


--
-- Name: stop_clock(bigint); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.stop_clock(timer_id bigint) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: survey(bigint[], bigint); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.survey(my_epochs bigint[], oldest_claim bigint) RETURNS TABLE(endpoint text, kind text, due_at timestamp with time zone, due_in bigint)
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    SET lock_timeout TO '2s'
    AS $$
#variable_conflict use_column
DECLARE
    started_at constant timestamptz := clock_timestamp();
BEGIN
    RETURN QUERY
    WITH RECURSIVE due (endpoint, phase, at) AS (
        SELECT '' COLLATE "C", 'pending'::outbox.phase, NULL::timestamptz
        UNION ALL
        SELECT next.* FROM due, LATERAL (
            SELECT m.endpoint, m.phase, m.run_at FROM outbox.message m
            WHERE (m.endpoint, m.phase) > (due.endpoint, due.phase)
              AND (m.phase = 'finishing' OR (m.phase = 'pending' AND m.ordering_key IS NULL))
              AND (m.epoch IS NULL OR m.epoch NOT IN (SELECT l.epoch FROM outbox.lease l)
                   OR (m.claim < oldest_claim AND m.epoch = ANY (my_epochs)))
            ORDER BY m.endpoint, m.phase, m.run_at LIMIT 1) next
    ), hinted (endpoint, at) AS (
        SELECT '' COLLATE "C", NULL::timestamptz
        UNION ALL
        SELECT next.* FROM hinted, LATERAL (
            SELECT h.endpoint, h.due_at FROM outbox.hint h WHERE h.endpoint > hinted.endpoint
            ORDER BY h.endpoint, h.due_at LIMIT 1) next
    ), timed (endpoint, at) AS (
        SELECT '' COLLATE "C", NULL::timestamptz
        UNION ALL
        SELECT next.* FROM timed, LATERAL (
            SELECT t.endpoint, t.next_run_at FROM outbox.timer_clock t
            WHERE t.endpoint > timed.endpoint AND t.next_run_at IS NOT NULL
            ORDER BY t.endpoint, t.next_run_at LIMIT 1) next
    ), abandoned (endpoint, at) AS (
        SELECT '' COLLATE "C", NULL::timestamptz
        UNION ALL
        SELECT next.endpoint, now() FROM abandoned, LATERAL (
            SELECT f.endpoint FROM outbox.flight f
            WHERE f.endpoint > abandoned.endpoint
              AND (f.epoch NOT IN (SELECT l.epoch FROM outbox.lease l)
                   OR (f.claim < oldest_claim AND f.epoch = ANY (my_epochs)))
            ORDER BY f.endpoint LIMIT 1) next
    )
    SELECT endpoint COLLATE "default", kind, at, outbox.microseconds(clock_timestamp(), at)
    FROM (SELECT endpoint, phase::text, at FROM due
          UNION ALL SELECT endpoint, 'hint', at FROM hinted
          UNION ALL SELECT endpoint, 'timer', at FROM timed
          UNION ALL SELECT endpoint, 'flight', at FROM abandoned) found (endpoint, kind, at)
    WHERE at IS NOT NULL;
    RETURN QUERY SELECT '', 'cost', started_at, outbox.microseconds(started_at, clock_timestamp());
END $$;


--
-- Name: take_hints(outbox.claimant, bigint, boolean, timestamp with time zone); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.take_hints(c outbox.claimant, span bigint, among_others boolean, from_hint timestamp with time zone, OUT keys text[], OUT due_ats timestamp with time zone[], OUT from_ids bigint[], OUT taken bigint, OUT last_due_at timestamp with time zone) RETURNS record
    LANGUAGE plpgsql
    AS $$
BEGIN
    WITH hint AS (
        DELETE FROM outbox.hint
        WHERE ctid = ANY (ARRAY(SELECT h.ctid FROM outbox.hint h
                                WHERE h.endpoint = c.endpoint AND h.due_at BETWEEN from_hint AND c.now
                                ORDER BY h.due_at LIMIT span))
        RETURNING *
    ), hinted AS (
        SELECT ordering_key, min(due_at) AS due_at, max(due_at) AS last, count(*) AS hints,
               least(max(from_id), (SELECT min(v.message_id) FROM outbox.moved v
                                    WHERE v.endpoint = c.endpoint)) AS from_id,
               ordering_key NOT IN (
                   SELECT f.ordering_key FROM outbox.flight f
                   WHERE f.endpoint = c.endpoint AND f.epoch = c.epoch
                     AND f.claim = ANY (c.held_claims || c.claim)
                   UNION ALL
                   SELECT f.ordering_key FROM outbox.flight f
                   WHERE among_others AND f.endpoint = c.endpoint AND f.epoch < c.epoch
               ) AS is_idle
        FROM hint GROUP BY ordering_key ORDER BY 2
    )
    SELECT array_agg(ordering_key) FILTER (WHERE is_idle), array_agg(due_at) FILTER (WHERE is_idle),
           array_agg(from_id) FILTER (WHERE is_idle), coalesce(sum(hints), 0), max(last)
    INTO keys, due_ats, from_ids, taken, last_due_at
    FROM hinted;
END $$;


--
-- Name: timer_problem(text, interval, timestamp with time zone, interval, text, text); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.timer_problem(name text, delay interval, run_at timestamp with time zone, every interval, cron text, timezone text) RETURNS text
    LANGUAGE plpgsql STABLE
    AS $$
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


--
-- Name: url_encode(text); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.url_encode(segment text) RETURNS text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    AS $$
    SELECT coalesce(string_agg(
        CASE WHEN byte BETWEEN 48 AND 57 OR byte BETWEEN 65 AND 90 OR byte BETWEEN 97 AND 122
                  OR byte IN (45, 46, 95, 126) -- - . _ ~
             THEN chr(byte)
             ELSE '%' || upper(lpad(to_hex(byte), 2, '0')) END,
        '' ORDER BY place), '')
    FROM convert_to(segment, 'UTF8') bytes,
         generate_series(0, octet_length(bytes) - 1) place,
         get_byte(bytes, place) byte
$$;


--
-- Name: FUNCTION url_encode(segment text); Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON FUNCTION outbox.url_encode(segment text) IS 'Escapes text for use as one path segment or query value.';


--
-- Name: utc_offset(timestamp with time zone, text); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.utc_offset(at timestamp with time zone, zone text) RETURNS interval
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT make_interval(secs => date_part('epoch', (at AT TIME ZONE zone) - (at AT TIME ZONE 'UTC')))
$$;


--
-- Name: withdraw_timer(bigint); Type: FUNCTION; Schema: outbox; Owner: -
--

CREATE FUNCTION outbox.withdraw_timer(timer_id bigint) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: charge(outbox.result); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.charge(r outbox.result) RETURNS void
    LANGUAGE plpgsql
    AS $$
    BEGIN
        IF r.payload = '"finishing"' AND NOT (SELECT is_open FROM ledger) THEN
            RAISE 'the ledger is closed';
        END IF;
        INSERT INTO charged VALUES (r.payload, r.response);
    END $$;


--
-- Name: endpoint; Type: TABLE; Schema: outbox; Owner: -
--

CREATE TABLE outbox.endpoint (
    name text NOT NULL COLLATE pg_catalog."C",
    condition text DEFAULT 'ok'::text NOT NULL,
    since timestamp with time zone DEFAULT now() NOT NULL,
    last_error text,
    held_until timestamp with time zone,
    held_at timestamp with time zone,
    last_call_at timestamp with time zone,
    probe_gap bigint,
    untried_spent bigint,
    vacated_at timestamp with time zone,
    heir uuid,
    unreachable_from uuid,
    CONSTRAINT endpoint_condition_check CHECK ((condition = ANY (ARRAY['ok'::text, 'throttled'::text, 'down'::text])))
)
WITH (vacuum_truncate='false');


--
-- Name: TABLE endpoint; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON TABLE outbox.endpoint IS 'Internal: what an endpoint''s next relay must know. See outbox.status.';


--
-- Name: lease; Type: TABLE; Schema: outbox; Owner: -
--

CREATE TABLE outbox.lease (
    epoch bigint NOT NULL,
    endpoint text NOT NULL COLLATE pg_catalog."C",
    relay_id uuid NOT NULL,
    acquired_at timestamp with time zone DEFAULT now() NOT NULL,
    message_table oid NOT NULL,
    calls_left bigint
)
WITH (vacuum_truncate='false');


--
-- Name: TABLE lease; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON TABLE outbox.lease IS 'Internal: which relay sends for which endpoint. See outbox.relays.';


--
-- Name: message; Type: TABLE; Schema: outbox; Owner: -
--

CREATE TABLE outbox.message (
    id bigint NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    run_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    scheduled_at timestamp with time zone NOT NULL,
    created_by xid8 NOT NULL,
    phase outbox.phase DEFAULT 'pending'::outbox.phase NOT NULL,
    size integer NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    failures integer DEFAULT 0 NOT NULL,
    outcome_unknown boolean DEFAULT false NOT NULL,
    key_is_remembered boolean DEFAULT false NOT NULL,
    at_front boolean DEFAULT false NOT NULL,
    epoch bigint,
    claim bigint,
    claimed_at timestamp with time zone,
    endpoint text NOT NULL COLLATE pg_catalog."C",
    ordering_key text COLLATE pg_catalog."C",
    idempotency_key text NOT NULL COLLATE pg_catalog."C",
    method text,
    path text DEFAULT ''::text NOT NULL,
    headers jsonb,
    payload jsonb,
    body bytea,
    context jsonb,
    expires_at timestamp with time zone,
    timer_id bigint,
    reached_at timestamp with time zone,
    repeatable_until timestamp with time zone,
    cause text,
    last_status integer,
    last_error text,
    last_response bytea,
    response_headers bytea,
    call_error text
)
WITH (fillfactor='46', vacuum_truncate='false', vacuum_index_cleanup='on', autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_threshold='5000', autovacuum_vacuum_cost_delay='0', toast.vacuum_truncate='false', toast.autovacuum_vacuum_scale_factor='0.02', toast.autovacuum_vacuum_threshold='5000', toast.autovacuum_vacuum_cost_delay='0');


--
-- Name: TABLE message; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON TABLE outbox.message IS 'The outbox. outbox.backlog explains its rows. INSERT and COPY enqueue; DELETE and TRUNCATE strand nothing, but cannot recall a request in flight.';


--
-- Name: COLUMN message.id; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.message.id IS 'What outbox.enqueue returned. Within an ordering key, the lowest goes first.';


--
-- Name: COLUMN message.created_at; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.message.created_at IS 'When the transaction that enqueued it began.';


--
-- Name: COLUMN message.run_at; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.message.run_at IS 'It is not attempted, or attempted again, before this.';


--
-- Name: COLUMN message.attempts; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.message.attempts IS 'Calls started, through all retries.';


--
-- Name: COLUMN message.outcome_unknown; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.message.outcome_unknown IS 'Some attempt may have taken effect, though none is known to have.';


--
-- Name: COLUMN message.endpoint; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.message.endpoint IS 'Where it goes: a name in the relay''s file.';


--
-- Name: COLUMN message.ordering_key; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.message.ordering_key IS 'Messages with the same endpoint and key go one at a time, in order.';


--
-- Name: COLUMN message.idempotency_key; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.message.idempotency_key IS 'Sent with every attempt, so that the receiver can tell a repeat.';


--
-- Name: COLUMN message.method; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.message.method IS 'Replaces the endpoint''s.';


--
-- Name: COLUMN message.path; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.message.path IS 'Appended to the endpoint''s URL.';


--
-- Name: COLUMN message.headers; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.message.headers IS 'Sent besides the endpoint''s own.';


--
-- Name: COLUMN message.payload; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.message.payload IS 'The request, as JSON.';


--
-- Name: COLUMN message.body; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.message.body IS 'The request as exact bytes, instead of payload.';


--
-- Name: COLUMN message.context; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.message.context IS 'Never sent; handed to on_success and on_failure.';


--
-- Name: COLUMN message.expires_at; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.message.expires_at IS 'After this it becomes dead instead of being sent.';


--
-- Name: COLUMN message.cause; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.message.cause IS 'Why it died: rejected, gave_up or expired.';


--
-- Name: COLUMN message.last_status; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.message.last_status IS 'The status of the latest response, if the latest attempt got one.';


--
-- Name: COLUMN message.last_error; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.message.last_error IS 'What went wrong last.';


--
-- Name: COLUMN message.last_response; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.message.last_response IS 'The start of the latest response.';


--
-- Name: pause; Type: TABLE; Schema: outbox; Owner: -
--

CREATE TABLE outbox.pause (
    endpoint text NOT NULL COLLATE pg_catalog."C",
    paused boolean NOT NULL,
    since timestamp with time zone DEFAULT now() NOT NULL,
    resumed_at timestamp with time zone
);


--
-- Name: TABLE pause; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON TABLE outbox.pause IS 'Internal: written by outbox.pause and outbox.resume.';


--
-- Name: relay; Type: TABLE; Schema: outbox; Owner: -
--

CREATE TABLE outbox.relay (
    id uuid NOT NULL,
    host text NOT NULL,
    pid bigint NOT NULL,
    version text NOT NULL,
    started_at timestamp with time zone DEFAULT now() NOT NULL,
    heartbeat_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    endpoints text[] NOT NULL COLLATE pg_catalog."C"
)
WITH (fillfactor='20', vacuum_truncate='false');


--
-- Name: TABLE relay; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON TABLE outbox.relay IS 'Internal: heartbeats. See outbox.relays.';


--
-- Name: relays; Type: VIEW; Schema: outbox; Owner: -
--

CREATE VIEW outbox.relays AS
 SELECT r.id,
    r.host,
    r.pid,
    r.version,
    r.started_at,
    r.heartbeat_at,
    r.endpoints,
    ARRAY( SELECT l.endpoint
           FROM outbox.lease l
          WHERE ((l.relay_id = r.id) AND (l.calls_left IS NULL) AND (l.message_table = ('outbox.message'::regclass)::oid))
          ORDER BY l.endpoint) AS owns
   FROM outbox.relay r
  WHERE (r.expires_at > now());


--
-- Name: VIEW relays; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON VIEW outbox.relays IS 'The relays that are running.';


--
-- Name: COLUMN relays.id; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.relays.id IS 'New each time a relay starts.';


--
-- Name: COLUMN relays.host; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.relays.host IS 'Where it runs.';


--
-- Name: COLUMN relays.pid; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.relays.pid IS 'Its process on that host.';


--
-- Name: COLUMN relays.version; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.relays.version IS 'Its version of outboxd.';


--
-- Name: COLUMN relays.started_at; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.relays.started_at IS 'Its first heartbeat.';


--
-- Name: COLUMN relays.heartbeat_at; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.relays.heartbeat_at IS 'Its latest heartbeat. After `lease` without one, it leaves this view.';


--
-- Name: COLUMN relays.endpoints; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.relays.endpoints IS 'The endpoints in its file; none once it is stopping.';


--
-- Name: COLUMN relays.owns; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.relays.owns IS 'The endpoints that it sends for just now.';


--
-- Name: condition; Type: VIEW; Schema: outbox; Owner: -
--

CREATE VIEW outbox.condition AS
 WITH routed AS (
         SELECT DISTINCT unnest(relays.endpoints) AS name
           FROM outbox.relays
        )
 SELECT known.name AS endpoint,
    c.condition,
    e.last_error,
        CASE c.condition
            WHEN 'paused'::text THEN COALESCE(own.since, everything.since)
            WHEN 'no_relay'::text THEN ( SELECT max(relay.heartbeat_at) AS max
               FROM outbox.relay)
            WHEN 'throttled'::text THEN e.held_at
            WHEN 'down'::text THEN e.since
            WHEN 'ok'::text THEN GREATEST(e.since, own.resumed_at, everything.resumed_at)
            ELSE NULL::timestamp with time zone
        END AS since,
        CASE c.condition
            WHEN 'copied'::text THEN 'this database is a copy, and sends nothing until `outboxd adopt`'::text
            WHEN 'paused'::text THEN 'its endpoint is paused; `outboxd resume` ends that'::text
            WHEN 'no_relay'::text THEN 'no relay is running'::text
            WHEN 'unrouted'::text THEN 'no running relay has its endpoint in its file'::text
            WHEN 'throttled'::text THEN ('its endpoint is throttled: the receiver asked for a rest until '::text || outbox.moment(e.held_until))
            WHEN 'down'::text THEN concat_ws(': '::text, 'its endpoint is down', e.last_error)
            ELSE NULL::text
        END AS reason
   FROM ((((( SELECT routed_1.name
           FROM routed routed_1
        UNION
         SELECT pause.endpoint
           FROM outbox.pause
        UNION
         SELECT endpoint.name
           FROM outbox.endpoint
        UNION
         SELECT ''::text) known
     LEFT JOIN routed USING (name))
     LEFT JOIN outbox.endpoint e USING (name))
     LEFT JOIN outbox.pause own ON ((own.endpoint = known.name)))
     LEFT JOIN outbox.pause everything ON ((everything.endpoint = ''::text))),
    LATERAL ( SELECT
                CASE
                    WHEN ( SELECT outbox.is_copied() AS is_copied) THEN 'copied'::text
                    WHEN COALESCE(own.paused, everything.paused) THEN 'paused'::text
                    WHEN (NOT (EXISTS ( SELECT
                       FROM routed routed_1))) THEN 'no_relay'::text
                    WHEN (routed.name IS NULL) THEN 'unrouted'::text
                    WHEN ((e.held_until > now()) AND outbox.hold_stands(e.name, e.held_at)) THEN 'throttled'::text
                    WHEN (e.condition = 'down'::text) THEN 'down'::text
                    ELSE 'ok'::text
                END AS "case"
         OFFSET 0) c(condition);


--
-- Name: VIEW condition; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON VIEW outbox.condition IS 'Internal: what keeps each endpoint from sending. See outbox.status.';


--
-- Name: flight; Type: TABLE; Schema: outbox; Owner: -
--

CREATE TABLE outbox.flight (
    epoch bigint NOT NULL,
    claim bigint NOT NULL,
    message_id bigint NOT NULL,
    from_id bigint NOT NULL,
    due_at timestamp with time zone NOT NULL,
    endpoint text NOT NULL COLLATE pg_catalog."C",
    ordering_key text NOT NULL COLLATE pg_catalog."C"
)
WITH (vacuum_truncate='false', vacuum_index_cleanup='on', autovacuum_vacuum_cost_delay='0', autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_threshold='5000');


--
-- Name: TABLE flight; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON TABLE outbox.flight IS 'Internal: ordering keys that are being sent.';


--
-- Name: live_lease; Type: VIEW; Schema: outbox; Owner: -
--

CREATE VIEW outbox.live_lease AS
 SELECT l.epoch,
    l.endpoint,
    r.host
   FROM (outbox.lease l
     JOIN outbox.relay r ON ((r.id = l.relay_id)))
  WHERE ((r.expires_at > now()) AND (l.message_table = ('outbox.message'::regclass)::oid));


--
-- Name: VIEW live_lease; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON VIEW outbox.live_lease IS 'Internal: the leases of running relays.';


--
-- Name: standing; Type: VIEW; Schema: outbox; Owner: -
--

CREATE VIEW outbox.standing AS
 SELECT m.id,
    m.created_at,
    m.run_at,
    m.scheduled_at,
    m.created_by,
    m.phase,
    m.size,
    m.attempts,
    m.failures,
    m.outcome_unknown,
    m.key_is_remembered,
    m.at_front,
    m.epoch,
    m.claim,
    m.claimed_at,
    m.endpoint,
    m.ordering_key,
    m.idempotency_key,
    m.method,
    m.path,
    m.headers,
    m.payload,
    m.body,
    m.context,
    m.expires_at,
    m.timer_id,
    m.reached_at,
    m.repeatable_until,
    m.cause,
    m.last_status,
    m.last_error,
    m.last_response,
    m.response_headers,
    m.call_error,
    own.state AS own_state,
    key.blocked_by,
        CASE
            WHEN ((key.blocked_by IS NOT NULL) AND (own.state = ANY (ARRAY['ready'::text, 'retrying'::text]))) THEN 'blocked'::text
            ELSE own.state
        END AS state
   FROM outbox.message m,
    LATERAL ( SELECT outbox.own_state(m.phase, ((m.epoch IS NOT NULL) AND (m.epoch = ANY (ARRAY( SELECT live_lease.epoch
                   FROM outbox.live_lease)))), (m.failures > 0), (m.run_at > now())) AS own_state) own(state),
    LATERAL ( SELECT
                CASE
                    WHEN ((m.ordering_key IS NOT NULL) AND (m.phase = 'pending'::outbox.phase)) THEN NULLIF(COALESCE(( SELECT h.id
                       FROM outbox.message h
                      WHERE (h.at_front AND (h.endpoint = m.endpoint) AND ((h.ordering_key >= m.ordering_key) AND (h.ordering_key <= m.ordering_key)))
                      ORDER BY h.ordering_key, h.id
                     LIMIT 1), ((( SELECT jsonb_object_agg(((f.endpoint || '
'::text) || f.ordering_key), f.message_id) AS jsonb_object_agg
                       FROM outbox.flight f
                      WHERE (f.epoch = ( SELECT h.epoch
                               FROM outbox.message h
                              WHERE (h.id = f.message_id)))) -> ((m.endpoint || '
'::text) || m.ordering_key)))::bigint, ( SELECT h.id
                       FROM outbox.message h
                      WHERE ((NOT h.at_front) AND (h.endpoint = m.endpoint) AND ((h.ordering_key >= m.ordering_key) AND (h.ordering_key <= m.ordering_key)))
                      ORDER BY h.ordering_key, h.id
                     LIMIT 1)), m.id)
                    ELSE NULL::bigint
                END AS "case"
         OFFSET 0) key(blocked_by);


--
-- Name: VIEW standing; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON VIEW outbox.standing IS 'Internal: messages with their states. See outbox.backlog.';


--
-- Name: backlog; Type: VIEW; Schema: outbox; Owner: -
--

CREATE VIEW outbox.backlog AS
 SELECT s.id,
    s.endpoint,
    s.state,
        CASE
            WHEN (s.state = 'dead'::text) THEN concat(
            CASE s.cause
                WHEN 'expired'::text THEN 'expired before it could be delivered'::text
                WHEN 'gave_up'::text THEN 'the relay gave up'::text
                ELSE 'rejected'::text
            END, (': '::text || NULLIF(s.last_error, s.cause)),
            CASE
                WHEN s.outcome_unknown THEN '; an attempt may have taken effect'::text
                ELSE NULL::text
            END)
            WHEN (s.state = 'finishing'::text) THEN concat(
            CASE
                WHEN (s.cause IS NULL) THEN 'delivered; on_success '::text
                ELSE 'failed; on_failure '::text
            END,
            CASE
                WHEN (s.failures = 0) THEN 'has yet to commit'::text
                ELSE concat('runs again at ', outbox.moment(s.run_at), ', after: ', s.last_error)
            END)
            WHEN (s.state = 'sending'::text) THEN concat('attempt ', s.attempts, ' is with the relay on ', ( SELECT l.host
               FROM outbox.live_lease l
              WHERE (l.epoch = s.epoch)), ' since ', outbox.moment(s.claimed_at))
            WHEN (s.state = 'scheduled'::text) THEN ('not due until '::text || outbox.moment(s.run_at))
            WHEN (s.state = 'blocked'::text) THEN ( SELECT concat('waits behind ', h.id, ', which is ', h.own_state,
                    CASE
                        WHEN (h.own_state = 'scheduled'::text) THEN (' for '::text || outbox.moment(h.run_at))
                        WHEN (h.own_state = 'ready'::text) THEN (', but '::text || hold.reason)
                        WHEN (h.own_state <> 'sending'::text) THEN (': '::text || h.last_error)
                        ELSE NULL::text
                    END) AS concat
               FROM outbox.standing h
              WHERE (h.id = s.blocked_by))
            ELSE concat_ws('; '::text,
            CASE
                WHEN (s.epoch IS NOT NULL) THEN 'its relay stopped without recording an outcome'::text
                WHEN (s.state = 'retrying'::text) THEN concat('attempt ', s.attempts, ' failed: ', s.last_error)
                ELSE NULL::text
            END,
            CASE
                WHEN (s.run_at > now()) THEN ('the next is at '::text || outbox.moment(s.run_at))
                ELSE NULL::text
            END, COALESCE(hold.reason,
            CASE
                WHEN (s.run_at <= now()) THEN 'due, and waiting for its turn'::text
                ELSE NULL::text
            END))
        END AS reason,
    s.blocked_by,
    s.ordering_key,
    s.idempotency_key,
    s.attempts,
    (s.outcome_unknown OR ((s.epoch IS NOT NULL) AND (s.own_state = ANY (ARRAY['ready'::text, 'retrying'::text, 'scheduled'::text])))) AS outcome_unknown,
    s.created_at,
    s.run_at,
    s.expires_at,
    s.cause,
    s.last_status,
    s.last_error,
    outbox.preview(s.last_response) AS last_response,
    s.method,
    s.path,
    s.headers,
    s.payload,
    s.body,
    s.context
   FROM outbox.standing s,
    LATERAL ( SELECT (COALESCE((( SELECT jsonb_object_agg(condition.endpoint, condition.reason) AS jsonb_object_agg
                   FROM outbox.condition) -> s.endpoint), ( SELECT to_jsonb(condition.reason) AS to_jsonb
                   FROM outbox.condition
                  WHERE (condition.endpoint = ''::text))) #>> '{}'::text[]) AS "?column?") hold(reason);


--
-- Name: VIEW backlog; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON VIEW outbox.backlog IS 'Each message, with its state and why it has not gone.';


--
-- Name: COLUMN backlog.id; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.backlog.id IS 'What outbox.enqueue returned. Within an ordering key, the lowest goes first.';


--
-- Name: COLUMN backlog.endpoint; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.backlog.endpoint IS 'Where it goes: a name in the relay''s file.';


--
-- Name: COLUMN backlog.state; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.backlog.state IS 'scheduled, ready, blocked, sending, retrying, finishing or dead.';


--
-- Name: COLUMN backlog.reason; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.backlog.reason IS 'Why it has not gone.';


--
-- Name: COLUMN backlog.blocked_by; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.backlog.blocked_by IS 'The message of its ordering key that must go first.';


--
-- Name: COLUMN backlog.ordering_key; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.backlog.ordering_key IS 'Messages with the same endpoint and key go one at a time, in order.';


--
-- Name: COLUMN backlog.idempotency_key; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.backlog.idempotency_key IS 'Sent with every attempt, so that the receiver can tell a repeat.';


--
-- Name: COLUMN backlog.attempts; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.backlog.attempts IS 'Calls started, through all retries.';


--
-- Name: COLUMN backlog.outcome_unknown; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.backlog.outcome_unknown IS 'Some attempt may have taken effect, though none is known to have.';


--
-- Name: COLUMN backlog.created_at; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.backlog.created_at IS 'When the transaction that enqueued it began.';


--
-- Name: COLUMN backlog.run_at; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.backlog.run_at IS 'It is not attempted, or attempted again, before this.';


--
-- Name: COLUMN backlog.expires_at; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.backlog.expires_at IS 'After this it becomes dead instead of being sent.';


--
-- Name: COLUMN backlog.cause; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.backlog.cause IS 'Why it died: rejected, gave_up or expired.';


--
-- Name: COLUMN backlog.last_status; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.backlog.last_status IS 'The status of the latest response, if the latest attempt got one.';


--
-- Name: COLUMN backlog.last_error; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.backlog.last_error IS 'What went wrong last.';


--
-- Name: COLUMN backlog.last_response; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.backlog.last_response IS 'The start of the latest response.';


--
-- Name: COLUMN backlog.method; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.backlog.method IS 'Replaces the endpoint''s.';


--
-- Name: COLUMN backlog.path; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.backlog.path IS 'Appended to the endpoint''s URL.';


--
-- Name: COLUMN backlog.headers; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.backlog.headers IS 'Sent besides the endpoint''s own.';


--
-- Name: COLUMN backlog.payload; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.backlog.payload IS 'The request, as JSON.';


--
-- Name: COLUMN backlog.body; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.backlog.body IS 'The request as exact bytes, instead of payload.';


--
-- Name: COLUMN backlog.context; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.backlog.context IS 'Never sent; handed to on_success and on_failure.';


--
-- Name: hint; Type: TABLE; Schema: outbox; Owner: -
--

CREATE TABLE outbox.hint (
    due_at timestamp with time zone NOT NULL,
    from_id bigint DEFAULT 0 NOT NULL,
    endpoint text NOT NULL COLLATE pg_catalog."C",
    ordering_key text NOT NULL COLLATE pg_catalog."C"
)
WITH (vacuum_truncate='false', vacuum_index_cleanup='on', autovacuum_vacuum_cost_delay='0', autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_threshold='5000');

ALTER TABLE ONLY outbox.hint REPLICA IDENTITY FULL;


--
-- Name: TABLE hint; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON TABLE outbox.hint IS 'Internal: ordering keys that a relay should look at.';


--
-- Name: history; Type: TABLE; Schema: outbox; Owner: -
--

CREATE TABLE outbox.history (
    id bigint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    delivered_at timestamp with time zone NOT NULL,
    keep_until timestamp with time zone NOT NULL,
    attempts integer NOT NULL,
    status integer,
    endpoint text NOT NULL COLLATE pg_catalog."C",
    ordering_key text COLLATE pg_catalog."C",
    idempotency_key text NOT NULL COLLATE pg_catalog."C",
    method text,
    path text NOT NULL,
    headers jsonb,
    payload jsonb,
    body bytea,
    context jsonb,
    response_body bytea
)
WITH (vacuum_truncate='false', autovacuum_vacuum_scale_factor='0.02', toast.vacuum_truncate='false');


--
-- Name: TABLE history; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON TABLE outbox.history IS 'Delivered messages and their responses, for endpoints with `history`.';


--
-- Name: COLUMN history.id; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.history.id IS 'What outbox.enqueue returned. Within an ordering key, the lowest goes first.';


--
-- Name: COLUMN history.created_at; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.history.created_at IS 'When the transaction that enqueued it began.';


--
-- Name: COLUMN history.delivered_at; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.history.delivered_at IS 'When its success was recorded.';


--
-- Name: COLUMN history.keep_until; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.history.keep_until IS 'When this row will be pruned.';


--
-- Name: COLUMN history.attempts; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.history.attempts IS 'Calls started, through all retries.';


--
-- Name: COLUMN history.status; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.history.status IS 'The status of the response.';


--
-- Name: COLUMN history.endpoint; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.history.endpoint IS 'Where it goes: a name in the relay''s file.';


--
-- Name: COLUMN history.ordering_key; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.history.ordering_key IS 'Messages with the same endpoint and key go one at a time, in order.';


--
-- Name: COLUMN history.idempotency_key; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.history.idempotency_key IS 'Sent with every attempt, so that the receiver can tell a repeat.';


--
-- Name: COLUMN history.method; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.history.method IS 'Replaces the endpoint''s.';


--
-- Name: COLUMN history.path; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.history.path IS 'Appended to the endpoint''s URL.';


--
-- Name: COLUMN history.headers; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.history.headers IS 'Sent besides the endpoint''s own.';


--
-- Name: COLUMN history.payload; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.history.payload IS 'The request, as JSON.';


--
-- Name: COLUMN history.body; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.history.body IS 'The request as exact bytes, instead of payload.';


--
-- Name: COLUMN history.context; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.history.context IS 'Never sent; handed to on_success and on_failure.';


--
-- Name: COLUMN history.response_body; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.history.response_body IS 'The response.';


--
-- Name: home; Type: TABLE; Schema: outbox; Owner: -
--

CREATE TABLE outbox.home (
    identity text NOT NULL
);


--
-- Name: TABLE home; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON TABLE outbox.home IS 'Internal: the database that relays last served. See outbox.adopt.';


--
-- Name: lease_epoch_seq; Type: SEQUENCE; Schema: outbox; Owner: -
--

ALTER TABLE outbox.lease ALTER COLUMN epoch ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME outbox.lease_epoch_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: message_id_seq; Type: SEQUENCE; Schema: outbox; Owner: -
--

ALTER TABLE outbox.message ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME outbox.message_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: migration; Type: TABLE; Schema: outbox; Owner: -
--

CREATE TABLE outbox.migration (
    version integer NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: TABLE migration; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON TABLE outbox.migration IS 'The schema versions that have been applied.';


--
-- Name: moved; Type: TABLE; Schema: outbox; Owner: -
--

CREATE TABLE outbox.moved (
    endpoint text NOT NULL COLLATE pg_catalog."C",
    message_id bigint NOT NULL
)
WITH (vacuum_truncate='false');


--
-- Name: receipt; Type: TABLE; Schema: outbox; Owner: -
--

CREATE TABLE outbox.receipt (
    message_id bigint NOT NULL,
    forget_at timestamp with time zone DEFAULT (now() + '24:00:00'::interval) NOT NULL
)
WITH (vacuum_truncate='false', autovacuum_vacuum_scale_factor='0.02');


--
-- Name: TABLE receipt; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON TABLE outbox.receipt IS 'Internal: when to forget the keys of delivered messages.';


--
-- Name: timer_clock; Type: TABLE; Schema: outbox; Owner: -
--

CREATE TABLE outbox.timer_clock (
    timer_id bigint NOT NULL,
    next_run_at timestamp with time zone,
    forget_at timestamp with time zone,
    message_id bigint,
    endpoint text NOT NULL COLLATE pg_catalog."C"
)
WITH (vacuum_truncate='false', vacuum_index_cleanup='on', autovacuum_vacuum_cost_delay='0', autovacuum_vacuum_scale_factor='0.02');


--
-- Name: status; Type: VIEW; Schema: outbox; Owner: -
--

CREATE VIEW outbox.status AS
 WITH RECURSIVE timed(endpoint) AS (
         SELECT min(timer_clock.endpoint) AS min
           FROM outbox.timer_clock
          WHERE (timer_clock.next_run_at IS NOT NULL)
        UNION ALL
         SELECT ( SELECT min(t.endpoint) AS min
                   FROM outbox.timer_clock t
                  WHERE ((t.endpoint > timed.endpoint) AND (t.next_run_at IS NOT NULL))) AS min
           FROM timed
          WHERE (timed.endpoint IS NOT NULL)
        ), condition AS MATERIALIZED (
         SELECT condition.endpoint,
            condition.condition,
            condition.last_error,
            condition.since,
            condition.reason
           FROM outbox.condition
        ), counted AS (
         SELECT (known.endpoint COLLATE "C") AS endpoint,
            (COALESCE(sum(known.messages) FILTER (WHERE (known.state = 'scheduled'::text)), (0)::numeric))::bigint AS scheduled,
            (COALESCE(sum(known.messages) FILTER (WHERE (known.state = 'ready'::text)), (0)::numeric))::bigint AS ready,
            (COALESCE(sum(known.messages) FILTER (WHERE (known.state = 'blocked'::text)), (0)::numeric))::bigint AS blocked,
            (COALESCE(sum(known.messages) FILTER (WHERE (known.state = 'sending'::text)), (0)::numeric))::bigint AS sending,
            (COALESCE(sum(known.messages) FILTER (WHERE (known.state = 'retrying'::text)), (0)::numeric))::bigint AS retrying,
            (COALESCE(sum(known.messages) FILTER (WHERE (known.state = 'finishing'::text)), (0)::numeric))::bigint AS finishing,
            (COALESCE(sum(known.messages) FILTER (WHERE (known.state = 'dead'::text)), (0)::numeric))::bigint AS dead,
            min(known.waiting_since) FILTER (WHERE (known.state <> ALL (ARRAY['scheduled'::text, 'dead'::text]))) AS waiting_since
           FROM ( SELECT count_states.endpoint,
                    count_states.state,
                    count_states.messages,
                    count_states.waiting_since
                   FROM outbox.count_states() count_states(endpoint, state, messages, waiting_since)
                UNION ALL
                 SELECT (timed.endpoint COLLATE "default") AS endpoint,
                    NULL::text,
                    NULL::bigint,
                    NULL::timestamp with time zone
                   FROM timed
                UNION ALL
                 SELECT (condition.endpoint COLLATE "default") AS endpoint,
                    NULL::text,
                    NULL::bigint,
                    NULL::timestamp with time zone
                   FROM condition
                  WHERE (condition.condition <> 'unrouted'::text)) known
          WHERE (known.endpoint <> ''::text)
          GROUP BY (known.endpoint COLLATE "C")
        )
 SELECT n.endpoint,
    COALESCE(own.condition, other.condition) AS condition,
        CASE
            WHEN (own.endpoint IS NULL) THEN other.since
            ELSE own.since
        END AS since,
    n.scheduled,
    n.ready,
    n.blocked,
    n.sending,
    n.retrying,
    n.finishing,
    n.dead,
        CASE
            WHEN isfinite(n.waiting_since) THEN GREATEST((now() - n.waiting_since), '00:00:00'::interval)
            ELSE NULL::interval
        END AS oldest_age,
    COALESCE(own.last_error, ( SELECT m.last_error
           FROM outbox.message m
          WHERE ((((n.retrying + n.finishing) + n.dead) > 0) AND (m.endpoint = n.endpoint) AND ((m.phase = 'dead'::outbox.phase) OR (m.failures > 0)))
          ORDER BY m.phase DESC, m.id DESC
         LIMIT 1)) AS last_error
   FROM ((counted n
     LEFT JOIN condition own USING (endpoint))
     LEFT JOIN condition other ON ((other.endpoint = ''::text)))
  ORDER BY n.endpoint;


--
-- Name: VIEW status; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON VIEW outbox.status IS 'A row for each endpoint: its condition, and its messages by state.';


--
-- Name: COLUMN status.endpoint; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.status.endpoint IS 'One that is in a relay''s file, is paused, or has messages or timers.';


--
-- Name: COLUMN status.condition; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.status.condition IS 'The first that applies of copied (see outbox.adopt), paused, no_relay, unrouted (in no relay''s file), throttled (by the receiver), down and ok.';


--
-- Name: COLUMN status.since; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.status.since IS 'When the condition began, if that is known.';


--
-- Name: COLUMN status.scheduled; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.status.scheduled IS 'Messages that are not due yet.';


--
-- Name: COLUMN status.ready; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.status.ready IS 'Messages that are due, and wait only for a relay.';


--
-- Name: COLUMN status.blocked; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.status.blocked IS 'Messages that wait behind another of their ordering key.';


--
-- Name: COLUMN status.sending; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.status.sending IS 'Messages that a relay is sending, or is about to.';


--
-- Name: COLUMN status.retrying; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.status.retrying IS 'Messages that have failed and will be attempted again.';


--
-- Name: COLUMN status.finishing; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.status.finishing IS 'Messages whose on_success or on_failure has yet to commit.';


--
-- Name: COLUMN status.dead; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.status.dead IS 'Messages that wait for outbox.retry or outbox.discard.';


--
-- Name: COLUMN status.oldest_age; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.status.oldest_age IS 'The longest time since a message was first due, leaving out scheduled and dead ones.';


--
-- Name: COLUMN status.last_error; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.status.last_error IS 'The endpoint''s latest error, or else that of a failed message.';


--
-- Name: timer_id_seq; Type: SEQUENCE; Schema: outbox; Owner: -
--

ALTER TABLE outbox.timer ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME outbox.timer_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: timers; Type: VIEW; Schema: outbox; Owner: -
--

CREATE VIEW outbox.timers AS
 SELECT t.name,
    t.endpoint,
    c.next_run_at,
    t.every,
    t.cron,
    t.timezone,
    t.set_at,
    t.payload
   FROM (outbox.timer t
     JOIN outbox.timer_clock c ON ((c.timer_id = t.id)))
  WHERE (c.next_run_at IS NOT NULL);


--
-- Name: VIEW timers; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON VIEW outbox.timers IS 'The timers that are set. Change them with outbox.set_timer and outbox.cancel_timer.';


--
-- Name: COLUMN timers.next_run_at; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.timers.next_run_at IS 'When it next becomes a message. In the past if no relay serves its endpoint.';


--
-- Name: COLUMN timers.every; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.timers.every IS 'The period, counted from set_at. With cron, NULL for a one-shot timer.';


--
-- Name: COLUMN timers.timezone; Type: COMMENT; Schema: outbox; Owner: -
--

COMMENT ON COLUMN outbox.timers.timezone IS 'The zone whose wall clock cron follows.';


--
-- Name: charged; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.charged (
    payload jsonb,
    response jsonb
);


--
-- Name: ledger; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger (
    is_open boolean
);


--
-- Data for Name: endpoint; Type: TABLE DATA; Schema: outbox; Owner: -
--

COPY outbox.endpoint (name, condition, since, last_error, held_until, held_at, last_call_at, probe_gap, untried_spent, vacated_at, heir, unreachable_from) FROM stdin;
billing	ok	2027-01-05 21:49:46.783609+00	\N	\N	\N	\N	0	0	\N	\N	\N
sms	ok	2027-01-05 21:49:46.783609+00	\N	\N	\N	\N	0	0	\N	\N	\N
uploads	ok	2027-01-05 21:49:46.783609+00	\N	\N	\N	\N	0	0	\N	\N	\N
\.


--
-- Data for Name: flight; Type: TABLE DATA; Schema: outbox; Owner: -
--

COPY outbox.flight (epoch, claim, message_id, from_id, due_at, endpoint, ordering_key) FROM stdin;
2	1	4	0	2027-01-05 21:49:46.74073+00	billing	b
\.


--
-- Data for Name: hint; Type: TABLE DATA; Schema: outbox; Owner: -
--

COPY outbox.hint (due_at, from_id, endpoint, ordering_key) FROM stdin;
\.


--
-- Data for Name: history; Type: TABLE DATA; Schema: outbox; Owner: -
--

COPY outbox.history (id, created_at, delivered_at, keep_until, attempts, status, endpoint, ordering_key, idempotency_key, method, path, headers, payload, body, context, response_body) FROM stdin;
1	2027-01-05 21:49:46.730343+00	2027-01-05 21:49:46.867493+00	2999-01-01 00:00:00+00	1	200	billing	\N	delivered-key	\N		\N	"delivered"	\N	\N	\\x
\.


--
-- Data for Name: home; Type: TABLE DATA; Schema: outbox; Owner: -
--

COPY outbox.home (identity) FROM stdin;
7727444109867726015/16384/16404
\.


--
-- Data for Name: lease; Type: TABLE DATA; Schema: outbox; Owner: -
--

COPY outbox.lease (epoch, endpoint, relay_id, acquired_at, message_table, calls_left) FROM stdin;
1	sms	d924f571-d070-c23a-f0af-e635d8c88da4	2027-01-05 21:49:46.783609+00	16404	\N
2	billing	d924f571-d070-c23a-f0af-e635d8c88da4	2027-01-05 21:49:46.783609+00	16404	\N
3	uploads	d924f571-d070-c23a-f0af-e635d8c88da4	2027-01-05 21:49:46.783609+00	16404	\N
\.


--
-- Data for Name: message; Type: TABLE DATA; Schema: outbox; Owner: -
--

COPY outbox.message (id, created_at, run_at, scheduled_at, created_by, phase, size, attempts, failures, outcome_unknown, key_is_remembered, at_front, epoch, claim, claimed_at, endpoint, ordering_key, idempotency_key, method, path, headers, payload, body, context, expires_at, timer_id, reached_at, repeatable_until, cause, last_status, last_error, last_response, response_headers, call_error) FROM stdin;
3	2027-01-05 21:49:46.739328+00	2027-01-05 21:49:46.739642+00	2027-01-05 21:49:46.739642+00	731	pending	12	0	0	f	f	f	\N	\N	\N	billing	a	1bdc8f35-1bca-430e-b57d-dc2df6d5229a	\N		\N	"after dead"	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
5	2027-01-05 21:49:46.741186+00	2027-01-05 21:49:46.74134+00	2027-01-05 21:49:46.74134+00	733	pending	15	0	0	f	f	f	\N	\N	\N	billing	b	9f6c0a56-57b0-4213-a596-68d1fe596115	\N		\N	"after sending"	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
6	2027-01-05 21:49:46.741833+00	2027-01-05 21:49:46.741997+00	2027-01-05 21:49:46.741997+00	734	pending	20	0	0	f	f	f	\N	\N	\N	billing	b	cc67a3ab-d920-4073-b247-01c812a26af2	\N		\N	"last after sending"	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
9	2027-01-05 21:49:46.74349+00	2999-01-01 00:00:00+00	2999-01-01 00:00:00+00	737	pending	11	0	0	f	f	f	\N	\N	\N	billing	\N	d573fa97-5e20-400f-a7eb-eb44ee101080	\N		\N	"scheduled"	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
11	2027-01-05 21:49:46.744604+00	2027-01-05 21:49:46.746169+00	2027-01-05 21:49:46.746169+00	739	pending	33	0	0	f	f	f	\N	\N	\N	uploads	\N	badfcff0-ad17-4313-974b-f8ca92956a0b	PUT	/a%20b?c=d	{"X-Part": "1"}	\N	\\x2272c3a961647922	{"row": 1}	2999-01-01 00:00:00+00	\N	\N	\N	\N	\N	\N	\N	\N	\N
10	2027-01-05 21:49:46.743928+00	2027-01-05 21:49:46.744041+00	2027-01-05 21:49:46.744041+00	738	pending	10	1	0	f	f	f	1	2	2027-01-05 21:49:46.826551+00	sms	\N	a145d4dd-c876-48c6-a7c5-ca04bbc838eb	\N		\N	"in doubt"	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
4	2027-01-05 21:49:46.740427+00	2027-01-05 21:49:46.74065+00	2027-01-05 21:49:46.74065+00	732	pending	9	1	0	f	f	f	2	1	2027-01-05 21:49:46.821987+00	billing	b	3c93b272-e2d7-45df-a65a-3a1c56603db9	\N		\N	"sending"	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
2	2027-01-05 21:49:46.737083+00	2027-01-05 21:49:46.737669+00	2027-01-05 21:49:46.737669+00	730	dead	6	1	0	f	t	t	\N	\N	\N	billing	a	dead-key	\N		\N	"dead"	\N	\N	\N	\N	2027-01-05 21:49:46.821987+00	\N	rejected	422	HTTP 422	\\x	\N	\N
7	2027-01-05 21:49:46.742507+00	2027-01-05 22:34:03.120122+00	2027-01-05 21:49:46.742623+00	735	pending	10	1	1	t	f	f	\N	\N	\N	billing	\N	35d53e6e-891c-4fb8-910c-3ffe80f1852e	\N		\N	"retrying"	\N	\N	\N	\N	2027-01-05 21:49:46.821987+00	\N	\N	500	HTTP 500	\\x	\N	\N
8	2027-01-05 21:49:46.743002+00	2027-01-05 22:41:49.582158+00	2027-01-05 21:49:46.743118+00	736	finishing	11	1	1	f	f	f	\N	\N	\N	billing	\N	b2350072-b9b2-41ea-863b-4ccc7059e7c2	\N		\N	"finishing"	\N	\N	\N	\N	2027-01-05 21:49:46.821987+00	\N	\N	200	the follow-up failed: the ledger is closed	\\x7b226964223a20377d	\\x7b22636f6e74656e742d6c656e677468223a2239227d	\N
\.


--
-- Data for Name: migration; Type: TABLE DATA; Schema: outbox; Owner: -
--

COPY outbox.migration (version, applied_at) FROM stdin;
1	2027-01-05 21:49:46.638675+00
\.


--
-- Data for Name: moved; Type: TABLE DATA; Schema: outbox; Owner: -
--

COPY outbox.moved (endpoint, message_id) FROM stdin;
\.


--
-- Data for Name: pause; Type: TABLE DATA; Schema: outbox; Owner: -
--

COPY outbox.pause (endpoint, paused, since, resumed_at) FROM stdin;
uploads	t	2027-01-05 21:49:46.726999+00	\N
\.


--
-- Data for Name: receipt; Type: TABLE DATA; Schema: outbox; Owner: -
--

COPY outbox.receipt (message_id, forget_at) FROM stdin;
1	2999-01-01 00:00:00+00
\.


--
-- Data for Name: relay; Type: TABLE DATA; Schema: outbox; Owner: -
--

COPY outbox.relay (id, host, pid, version, started_at, heartbeat_at, expires_at, endpoints) FROM stdin;
d924f571-d070-c23a-f0af-e635d8c88da4	relay1	5331	0.1.0	2027-01-05 21:49:46.783609+00	2027-01-05 21:49:46.824821+00	2027-01-05 21:49:56.824821+00	{billing,sms,uploads}
\.


--
-- Data for Name: remembered_key; Type: TABLE DATA; Schema: outbox; Owner: -
--

COPY outbox.remembered_key (endpoint, idempotency_key, message_id, digest) FROM stdin;
billing	delivered-key	1	\\x93f941097bcf7c2fa4ab25ede801ff91f6c5b1010beb0828d2fbda45cd8edebf
billing	dead-key	2	\\xba1e557e41bf56c710105a81c052ad9528069c3731f2251a7cbadeeea09f29bc
\.


--
-- Data for Name: timer; Type: TABLE DATA; Schema: outbox; Owner: -
--

COPY outbox.timer (id, replaced_id, set_at, size, name, endpoint, payload, every, cron, parsed_cron, timezone) FROM stdin;
1	\N	2027-01-05 21:49:46.74807+00	10	due	timers	"one-shot"	\N	\N	\N	\N
2	\N	2027-01-05 21:49:46.749602+00	7	later	timers	"never"	\N	\N	\N	\N
3	\N	2027-01-05 21:49:46.749826+00	7	every	timers	"every"	100 years	\N	\N	\N
4	\N	2027-01-05 21:49:46.752276+00	6	cron	timers	"cron"	\N	0 0 29 2 */7	({0},{0},{29},{2},{0},f,f)	Europe/Berlin
\.


--
-- Data for Name: timer_clock; Type: TABLE DATA; Schema: outbox; Owner: -
--

COPY outbox.timer_clock (timer_id, next_run_at, forget_at, message_id, endpoint) FROM stdin;
1	2027-01-05 21:49:46.74807+00	\N	\N	timers
2	2999-01-01 00:00:00+00	\N	\N	timers
3	2027-01-05 21:49:46.912075+00	\N	\N	timers
4	2027-01-05 21:49:46.912075+00	\N	\N	timers
\.


--
-- Data for Name: charged; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.charged (payload, response) FROM stdin;
"delivered"	\N
\.


--
-- Data for Name: ledger; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.ledger (is_open) FROM stdin;
f
\.


--
-- Name: lease_epoch_seq; Type: SEQUENCE SET; Schema: outbox; Owner: -
--

SELECT pg_catalog.setval('outbox.lease_epoch_seq', 3, true);


--
-- Name: message_id_seq; Type: SEQUENCE SET; Schema: outbox; Owner: -
--

SELECT pg_catalog.setval('outbox.message_id_seq', 11, true);


--
-- Name: timer_id_seq; Type: SEQUENCE SET; Schema: outbox; Owner: -
--

SELECT pg_catalog.setval('outbox.timer_id_seq', 4, true);


--
-- Name: endpoint endpoint_pkey; Type: CONSTRAINT; Schema: outbox; Owner: -
--

ALTER TABLE ONLY outbox.endpoint
    ADD CONSTRAINT endpoint_pkey PRIMARY KEY (name);


--
-- Name: flight flight_pkey; Type: CONSTRAINT; Schema: outbox; Owner: -
--

ALTER TABLE ONLY outbox.flight
    ADD CONSTRAINT flight_pkey PRIMARY KEY (endpoint, epoch, claim, message_id);


--
-- Name: history history_pkey; Type: CONSTRAINT; Schema: outbox; Owner: -
--

ALTER TABLE ONLY outbox.history
    ADD CONSTRAINT history_pkey PRIMARY KEY (id, delivered_at);


--
-- Name: home home_pkey; Type: CONSTRAINT; Schema: outbox; Owner: -
--

ALTER TABLE ONLY outbox.home
    ADD CONSTRAINT home_pkey PRIMARY KEY (identity);


--
-- Name: lease lease_pkey; Type: CONSTRAINT; Schema: outbox; Owner: -
--

ALTER TABLE ONLY outbox.lease
    ADD CONSTRAINT lease_pkey PRIMARY KEY (epoch);


--
-- Name: message message_pkey; Type: CONSTRAINT; Schema: outbox; Owner: -
--

ALTER TABLE ONLY outbox.message
    ADD CONSTRAINT message_pkey PRIMARY KEY (id);


--
-- Name: migration migration_pkey; Type: CONSTRAINT; Schema: outbox; Owner: -
--

ALTER TABLE ONLY outbox.migration
    ADD CONSTRAINT migration_pkey PRIMARY KEY (version);


--
-- Name: moved moved_pkey; Type: CONSTRAINT; Schema: outbox; Owner: -
--

ALTER TABLE ONLY outbox.moved
    ADD CONSTRAINT moved_pkey PRIMARY KEY (endpoint, message_id);


--
-- Name: pause pause_pkey; Type: CONSTRAINT; Schema: outbox; Owner: -
--

ALTER TABLE ONLY outbox.pause
    ADD CONSTRAINT pause_pkey PRIMARY KEY (endpoint);


--
-- Name: receipt receipt_pkey; Type: CONSTRAINT; Schema: outbox; Owner: -
--

ALTER TABLE ONLY outbox.receipt
    ADD CONSTRAINT receipt_pkey PRIMARY KEY (message_id);


--
-- Name: relay relay_pkey; Type: CONSTRAINT; Schema: outbox; Owner: -
--

ALTER TABLE ONLY outbox.relay
    ADD CONSTRAINT relay_pkey PRIMARY KEY (id);


--
-- Name: remembered_key remembered_key_pkey; Type: CONSTRAINT; Schema: outbox; Owner: -
--

ALTER TABLE ONLY outbox.remembered_key
    ADD CONSTRAINT remembered_key_pkey PRIMARY KEY (endpoint, idempotency_key);


--
-- Name: timer_clock timer_clock_pkey; Type: CONSTRAINT; Schema: outbox; Owner: -
--

ALTER TABLE ONLY outbox.timer_clock
    ADD CONSTRAINT timer_clock_pkey PRIMARY KEY (timer_id);


--
-- Name: timer timer_id_key; Type: CONSTRAINT; Schema: outbox; Owner: -
--

ALTER TABLE ONLY outbox.timer
    ADD CONSTRAINT timer_id_key UNIQUE (id);


--
-- Name: timer timer_pkey; Type: CONSTRAINT; Schema: outbox; Owner: -
--

ALTER TABLE ONLY outbox.timer
    ADD CONSTRAINT timer_pkey PRIMARY KEY (name);


--
-- Name: hint_due; Type: INDEX; Schema: outbox; Owner: -
--

CREATE INDEX hint_due ON outbox.hint USING btree (endpoint, due_at) WITH (deduplicate_items=off);


--
-- Name: history_age; Type: INDEX; Schema: outbox; Owner: -
--

CREATE INDEX history_age ON outbox.history USING btree (keep_until);


--
-- Name: lease_endpoint; Type: INDEX; Schema: outbox; Owner: -
--

CREATE INDEX lease_endpoint ON outbox.lease USING btree (endpoint);


--
-- Name: lease_owner; Type: INDEX; Schema: outbox; Owner: -
--

CREATE UNIQUE INDEX lease_owner ON outbox.lease USING btree (endpoint) WHERE (calls_left IS NULL);


--
-- Name: message_due; Type: INDEX; Schema: outbox; Owner: -
--

CREATE INDEX message_due ON outbox.message USING btree (endpoint, phase, run_at, id) WHERE ((phase = 'finishing'::outbox.phase) OR ((phase = 'pending'::outbox.phase) AND (ordering_key IS NULL)));


--
-- Name: message_failed; Type: INDEX; Schema: outbox; Owner: -
--

CREATE INDEX message_failed ON outbox.message USING btree (endpoint, phase, id) WHERE ((phase = 'dead'::outbox.phase) OR (failures > 0));


--
-- Name: message_front; Type: INDEX; Schema: outbox; Owner: -
--

CREATE INDEX message_front ON outbox.message USING btree (endpoint, ordering_key, id) WHERE at_front;


--
-- Name: message_key; Type: INDEX; Schema: outbox; Owner: -
--

CREATE INDEX message_key ON outbox.message USING btree (endpoint, ordering_key, id) WHERE ((ordering_key IS NOT NULL) AND (NOT at_front));


--
-- Name: receipt_age; Type: INDEX; Schema: outbox; Owner: -
--

CREATE INDEX receipt_age ON outbox.receipt USING btree (forget_at);


--
-- Name: remembered_key_message; Type: INDEX; Schema: outbox; Owner: -
--

CREATE INDEX remembered_key_message ON outbox.remembered_key USING btree (message_id);


--
-- Name: timer_clock_due; Type: INDEX; Schema: outbox; Owner: -
--

CREATE INDEX timer_clock_due ON outbox.timer_clock USING btree (endpoint, next_run_at) WHERE (next_run_at IS NOT NULL);


--
-- Name: timer_clock_spent; Type: INDEX; Schema: outbox; Owner: -
--

CREATE INDEX timer_clock_spent ON outbox.timer_clock USING btree (forget_at) WHERE (forget_at IS NOT NULL);


--
-- Name: message admit; Type: TRIGGER; Schema: outbox; Owner: -
--

CREATE TRIGGER admit BEFORE INSERT ON outbox.message FOR EACH ROW EXECUTE FUNCTION outbox.admit();

ALTER TABLE outbox.message ENABLE ALWAYS TRIGGER admit;


--
-- Name: message admit_correction; Type: TRIGGER; Schema: outbox; Owner: -
--

CREATE TRIGGER admit_correction BEFORE UPDATE OF endpoint, ordering_key, idempotency_key, method, path, headers, payload, body ON outbox.message FOR EACH ROW EXECUTE FUNCTION outbox.admit_correction();


--
-- Name: message announce_delete; Type: TRIGGER; Schema: outbox; Owner: -
--

CREATE TRIGGER announce_delete AFTER DELETE ON outbox.message FOR EACH ROW WHEN (((old.ordering_key IS NOT NULL) AND ((old.epoch IS NULL) OR (old.phase = 'finishing'::outbox.phase)))) EXECUTE FUNCTION outbox.announce_change();

ALTER TABLE outbox.message ENABLE ALWAYS TRIGGER announce_delete;


--
-- Name: message announce_update; Type: TRIGGER; Schema: outbox; Owner: -
--

CREATE TRIGGER announce_update AFTER UPDATE OF run_at, phase, endpoint, ordering_key ON outbox.message FOR EACH ROW WHEN ((((old.epoch IS NULL) OR (old.phase = 'finishing'::outbox.phase)) AND ((old.ordering_key IS NOT NULL) OR (new.ordering_key IS NOT NULL) OR (NOT pg_try_advisory_xact_lock_shared(1869968482, 0))))) EXECUTE FUNCTION outbox.announce_change();

ALTER TABLE outbox.message ENABLE ALWAYS TRIGGER announce_update;


--
-- Name: message free_key; Type: TRIGGER; Schema: outbox; Owner: -
--

CREATE TRIGGER free_key AFTER DELETE ON outbox.message FOR EACH ROW WHEN (old.key_is_remembered) EXECUTE FUNCTION outbox.free_undelivered_keys();

ALTER TABLE outbox.message ENABLE ALWAYS TRIGGER free_key;


--
-- Name: message free_keys; Type: TRIGGER; Schema: outbox; Owner: -
--

CREATE TRIGGER free_keys BEFORE TRUNCATE ON outbox.message FOR EACH STATEMENT EXECUTE FUNCTION outbox.free_undelivered_keys();

ALTER TABLE outbox.message ENABLE ALWAYS TRIGGER free_keys;


--
-- Name: message note_last_id; Type: TRIGGER; Schema: outbox; Owner: -
--

CREATE TRIGGER note_last_id BEFORE TRUNCATE ON outbox.message FOR EACH STATEMENT EXECUTE FUNCTION outbox.keep_ids_rising();

ALTER TABLE outbox.message ENABLE ALWAYS TRIGGER note_last_id;


--
-- Name: message restore_last_id; Type: TRIGGER; Schema: outbox; Owner: -
--

CREATE TRIGGER restore_last_id AFTER TRUNCATE ON outbox.message FOR EACH STATEMENT EXECUTE FUNCTION outbox.keep_ids_rising();

ALTER TABLE outbox.message ENABLE ALWAYS TRIGGER restore_last_id;


--
-- Name: FUNCTION acquire_leases(me uuid, endpoints text[]); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.acquire_leases(me uuid, endpoints text[]) FROM PUBLIC;


--
-- Name: FUNCTION admit(); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.admit() FROM PUBLIC;


--
-- Name: FUNCTION admit_correction(); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.admit_correction() FROM PUBLIC;


--
-- Name: FUNCTION adopt(discard_pending boolean); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.adopt(discard_pending boolean) FROM PUBLIC;


--
-- Name: FUNCTION alert_relays(); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.alert_relays() FROM PUBLIC;


--
-- Name: FUNCTION announce(endpoint text, ordering_key text); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.announce(endpoint text, ordering_key text) FROM PUBLIC;


--
-- Name: FUNCTION announce_change(); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.announce_change() FROM PUBLIC;


--
-- Name: FUNCTION answer(id bigint, obstacle text); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.answer(id bigint, obstacle text) FROM PUBLIC;


--
-- Name: FUNCTION as_jsonb(bytes bytea); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.as_jsonb(bytes bytea) FROM PUBLIC;


--
-- Name: FUNCTION as_text(bytes bytea); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.as_text(bytes bytea) FROM PUBLIC;


--
-- Name: FUNCTION bury(ids bigint[], dealt_with bigint[]); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.bury(ids bigint[], dealt_with bigint[]) FROM PUBLIC;


--
-- Name: FUNCTION call_follow_up(setting text, name text, ids bigint[]); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.call_follow_up(setting text, name text, ids bigint[]) FROM PUBLIC;


--
-- Name: FUNCTION call_for_each(name text, arguments text, ids bigint[]); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.call_for_each(name text, arguments text, ids bigint[]) FROM PUBLIC;


--
-- Name: FUNCTION cancel(id bigint); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.cancel(id bigint) FROM PUBLIC;


--
-- Name: FUNCTION cancel_timer(name text); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.cancel_timer(name text) FROM PUBLIC;


--
-- Name: FUNCTION check_request(endpoint text, ordering_key text, idempotency_key text, method text, path text, headers jsonb, payload jsonb, body bytea); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.check_request(endpoint text, ordering_key text, idempotency_key text, method text, path text, headers jsonb, payload jsonb, body bytea) FROM PUBLIC;


--
-- Name: FUNCTION claim(endpoint text, wanted_phase outbox.phase, epoch bigint, claim bigint, held_claims bigint[], max_count bigint, max_bytes bigint, is_call boolean, id_horizon bigint, from_newest boolean, INOUT from_run_at timestamp with time zone, INOUT from_id bigint, INOUT from_hint timestamp with time zone, INOUT recover boolean, OUT has_more boolean, OUT unread tid[], OUT unread_count bigint, OUT unread_bytes bigint); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.claim(endpoint text, wanted_phase outbox.phase, epoch bigint, claim bigint, held_claims bigint[], max_count bigint, max_bytes bigint, is_call boolean, id_horizon bigint, from_newest boolean, INOUT from_run_at timestamp with time zone, INOUT from_id bigint, INOUT from_hint timestamp with time zone, INOUT recover boolean, OUT has_more boolean, OUT unread tid[], OUT unread_count bigint, OUT unread_bytes bigint) FROM PUBLIC;


--
-- Name: FUNCTION claimed(epoch bigint, claim bigint, with_request boolean, unread tid[]); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.claimed(epoch bigint, claim bigint, with_request boolean, unread tid[]) FROM PUBLIC;


--
-- Name: FUNCTION commit_durably(); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.commit_durably() FROM PUBLIC;


--
-- Name: FUNCTION count_states(); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.count_states() FROM PUBLIC;


--
-- Name: FUNCTION cron_field(field text, title text, lowest integer, highest integer, names text[]); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.cron_field(field text, title text, lowest integer, highest integer, names text[]) FROM PUBLIC;


--
-- Name: FUNCTION cron_instants(reading timestamp without time zone, zone text, follows_clock boolean); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.cron_instants(reading timestamp without time zone, zone text, follows_clock boolean) FROM PUBLIC;


--
-- Name: FUNCTION cron_next(c outbox.cron, zone text, after timestamp with time zone); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.cron_next(c outbox.cron, zone text, after timestamp with time zone) FROM PUBLIC;


--
-- Name: FUNCTION cron_next_reading(c outbox.cron, after timestamp without time zone, horizon date); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.cron_next_reading(c outbox.cron, after timestamp without time zone, horizon date) FROM PUBLIC;


--
-- Name: FUNCTION cron_number(word text, lowest integer, names text[]); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.cron_number(word text, lowest integer, names text[]) FROM PUBLIC;


--
-- Name: FUNCTION disarm(id bigint); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.disarm(id bigint) FROM PUBLIC;


--
-- Name: FUNCTION discard(id bigint); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.discard(id bigint) FROM PUBLIC;


--
-- Name: FUNCTION discard_many(ids bigint[], states text[]); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.discard_many(ids bigint[], states text[]) FROM PUBLIC;


--
-- Name: FUNCTION end_abandoned_sessions(me uuid, pids bigint[]); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.end_abandoned_sessions(me uuid, pids bigint[]) FROM PUBLIC;


--
-- Name: FUNCTION end_flights(endpoint text, epoch bigint, ids bigint[], claims bigint[], except_ids bigint[], may_remain boolean); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.end_flights(endpoint text, epoch bigint, ids bigint[], claims bigint[], except_ids bigint[], may_remain boolean) FROM PUBLIC;


--
-- Name: FUNCTION end_run(epoch bigint); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.end_run(epoch bigint) FROM PUBLIC;


--
-- Name: FUNCTION end_session(pid integer); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.end_session(pid integer) FROM PUBLIC;


--
-- Name: FUNCTION end_sessions_of_silent_relays(); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.end_sessions_of_silent_relays() FROM PUBLIC;


--
-- Name: FUNCTION enqueue(endpoint text, payload jsonb, ordering_key text, idempotency_key text, delay interval, run_at timestamp with time zone, expires_at timestamp with time zone, method text, path text, headers jsonb, body bytea, context jsonb); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.enqueue(endpoint text, payload jsonb, ordering_key text, idempotency_key text, delay interval, run_at timestamp with time zone, expires_at timestamp with time zone, method text, path text, headers jsonb, body bytea, context jsonb) FROM PUBLIC;


--
-- Name: FUNCTION evict_silent_relays(); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.evict_silent_relays() FROM PUBLIC;


--
-- Name: FUNCTION find(endpoint text, states text[], status integer, before timestamp with time zone, max_count bigint); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.find(endpoint text, states text[], status integer, before timestamp with time zone, max_count bigint) FROM PUBLIC;


--
-- Name: FUNCTION fire_timers(endpoint text); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.fire_timers(endpoint text) FROM PUBLIC;


--
-- Name: FUNCTION free_undelivered_keys(); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.free_undelivered_keys() FROM PUBLIC;


--
-- Name: FUNCTION headers_problem(headers jsonb); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.headers_problem(headers jsonb) FROM PUBLIC;


--
-- Name: FUNCTION heartbeat(me uuid, host text, pid bigint, version text, lease bigint, endpoints text[], may_evict boolean, OUT date bigint, OUT is_copied boolean, OUT was_outrun boolean); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.heartbeat(me uuid, host text, pid bigint, version text, lease bigint, endpoints text[], may_evict boolean, OUT date bigint, OUT is_copied boolean, OUT was_outrun boolean) FROM PUBLIC;


--
-- Name: FUNCTION hold_bell(wanted boolean, login_pid bigint); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.hold_bell(wanted boolean, login_pid bigint) FROM PUBLIC;


--
-- Name: FUNCTION hold_stands(endpoint text, held_at timestamp with time zone); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.hold_stands(endpoint text, held_at timestamp with time zone) FROM PUBLIC;


--
-- Name: FUNCTION identity(); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.identity() FROM PUBLIC;


--
-- Name: FUNCTION is_copied(); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.is_copied() FROM PUBLIC;


--
-- Name: FUNCTION is_free(epoch bigint, claim bigint, my_epoch bigint, my_claim bigint, held_claims bigint[], leased_epochs bigint[]); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.is_free(epoch bigint, claim bigint, my_epoch bigint, my_claim bigint, held_claims bigint[], leased_epochs bigint[]) FROM PUBLIC;


--
-- Name: FUNCTION is_leased(epoch bigint); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.is_leased(epoch bigint) FROM PUBLIC;


--
-- Name: FUNCTION is_paused(endpoint text); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.is_paused(endpoint text) FROM PUBLIC;


--
-- Name: FUNCTION is_time_zone(zone text); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.is_time_zone(zone text) FROM PUBLIC;


--
-- Name: FUNCTION is_withdrawn(timer_id bigint); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.is_withdrawn(timer_id bigint) FROM PUBLIC;


--
-- Name: FUNCTION keep_ids_rising(); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.keep_ids_rising() FROM PUBLIC;


--
-- Name: FUNCTION leases_of(me uuid); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.leases_of(me uuid) FROM PUBLIC;


--
-- Name: FUNCTION leave_fleet(me uuid); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.leave_fleet(me uuid) FROM PUBLIC;


--
-- Name: FUNCTION limit_transaction(timeout bigint); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.limit_transaction(timeout bigint) FROM PUBLIC;


--
-- Name: FUNCTION listen(login_pid bigint); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.listen(login_pid bigint) FROM PUBLIC;


--
-- Name: FUNCTION lock_claimed(epoch bigint, ids bigint[], claims bigint[], last_places tid[], OUT places tid[], OUT locked_out bigint[]); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.lock_claimed(epoch bigint, ids bigint[], claims bigint[], last_places tid[], OUT places tid[], OUT locked_out bigint[]) FROM PUBLIC;


--
-- Name: FUNCTION lock_runnable(epoch bigint, ids bigint[], claims bigint[], is_paused boolean, OUT locked_out bigint[], OUT mine bigint[], OUT my_claims bigint[], OUT sound bigint[], OUT failed bigint[]); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.lock_runnable(epoch bigint, ids bigint[], claims bigint[], is_paused boolean, OUT locked_out bigint[], OUT mine bigint[], OUT my_claims bigint[], OUT sound bigint[], OUT failed bigint[]) FROM PUBLIC;


--
-- Name: FUNCTION make_home(); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.make_home() FROM PUBLIC;


--
-- Name: FUNCTION make_occurrences(timer_ids bigint[], at timestamp with time zone); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.make_occurrences(timer_ids bigint[], at timestamp with time zone) FROM PUBLIC;


--
-- Name: FUNCTION may_be_unattempted(message_id bigint, timer_id bigint); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.may_be_unattempted(message_id bigint, timer_id bigint) FROM PUBLIC;


--
-- Name: FUNCTION may_use_bell(login_pid bigint); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.may_use_bell(login_pid bigint) FROM PUBLIC;


--
-- Name: FUNCTION microseconds(since timestamp with time zone, until timestamp with time zone); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.microseconds(since timestamp with time zone, until timestamp with time zone) FROM PUBLIC;


--
-- Name: FUNCTION moment(at timestamp with time zone); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.moment(at timestamp with time zone) FROM PUBLIC;


--
-- Name: FUNCTION must_ring(); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.must_ring() FROM PUBLIC;


--
-- Name: FUNCTION name_heirs(me uuid, patience interval); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.name_heirs(me uuid, patience interval) FROM PUBLIC;


--
-- Name: FUNCTION next_endpoint(previous text); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.next_endpoint(previous text) FROM PUBLIC;


--
-- Name: FUNCTION next_occurrence(t outbox.timer, after timestamp with time zone); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.next_occurrence(t outbox.timer, after timestamp with time zone) FROM PUBLIC;


--
-- Name: FUNCTION obstacles(ids bigint[], may_repeat boolean, states text[]); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.obstacles(ids bigint[], may_repeat boolean, states text[]) FROM PUBLIC;


--
-- Name: FUNCTION own_state(phase outbox.phase, is_with_relay boolean, has_failed boolean, is_early boolean); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.own_state(phase outbox.phase, is_with_relay boolean, has_failed boolean, is_early boolean) FROM PUBLIC;


--
-- Name: FUNCTION parse_cron(expression text); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.parse_cron(expression text) FROM PUBLIC;


--
-- Name: FUNCTION path_problem(path text); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.path_problem(path text) FROM PUBLIC;


--
-- Name: FUNCTION pause(endpoint text); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.pause(endpoint text) FROM PUBLIC;


--
-- Name: FUNCTION pick_due(c outbox.claimant, wanted_phase outbox.phase, max_count bigint, max_bytes bigint, INOUT from_run_at timestamp with time zone, INOUT from_id bigint, OUT picked tid[], OUT bytes bigint, OUT has_more boolean); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.pick_due(c outbox.claimant, wanted_phase outbox.phase, max_count bigint, max_bytes bigint, INOUT from_run_at timestamp with time zone, INOUT from_id bigint, OUT picked tid[], OUT bytes bigint, OUT has_more boolean) FROM PUBLIC;


--
-- Name: FUNCTION pick_heads(c outbox.claimant, max_count bigint, max_bytes bigint, id_horizon bigint, among_others boolean, INOUT from_hint timestamp with time zone, OUT picked tid[], OUT bytes bigint, OUT has_more boolean); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.pick_heads(c outbox.claimant, max_count bigint, max_bytes bigint, id_horizon bigint, among_others boolean, INOUT from_hint timestamp with time zone, OUT picked tid[], OUT bytes bigint, OUT has_more boolean) FROM PUBLIC;


--
-- Name: FUNCTION preview(bytes bytea); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.preview(bytes bytea) FROM PUBLIC;


--
-- Name: FUNCTION prune(); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.prune() FROM PUBLIC;


--
-- Name: FUNCTION prune_timers(step integer); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.prune_timers(step integer) FROM PUBLIC;


--
-- Name: FUNCTION quote_name(name text); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.quote_name(name text) FROM PUBLIC;


--
-- Name: FUNCTION recover_flights(c outbox.claimant); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.recover_flights(c outbox.claimant) FROM PUBLIC;


--
-- Name: FUNCTION remaining(endpoints text[], given_up text[], OUT is_busy boolean, OUT has_leftovers boolean); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.remaining(endpoints text[], given_up text[], OUT is_busy boolean, OUT has_leftovers boolean) FROM PUBLIC;


--
-- Name: FUNCTION remember_key(wanted outbox.remembered_key); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.remember_key(wanted outbox.remembered_key) FROM PUBLIC;


--
-- Name: FUNCTION remove_delivered(places tid[], keep_history bigint, statuses bigint[], responses bytea[]); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.remove_delivered(places tid[], keep_history bigint, statuses bigint[], responses bytea[]) FROM PUBLIC;


--
-- Name: FUNCTION report_leases(epochs bigint[], conditions text[], errors bytea[], calls_left bigint[], idle_for bigint[], probe_gaps bigint[], untried_spent bigint[], finished boolean[]); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.report_leases(epochs bigint[], conditions text[], errors bytea[], calls_left bigint[], idle_for bigint[], probe_gaps bigint[], untried_spent bigint[], finished boolean[]) FROM PUBLIC;


--
-- Name: FUNCTION request_digest(ordering_key text, method text, path text, headers jsonb, payload jsonb, body bytea); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.request_digest(ordering_key text, method text, path text, headers jsonb, payload jsonb, body bytea) FROM PUBLIC;


--
-- Name: FUNCTION resume(endpoint text); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.resume(endpoint text) FROM PUBLIC;


--
-- Name: FUNCTION retry(id bigint, force boolean, new_key boolean); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.retry(id bigint, force boolean, new_key boolean) FROM PUBLIC;


--
-- Name: FUNCTION retry_many(ids bigint[], force boolean, new_key boolean, states text[]); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.retry_many(ids bigint[], force boolean, new_key boolean, states text[]) FROM PUBLIC;


--
-- Name: FUNCTION ring(endpoint text); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.ring(endpoint text) FROM PUBLIC;


--
-- Name: FUNCTION run_follow_ups(endpoint text, epoch bigint, ids bigint[], claims bigint[], keep_history bigint, on_success text, on_failure text); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.run_follow_ups(endpoint text, epoch bigint, ids bigint[], claims bigint[], keep_history bigint, on_success text, on_failure text) FROM PUBLIC;


--
-- Name: FUNCTION run_function(endpoint text, epoch bigint, ids bigint[], claims bigint[], keep_history bigint, name text, has_follow_up boolean); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.run_function(endpoint text, epoch bigint, ids bigint[], claims bigint[], keep_history bigint, name text, has_follow_up boolean) FROM PUBLIC;


--
-- Name: FUNCTION sample_enqueuers(earlier text, OUT next_id bigint, OUT enqueuers text, OUT have_ended boolean); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.sample_enqueuers(earlier text, OUT next_id bigint, OUT enqueuers text, OUT have_ended boolean) FROM PUBLIC;


--
-- Name: FUNCTION seize(ids bigint[], may_repeat boolean, states text[], OUT seized bigint[], OUT refused bigint[], OUT obstacles text[]); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.seize(ids bigint[], may_repeat boolean, states text[], OUT seized bigint[], OUT refused bigint[], OUT obstacles text[]) FROM PUBLIC;


--
-- Name: FUNCTION set_paused(name text, wanted boolean); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.set_paused(name text, wanted boolean) FROM PUBLIC;


--
-- Name: FUNCTION set_timer(name text, endpoint text, payload jsonb, delay interval, run_at timestamp with time zone, every interval, cron text, timezone text); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.set_timer(name text, endpoint text, payload jsonb, delay interval, run_at timestamp with time zone, every interval, cron text, timezone text) FROM PUBLIC;


--
-- Name: FUNCTION settle_delivered(endpoint text, epoch bigint, any_ordered boolean, ids bigint[], claims bigint[], keep_history bigint, statuses bigint[], responses bytea[], last_places tid[]); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.settle_delivered(endpoint text, epoch bigint, any_ordered boolean, ids bigint[], claims bigint[], keep_history bigint, statuses bigint[], responses bytea[], last_places tid[]) FROM PUBLIC;


--
-- Name: FUNCTION settle_kept(endpoint text, epoch bigint, any_ordered boolean, ids bigint[], claims bigint[], phases text[], causes text[], effects text[], delays bigint[], statuses bigint[], errors bytea[], responses bytea[], header_sets bytea[], key_lifetime bigint, hold_for bigint); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.settle_kept(endpoint text, epoch bigint, any_ordered boolean, ids bigint[], claims bigint[], phases text[], causes text[], effects text[], delays bigint[], statuses bigint[], errors bytea[], responses bytea[], header_sets bytea[], key_lifetime bigint, hold_for bigint) FROM PUBLIC;


--
-- Name: FUNCTION settle_unfinished(epoch bigint, ids bigint[], claims bigint[], delays bigint[], errors bytea[]); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.settle_unfinished(epoch bigint, ids bigint[], claims bigint[], delays bigint[], errors bytea[]) FROM PUBLIC;


--
-- Name: FUNCTION span(microseconds bigint); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.span(microseconds bigint) FROM PUBLIC;


--
-- Name: FUNCTION start_flights(c outbox.claimant, keys text[], due_ats timestamp with time zone[], from_ids bigint[], max_count bigint, max_bytes bigint, id_horizon bigint, OUT picked tid[], OUT bytes bigint, OUT left_at timestamp with time zone); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.start_flights(c outbox.claimant, keys text[], due_ats timestamp with time zone[], from_ids bigint[], max_count bigint, max_bytes bigint, id_horizon bigint, OUT picked tid[], OUT bytes bigint, OUT left_at timestamp with time zone) FROM PUBLIC;


--
-- Name: FUNCTION stop_clock(timer_id bigint); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.stop_clock(timer_id bigint) FROM PUBLIC;


--
-- Name: FUNCTION survey(my_epochs bigint[], oldest_claim bigint); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.survey(my_epochs bigint[], oldest_claim bigint) FROM PUBLIC;


--
-- Name: FUNCTION take_hints(c outbox.claimant, span bigint, among_others boolean, from_hint timestamp with time zone, OUT keys text[], OUT due_ats timestamp with time zone[], OUT from_ids bigint[], OUT taken bigint, OUT last_due_at timestamp with time zone); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.take_hints(c outbox.claimant, span bigint, among_others boolean, from_hint timestamp with time zone, OUT keys text[], OUT due_ats timestamp with time zone[], OUT from_ids bigint[], OUT taken bigint, OUT last_due_at timestamp with time zone) FROM PUBLIC;


--
-- Name: FUNCTION timer_problem(name text, delay interval, run_at timestamp with time zone, every interval, cron text, timezone text); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.timer_problem(name text, delay interval, run_at timestamp with time zone, every interval, cron text, timezone text) FROM PUBLIC;


--
-- Name: FUNCTION url_encode(segment text); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.url_encode(segment text) FROM PUBLIC;


--
-- Name: FUNCTION utc_offset(at timestamp with time zone, zone text); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.utc_offset(at timestamp with time zone, zone text) FROM PUBLIC;


--
-- Name: FUNCTION withdraw_timer(timer_id bigint); Type: ACL; Schema: outbox; Owner: -
--

REVOKE ALL ON FUNCTION outbox.withdraw_timer(timer_id bigint) FROM PUBLIC;


--
-- PostgreSQL database dump complete
--


