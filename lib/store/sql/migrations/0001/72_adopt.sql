-- Lets relays serve a copy. False if this database is not one; then nothing is discarded.
CREATE FUNCTION outbox.adopt(discard_pending boolean DEFAULT false) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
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

