-- Discards (if $3) or retries (with force if $4) the next chunk of endpoint $1's dead messages, after
-- id $2. `last` is null once there are none.
WITH chunk AS MATERIALIZED (
    SELECT ARRAY(SELECT id FROM outbox.message
                 WHERE endpoint = $1::text AND phase = 'dead' AND id > $2::bigint
                 ORDER BY id LIMIT 1000) AS ids
), held AS MATERIALIZED (
    -- Locking checks the phase again: one that someone else has just retried is left alone.
    SELECT ARRAY(SELECT id FROM outbox.message WHERE id = ANY (chunk.ids) AND phase = 'dead'
                 FOR UPDATE SKIP LOCKED) AS ids
    FROM chunk
), refused AS MATERIALIZED (
    SELECT obstacle FROM held, outbox.discard_many(ids) WHERE $3::boolean
    UNION ALL
    SELECT obstacle FROM held, outbox.retry_many(ids, $4::boolean, false) WHERE NOT $3::boolean
)
SELECT json_build_object(
    'changed', cardinality(held.ids) - (SELECT count(*) FROM refused),
    'needing_force', (SELECT count(*) FROM refused WHERE obstacle = 'needs_force'),
    'busy', cardinality(chunk.ids) - cardinality(held.ids),
    'last', chunk.ids[cardinality(chunk.ids)]::text)::text
FROM chunk, held
