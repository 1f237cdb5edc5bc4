-- Applications can invent endpoints without end, so only so many are told, configured ones first.
SELECT json_build_object(
    'endpoint_count', coalesce(max(s.endpoint_count), 0),
    'endpoints', coalesce(json_agg(json_build_object(
        'endpoint', s.endpoint, 'condition', s.condition,
        'condition_age', extract(epoch FROM now() - s.since),
        'oldest_age', extract(epoch FROM s.oldest_age), 'last_error', left(s.last_error, 300),
        'scheduled', s.scheduled, 'ready', s.ready, 'blocked', s.blocked, 'sending', s.sending,
        'retrying', s.retrying, 'finishing', s.finishing, 'dead', s.dead) ORDER BY s.endpoint), '[]'),
    'relays', (SELECT coalesce(json_agg(json_build_object(
                   'host', r.host, 'pid', r.pid, 'version', r.version, 'owns', cardinality(r.owns),
                   'heartbeat_age', extract(epoch FROM now() - r.heartbeat_at)) ORDER BY r.host, r.pid), '[]')
               FROM outbox.relays r))::text
FROM (SELECT *, count(*) OVER () AS endpoint_count FROM outbox.status
      ORDER BY endpoint IN (SELECT unnest(endpoints) FROM outbox.relays) DESC, endpoint LIMIT 2000) s
