-- Pausing and resuming. Relays only read outbox.pause, so an open transaction here delays none.

-- NULL is every endpoint.
CREATE FUNCTION outbox.set_paused(name text, wanted boolean) RETURNS void
LANGUAGE plpgsql AS $$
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

CREATE FUNCTION outbox.pause(endpoint text DEFAULT NULL) RETURNS void
LANGUAGE sql AS $$ SELECT outbox.set_paused(endpoint, true) $$;

CREATE FUNCTION outbox.resume(endpoint text DEFAULT NULL) RETURNS void
LANGUAGE sql AS $$ SELECT outbox.set_paused(endpoint, false) $$;

