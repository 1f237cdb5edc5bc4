-- Who is running, and what keeps an endpoint from sending.

CREATE VIEW outbox.relays AS
SELECT r.id, r.host, r.pid, r.version, r.started_at, r.heartbeat_at, r.endpoints,
       ARRAY(SELECT l.endpoint FROM outbox.lease l
             WHERE l.relay_id = r.id AND l.calls_left IS NULL
               AND l.message_table = 'outbox.message'::regclass
             ORDER BY 1) AS owns
FROM outbox.relay r
WHERE r.expires_at > now();

-- A claim under any other lease is abandoned: its call may or may not have been made.
CREATE VIEW outbox.live_lease AS
SELECT l.epoch, l.endpoint, r.host
FROM outbox.lease l JOIN outbox.relay r ON r.id = l.relay_id
WHERE r.expires_at > now() AND l.message_table = 'outbox.message'::regclass;

-- A time within a sentence.
CREATE FUNCTION outbox.moment(at timestamptz) RETURNS text
LANGUAGE sql STABLE AS $$ SELECT date_trunc('second', at)::text $$;

-- As in outbox.pause, the row for '' stands for every endpoint that has none of its own.
CREATE VIEW outbox.condition AS
WITH routed AS (SELECT DISTINCT unnest(endpoints) AS name FROM outbox.relays)
SELECT known.name AS endpoint, c.condition, e.last_error,
       CASE c.condition
           WHEN 'paused' THEN coalesce(own.since, everything.since)
           WHEN 'no_relay' THEN (SELECT max(heartbeat_at) FROM outbox.relay)
           WHEN 'throttled' THEN e.held_at
           WHEN 'down' THEN e.since
           WHEN 'ok' THEN greatest(e.since, own.resumed_at, everything.resumed_at)
       END AS since,
       CASE c.condition
           WHEN 'copied' THEN 'this database is a copy, and sends nothing until `outboxd adopt`'
           WHEN 'paused' THEN 'its endpoint is paused; `outboxd resume` ends that'
           WHEN 'no_relay' THEN 'no relay is running'
           WHEN 'unrouted' THEN 'no running relay has its endpoint in its file'
           WHEN 'throttled' THEN 'its endpoint is throttled: the receiver asked for a rest until '
                                 || outbox.moment(e.held_until)
           WHEN 'down' THEN concat_ws(': ', 'its endpoint is down', e.last_error)
       END AS reason
FROM (SELECT name FROM routed UNION SELECT endpoint FROM outbox.pause
      UNION SELECT name FROM outbox.endpoint UNION SELECT '') known
LEFT JOIN routed USING (name)
LEFT JOIN outbox.endpoint e USING (name)
LEFT JOIN outbox.pause own ON own.endpoint = known.name
LEFT JOIN outbox.pause everything ON everything.endpoint = '',
LATERAL (
    SELECT CASE
        WHEN (SELECT outbox.is_copied()) THEN 'copied'
        WHEN coalesce(own.paused, everything.paused) THEN 'paused'
        WHEN NOT EXISTS (SELECT FROM routed) THEN 'no_relay'
        WHEN routed.name IS NULL THEN 'unrouted'
        WHEN e.held_until > now() AND outbox.hold_stands(e.name, e.held_at) THEN 'throttled'
        WHEN e.condition = 'down' THEN 'down'
        ELSE 'ok'
    END
    OFFSET 0
) c (condition);

