-- What applications call.

CREATE FUNCTION outbox.enqueue(
    endpoint text,
    payload jsonb DEFAULT NULL,
    ordering_key text DEFAULT NULL,
    idempotency_key text DEFAULT NULL,
    delay interval DEFAULT NULL,
    run_at timestamptz DEFAULT NULL,
    expires_at timestamptz DEFAULT NULL,
    method text DEFAULT NULL,
    path text DEFAULT '',
    headers jsonb DEFAULT NULL,
    body bytea DEFAULT NULL,
    context jsonb DEFAULT NULL
) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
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
COMMENT ON FUNCTION outbox.enqueue IS
    'Adds a message, to be sent if this transaction commits. Returns its id.';

CREATE FUNCTION outbox.cancel(id bigint) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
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
COMMENT ON FUNCTION outbox.cancel IS
    'Removes a message that was never attempted. True: the receiver will never see it, if this transaction commits.';

CREATE FUNCTION outbox.disarm(id bigint) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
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
COMMENT ON FUNCTION outbox.disarm IS
    'Like cancel, but raises if it is too late, or if this same transaction made the message.';

CREATE FUNCTION outbox.url_encode(segment text) RETURNS text
LANGUAGE sql STABLE STRICT PARALLEL SAFE AS $$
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
COMMENT ON FUNCTION outbox.url_encode IS 'Escapes text for use as one path segment or query value.';

