-- What ordering keeps beside the messages. docs/architecture.md explains the protocol.
--
-- The invariant: a key whose first message can be sent has a hint or a flight.

-- "Look at this key then." Nothing is unique, so adding one never waits, and a spare one is harmless.
CREATE TABLE outbox.hint (
    due_at timestamptz NOT NULL,
    from_id bigint NOT NULL DEFAULT 0, -- the key's queue holds no lower id, unless one is moved in
    endpoint text COLLATE "C" NOT NULL,
    ordering_key text COLLATE "C" NOT NULL
) WITH (
    vacuum_truncate = false, vacuum_index_cleanup = on, autovacuum_vacuum_cost_delay = 0,
    autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 5000
);
CREATE INDEX hint_due ON outbox.hint (endpoint, due_at) WITH (deduplicate_items = off);
ALTER TABLE outbox.hint REPLICA IDENTITY FULL;

-- "This key is being sent." Only relays write here, so deleting a message cannot free its key in
-- mid-call.
CREATE TABLE outbox.flight (
    epoch bigint,
    claim bigint,
    message_id bigint,
    from_id bigint NOT NULL,
    due_at timestamptz NOT NULL, -- of the hint that started it
    endpoint text COLLATE "C",
    ordering_key text COLLATE "C" NOT NULL,
    PRIMARY KEY (endpoint, epoch, claim, message_id)
) WITH (
    vacuum_truncate = false, vacuum_index_cleanup = on, autovacuum_vacuum_cost_delay = 0,
    autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 5000
);

-- Messages that an UPDATE has put into a key, perhaps below its from_id. Pruned once they have gone.
CREATE TABLE outbox.moved (
    endpoint text COLLATE "C",
    message_id bigint,
    PRIMARY KEY (endpoint, message_id)
) WITH (vacuum_truncate = false);

-- Tells the relay that there may be something to send.
CREATE FUNCTION outbox.announce(endpoint text, ordering_key text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM outbox.ring(endpoint);
    IF ordering_key IS NOT NULL THEN
        INSERT INTO outbox.hint (due_at, endpoint, ordering_key)
        VALUES (clock_timestamp(), announce.endpoint, announce.ordering_key);
    END IF;
END $$;

CREATE FUNCTION outbox.announce_change() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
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

-- A message that is being sent needs no announcing: the end of its flight leaves a hint. Nor does one
-- without a key while no relay sleeps, which outbox.ring would find at half the cost of a bulk retry.
CREATE TRIGGER announce_update AFTER UPDATE OF run_at, phase, endpoint, ordering_key ON outbox.message
    FOR EACH ROW WHEN ((OLD.epoch IS NULL OR OLD.phase = 'finishing')
                       AND (OLD.ordering_key IS NOT NULL OR NEW.ordering_key IS NOT NULL
                            OR NOT pg_try_advisory_xact_lock_shared(1869968482, 0)))
    EXECUTE FUNCTION outbox.announce_change();
CREATE TRIGGER announce_delete AFTER DELETE ON outbox.message
    FOR EACH ROW WHEN (OLD.ordering_key IS NOT NULL AND (OLD.epoch IS NULL OR OLD.phase = 'finishing'))
    EXECUTE FUNCTION outbox.announce_change();
ALTER TABLE outbox.message
    ENABLE ALWAYS TRIGGER announce_update, ENABLE ALWAYS TRIGGER announce_delete;

