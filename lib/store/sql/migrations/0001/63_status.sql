-- A row for each endpoint.

-- Counts every message in one pass, which may run in parallel. Looking up each one's head, as
-- outbox.standing does, would take many times as long; instead the messages of a key are grouped by
-- their own state, and all that could go but the head are blocked.
--
-- Grouping by booleans tells the planner that groups are few, so each worker counts its own rows.
-- Grouped by a function of run_at, every row would travel to the leader.
CREATE FUNCTION outbox.count_states()
RETURNS TABLE (endpoint text, state text, messages bigint, waiting_since timestamptz)
LANGUAGE plpgsql STABLE
SET jit = off SET work_mem = '64MB' SET parallel_tuple_cost = 0.001 SET enable_sort = off
SET plan_cache_mode = force_custom_plan AS $$
#variable_conflict use_column
DECLARE
    live_epochs constant bigint[] := ARRAY(SELECT epoch FROM outbox.live_lease);
    at constant timestamptz := now();
    far_ahead constant bigint := 1::bigint << 62;
BEGIN
    RETURN QUERY
    WITH alike AS (
        SELECT endpoint, ordering_key,
               outbox.own_state(phase, epoch = ANY (live_epochs), failures > 0, run_at > at) COLLATE "C" AS state,
               count(*) AS messages,
               min(CASE WHEN at_front THEN id - far_ahead - far_ahead
                        WHEN epoch IS NOT NULL THEN id - far_ahead ELSE id END) AS place,
               min(greatest(created_at, least(scheduled_at, run_at))) AS since
        FROM outbox.message GROUP BY 1, 2, phase, epoch = ANY (live_epochs), failures > 0, run_at > at
    ), split AS (
        SELECT endpoint, state, sum(messages)::bigint AS messages, sum(blocked)::bigint AS blocked,
               min(since) AS since
        FROM (SELECT *, CASE WHEN ordering_key IS NULL OR state NOT IN ('ready', 'retrying') THEN 0
                             ELSE messages - (place = min(place) OVER key)::integer END AS blocked
              FROM alike WINDOW key AS (PARTITION BY ordering_key, endpoint)) ranked
        GROUP BY 1, 2
    )
    SELECT endpoint COLLATE "default", state COLLATE "default", messages - blocked, since FROM split
    UNION ALL
    SELECT endpoint COLLATE "default", 'blocked', blocked, since FROM split WHERE blocked > 0;
END $$;

CREATE VIEW outbox.status AS
WITH RECURSIVE timed (endpoint) AS (
    SELECT min(endpoint) FROM outbox.timer_clock WHERE next_run_at IS NOT NULL
    UNION ALL
    SELECT (SELECT min(t.endpoint) FROM outbox.timer_clock t
            WHERE t.endpoint > timed.endpoint AND t.next_run_at IS NOT NULL)
    FROM timed WHERE timed.endpoint IS NOT NULL
), condition AS MATERIALIZED (
    SELECT * FROM outbox.condition
), counted AS (
    SELECT endpoint COLLATE "C",
           coalesce(sum(messages) FILTER (WHERE state = 'scheduled'), 0)::bigint AS scheduled,
           coalesce(sum(messages) FILTER (WHERE state = 'ready'), 0)::bigint AS ready,
           coalesce(sum(messages) FILTER (WHERE state = 'blocked'), 0)::bigint AS blocked,
           coalesce(sum(messages) FILTER (WHERE state = 'sending'), 0)::bigint AS sending,
           coalesce(sum(messages) FILTER (WHERE state = 'retrying'), 0)::bigint AS retrying,
           coalesce(sum(messages) FILTER (WHERE state = 'finishing'), 0)::bigint AS finishing,
           coalesce(sum(messages) FILTER (WHERE state = 'dead'), 0)::bigint AS dead,
           min(waiting_since) FILTER (WHERE state NOT IN ('scheduled', 'dead')) AS waiting_since
    FROM (SELECT * FROM outbox.count_states()
          UNION ALL
          SELECT endpoint COLLATE "default", NULL, NULL, NULL FROM timed
          UNION ALL
          -- One that has left every file and has nothing waiting is of no more interest.
          SELECT endpoint COLLATE "default", NULL, NULL, NULL FROM condition WHERE condition <> 'unrouted') known
    WHERE endpoint <> '' GROUP BY 1
)
SELECT n.endpoint, coalesce(own.condition, other.condition) AS condition,
       CASE WHEN own.endpoint IS NULL THEN other.since ELSE own.since END AS since,
       n.scheduled, n.ready, n.blocked, n.sending, n.retrying, n.finishing, n.dead,
       CASE WHEN isfinite(n.waiting_since) THEN greatest(now() - n.waiting_since, '0') END AS oldest_age,
       coalesce(own.last_error,
                (SELECT m.last_error FROM outbox.message m
                 WHERE n.retrying + n.finishing + n.dead > 0
                   AND m.endpoint = n.endpoint AND (m.phase = 'dead' OR m.failures > 0)
                 ORDER BY m.phase DESC, m.id DESC LIMIT 1)) AS last_error
FROM counted n
LEFT JOIN condition own USING (endpoint)
LEFT JOIN condition other ON other.endpoint = ''
ORDER BY 1;

