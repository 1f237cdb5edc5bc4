-- Discards (if $3) or retries the next chunk of endpoint $1's dead messages, after id $2. `last` is
-- null once there are none.
--
-- Force is for the ids listed in $4, and then no others are touched: the operator has not agreed to
-- repeat a message that died after the question was asked.
WITH chunk AS MATERIALIZED (
    SELECT ARRAY(SELECT id FROM outbox.message
                 WHERE endpoint = $1::text AND phase = 'dead' AND id > $2::bigint
                   AND ($4::text IS NULL OR id = ANY (string_to_array($4, ',')::bigint[]))
                 ORDER BY id LIMIT 1000) AS ids
), held AS MATERIALIZED (
    -- Locking checks the phase again: one that someone else has just retried is left alone.
    SELECT ARRAY(SELECT id FROM outbox.message WHERE id = ANY (chunk.ids) AND phase = 'dead'
                 FOR UPDATE SKIP LOCKED) AS ids
    FROM chunk
), refused AS MATERIALIZED (
    SELECT id, obstacle FROM held, outbox.discard_many(ids) WHERE $3::boolean
    UNION ALL
    SELECT id, obstacle FROM held, outbox.retry_many(ids, $4 IS NOT NULL, false) WHERE NOT $3::boolean
)
SELECT json_build_object(
    'changed', cardinality(held.ids) - (SELECT count(*) FROM refused),
    'needing_force', ARRAY(SELECT id::text FROM refused WHERE obstacle = 'needs_force'),
    'busy', cardinality(chunk.ids) - cardinality(held.ids),
    'last', chunk.ids[cardinality(chunk.ids)]::text)::text
FROM chunk, held
