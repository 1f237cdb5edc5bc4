SELECT to_json(t) AS json
FROM outbox.timers t WHERE $1::text IS NULL OR endpoint = $1 ORDER BY name LIMIT $2::bigint
