SELECT name, endpoint, outbox.moment(next_run_at) AS next,
       coalesce('every ' || every, cron || ' in ' || timezone, 'once') AS schedule
FROM outbox.timers WHERE $1::text IS NULL OR endpoint = $1 ORDER BY name LIMIT $2::bigint
