-- Idempotency keys that applications supplied.
--
-- They have a table of their own, which relays never update: a unique index on the message would make
-- enqueue wait for a relay, and fail under REPEATABLE READ. Delivery only adds a receipt.

CREATE TABLE outbox.remembered_key (
    endpoint text COLLATE "C",
    idempotency_key text COLLATE "C",
    message_id bigint NOT NULL,
    digest bytea NOT NULL,
    PRIMARY KEY (endpoint, idempotency_key)
) WITH (vacuum_truncate = false, autovacuum_vacuum_scale_factor = 0.02);
CREATE INDEX remembered_key_message ON outbox.remembered_key (message_id);

CREATE TABLE outbox.receipt (
    message_id bigint PRIMARY KEY,
    forget_at timestamptz NOT NULL DEFAULT now() + interval '24 hours'
) WITH (vacuum_truncate = false, autovacuum_vacuum_scale_factor = 0.02);
CREATE INDEX receipt_age ON outbox.receipt (forget_at);

-- What makes two requests the same. Times and context do not: a repeat computes them afresh.
CREATE FUNCTION outbox.request_digest(
    ordering_key text, method text, path text, headers jsonb, payload jsonb, body bytea
) RETURNS bytea
LANGUAGE sql STABLE AS $$
    SELECT sha256(convert_to(
        ARRAY[ordering_key, upper(method), path, headers::text, payload::text, encode(sha256(body), 'hex')]::text,
        'UTF8'))
$$;

-- Remembers a key for a message, and returns NULL; or returns what it is already remembered for.
CREATE FUNCTION outbox.remember_key(wanted outbox.remembered_key) RETURNS outbox.remembered_key
LANGUAGE plpgsql SET enable_seqscan = off AS $$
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

-- A message that lacked only its on_success was delivered, so its key stays remembered.
CREATE FUNCTION outbox.free_undelivered_keys() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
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

CREATE TRIGGER free_key AFTER DELETE ON outbox.message
    FOR EACH ROW WHEN (OLD.key_is_remembered) EXECUTE FUNCTION outbox.free_undelivered_keys();
CREATE TRIGGER free_keys BEFORE TRUNCATE ON outbox.message
    FOR EACH STATEMENT EXECUTE FUNCTION outbox.free_undelivered_keys();
ALTER TABLE outbox.message ENABLE ALWAYS TRIGGER free_key, ENABLE ALWAYS TRIGGER free_keys;

