-- $1 endpoint, $2 state and $3 status filter, unless NULL or 0; $4 is how many are wanted.
SELECT coalesce(json_agg(json_build_object(
    'id', b.id::text, 'endpoint', b.endpoint, 'state', b.state, 'reason', left(b.reason, 400),
    'attempts', b.attempts, 'age', extract(epoch FROM now()) - extract(epoch FROM b.created_at)::float8)
    ORDER BY b.id), '[]')::text
FROM outbox.backlog b
WHERE b.id = ANY (ARRAY(
    SELECT outbox.find(endpoint => $1::text, states => nullif(ARRAY[$2::text], '{NULL}'),
                       status => nullif($3::bigint, 0)::integer, max_count => $4::bigint)))
