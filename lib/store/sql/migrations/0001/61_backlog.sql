-- Each message's state, and why it has not gone.

-- Its state if no other message were in its way.
CREATE FUNCTION outbox.own_state(phase outbox.phase, is_with_relay boolean, has_failed boolean, is_early boolean)
RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN phase = 'dead' THEN 'dead'
                WHEN phase = 'finishing' THEN 'finishing'
                WHEN is_with_relay THEN 'sending'
                WHEN has_failed THEN 'retrying'
                WHEN is_early THEN 'scheduled'
                ELSE 'ready' END
$$;

-- A key's head is its message at the front, else its claimed one, else its lowest id.
--
-- Small tables are read once into a jsonb map, here and below, which leaves the planner no join to
-- get wrong. OFFSET 0 keeps it from repeating a lookup wherever the result is used.
CREATE VIEW outbox.standing AS
SELECT m.*, own.state AS own_state, key.blocked_by,
       CASE WHEN key.blocked_by IS NOT NULL AND own.state IN ('ready', 'retrying') THEN 'blocked'
            ELSE own.state END AS state
FROM outbox.message m,
LATERAL (
    SELECT outbox.own_state(m.phase, m.epoch IS NOT NULL AND m.epoch = ANY (ARRAY(SELECT epoch FROM outbox.live_lease)),
                            m.failures > 0, m.run_at > now())
) own (state),
LATERAL (
    SELECT CASE WHEN m.ordering_key IS NOT NULL AND m.phase = 'pending' THEN nullif(coalesce(
        (SELECT h.id FROM outbox.message h
         WHERE h.at_front AND h.endpoint = m.endpoint
           AND h.ordering_key BETWEEN m.ordering_key AND m.ordering_key
         ORDER BY h.ordering_key, h.id LIMIT 1),
        ((SELECT jsonb_object_agg(f.endpoint || E'\n' || f.ordering_key, f.message_id)
          FROM outbox.flight f
          WHERE f.epoch = (SELECT h.epoch FROM outbox.message h WHERE h.id = f.message_id))
         -> (m.endpoint || E'\n' || m.ordering_key))::bigint,
        (SELECT h.id FROM outbox.message h
         WHERE NOT h.at_front AND h.endpoint = m.endpoint
           AND h.ordering_key BETWEEN m.ordering_key AND m.ordering_key
         ORDER BY h.ordering_key, h.id LIMIT 1)), m.id) END
    OFFSET 0
) key (blocked_by);

-- The first kilobyte as text, not cut within a character.
CREATE FUNCTION outbox.preview(bytes bytea) RETURNS text
LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
    start constant bytea := substr(bytes, 1, 1025);
    cut integer := 1024;
BEGIN
    WHILE length(start) > 1024 AND cut > 1021 AND get_byte(start, cut) BETWEEN 128 AND 191 LOOP
        cut := cut - 1;
    END LOOP;
    RETURN outbox.as_text(substr(start, 1, cut));
END $$;

CREATE VIEW outbox.backlog AS
SELECT s.id, s.endpoint, s.state,
       CASE
           WHEN s.state = 'dead' THEN concat(
               CASE s.cause WHEN 'expired' THEN 'expired before it could be delivered'
                            WHEN 'gave_up' THEN 'the relay gave up'
                            ELSE 'rejected' END,
               ': ' || nullif(s.last_error, s.cause),
               CASE WHEN s.outcome_unknown THEN '; an attempt may have taken effect' END)
           WHEN s.state = 'finishing' THEN concat(
               CASE WHEN s.cause IS NULL THEN 'delivered; on_success ' ELSE 'failed; on_failure ' END,
               CASE WHEN s.failures = 0 THEN 'has yet to commit'
                    ELSE concat('runs again at ', outbox.moment(s.run_at), ', after: ', s.last_error) END)
           WHEN s.state = 'sending' THEN concat(
               'attempt ', s.attempts, ' is with the relay on ',
               (SELECT l.host FROM outbox.live_lease l WHERE l.epoch = s.epoch),
               ' since ', outbox.moment(s.claimed_at))
           WHEN s.state = 'scheduled' THEN 'not due until ' || outbox.moment(s.run_at)
           WHEN s.state = 'blocked' THEN (
               SELECT concat('waits behind ', h.id, ', which is ', h.own_state,
                             CASE WHEN h.own_state = 'scheduled' THEN ' for ' || outbox.moment(h.run_at)
                                  WHEN h.own_state = 'ready' THEN ', but ' || hold.reason
                                  WHEN h.own_state <> 'sending' THEN ': ' || h.last_error END)
               FROM outbox.standing h WHERE h.id = s.blocked_by)
           ELSE concat_ws('; ',
               CASE WHEN s.epoch IS NOT NULL THEN 'its relay stopped without recording an outcome'
                    WHEN s.state = 'retrying' THEN concat('attempt ', s.attempts, ' failed: ', s.last_error) END,
               CASE WHEN s.run_at > now() THEN 'the next is at ' || outbox.moment(s.run_at) END,
               coalesce(hold.reason, CASE WHEN s.run_at <= now() THEN 'due, and waiting for its turn' END))
       END AS reason,
       s.blocked_by, s.ordering_key, s.idempotency_key, s.attempts,
       s.outcome_unknown OR (s.epoch IS NOT NULL AND s.own_state IN ('ready', 'retrying', 'scheduled'))
           AS outcome_unknown,
       s.created_at, s.run_at, s.expires_at, s.cause, s.last_status, s.last_error,
       outbox.preview(s.last_response) AS last_response,
       s.method, s.path, s.headers, s.payload, s.body, s.context
FROM outbox.standing s,
LATERAL (
    SELECT coalesce((SELECT jsonb_object_agg(endpoint, reason) FROM outbox.condition) -> s.endpoint,
                    (SELECT to_jsonb(reason) FROM outbox.condition WHERE endpoint = '')) #>> '{}'
) hold (reason);

