-- Message $1, or no row. Its parts go as text, cut short, so no number in them is ever parsed.
SELECT json_build_object(
    'id', b.id::text, 'endpoint', b.endpoint, 'state', b.state, 'reason', b.reason,
    'blocked_by', b.blocked_by::text, 'outcome_unknown', b.outcome_unknown, 'attempts', b.attempts,
    'created_at', outbox.moment(b.created_at), 'run_at', outbox.moment(b.run_at),
    'expires_at', outbox.moment(b.expires_at),
    'idempotency_key', b.idempotency_key, 'ordering_key', b.ordering_key,
    'method', b.method, 'path', b.path, 'last_status', b.last_status, 'last_error', b.last_error,
    'parts', (
        SELECT coalesce(json_agg(json_build_object(
            'name', part.name, 'text', left(part.text, 16384),
            'whole_bytes', CASE WHEN part.bytes > 16384 THEN part.bytes END) ORDER BY part.place), '[]')
        FROM (SELECT 1, 'Last response', b.last_response, NULL
              UNION ALL
              SELECT 2, 'Body', outbox.as_text(substr(b.body, 1, 16384)), length(b.body)
              UNION ALL
              -- Indenting is left out where it would make the text too long.
              SELECT place, name,
                     CASE WHEN octet_length(flat) > 4096 THEN flat
                          WHEN length(jsonb_pretty(value)) > 16384 THEN flat
                          ELSE jsonb_pretty(value) END,
                     octet_length(flat)
              FROM (VALUES (3, 'Payload', b.payload), (4, 'Headers', b.headers), (5, 'Context', b.context))
                   document (place, name, value),
                   LATERAL (SELECT value::text OFFSET 0) printed (flat)
        ) part (place, name, text, bytes)
        WHERE part.text <> ''))::text
FROM outbox.backlog b
WHERE b.id = $1::bigint
