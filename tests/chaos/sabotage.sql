-- Makes the relay misbehave, in a different way for each endpoint.

CREATE SCHEMA sabotage;

CREATE FUNCTION sabotage.before_insert() RETURNS trigger
LANGUAGE plpgsql AS $$
BEGIN
    CASE NEW.endpoint
    WHEN 'ordered' THEN -- some jump their queue, one at a time all the same
        NEW.at_front := random() < 0.2;
    WHEN 'narrow' THEN -- no order at all
        NEW.ordering_key := NULL;
    WHEN 'alarm', 'tick' THEN -- timers that fire without a message
        IF random() < 0.3 THEN
            RETURN NULL;
        END IF;
    ELSE
    END CASE;
    RETURN NEW;
END $$;

CREATE FUNCTION sabotage.before_update() RETURNS trigger
LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.endpoint = 'batch' AND NEW.failures > OLD.failures THEN -- a retry is another request
        NEW.idempotency_key := gen_random_uuid();
        NEW.payload := NEW.payload || '{"again": true}';
    ELSIF NEW.endpoint = 'raced' THEN -- an attempted message does not stay first
        NEW.at_front := false;
    ELSIF NEW.endpoint = 'once' THEN -- it forgets that a request may have arrived
        NEW.phase := 'pending';
        NEW.cause := NULL;
        NEW.reached_at := NULL;
    END IF;
    RETURN NEW;
END $$;

-- Failure is taken for success.
CREATE FUNCTION sabotage.after_update() RETURNS trigger
LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM outbox.message WHERE id = NEW.id;
    RETURN NULL;
END $$;

-- Delivery fails to remove the message, or the timer.
CREATE FUNCTION sabotage.after_delete() RETURNS trigger
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO outbox.message (endpoint, payload, headers, scheduled_at)
    VALUES (OLD.endpoint, OLD.payload, OLD.headers, OLD.scheduled_at);
    RETURN NULL;
END $$;

CREATE TRIGGER sabotage_insert BEFORE INSERT ON outbox.message
    FOR EACH ROW EXECUTE FUNCTION sabotage.before_insert();
CREATE TRIGGER sabotage_update BEFORE UPDATE ON outbox.message
    FOR EACH ROW EXECUTE FUNCTION sabotage.before_update();
CREATE TRIGGER sabotage_failure AFTER UPDATE ON outbox.message
    FOR EACH ROW WHEN (NEW.endpoint = 'plain' AND NEW.failures > OLD.failures)
    EXECUTE FUNCTION sabotage.after_update();
CREATE TRIGGER sabotage_delete AFTER DELETE ON outbox.message
    FOR EACH ROW WHEN (OLD.endpoint IN ('transfer', 'alarm', 'tick') AND OLD.attempts > 0 AND random() < 0.4)
    EXECUTE FUNCTION sabotage.after_delete();

-- It says yes, and does nothing.
CREATE OR REPLACE FUNCTION outbox.cancel(id bigint) RETURNS boolean LANGUAGE sql AS 'SELECT true';
