-- Every message enters through here, by enqueue, INSERT or COPY. What could never be sent is refused
-- in the transaction that wrote it. Errors quote no values: those may be secret.

CREATE FUNCTION outbox.path_problem(path text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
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
$$;

CREATE FUNCTION outbox.headers_problem(headers jsonb) RETURNS text
LANGUAGE plpgsql IMMUTABLE AS $$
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
END $$;

-- Returns the request's size, or raises.
CREATE FUNCTION outbox.check_request(
    endpoint text, ordering_key text, idempotency_key text, method text, path text, headers jsonb,
    payload jsonb, body bytea
) RETURNS integer
LANGUAGE plpgsql STABLE AS $$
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
END $$;

CREATE FUNCTION outbox.admit() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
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

-- Every attempt must carry the same request, so it can change only before the first or after the last.
CREATE FUNCTION outbox.admit_correction() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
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

CREATE TRIGGER admit BEFORE INSERT ON outbox.message FOR EACH ROW EXECUTE FUNCTION outbox.admit();
CREATE TRIGGER admit_correction
    BEFORE UPDATE OF endpoint, ordering_key, idempotency_key, method, path, headers, payload, body
    ON outbox.message FOR EACH ROW EXECUTE FUNCTION outbox.admit_correction();
ALTER TABLE outbox.message ENABLE ALWAYS TRIGGER admit;

