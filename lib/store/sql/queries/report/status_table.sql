-- outbox.status, with the next step for whatever is amiss. What is so of all endpoints is said once.
SELECT s.*, outbox.moment(since) AS since_text, date_trunc('second', oldest_age) AS oldest_text,
       CASE WHEN row_number() OVER alike = 1 THEN CASE condition
           WHEN 'copied' THEN 'this database is a copy; `outboxd adopt` lets relays send from it'
           WHEN 'no_relay' THEN 'start `outboxd run`, or see its log'
       END END AS general_advice,
       CASE condition
           WHEN 'paused' THEN format('`outboxd resume %s` ends the pause', word)
           WHEN 'unrouted' THEN format('add %s to a relay''s file and reload, or see `outboxd list --endpoint %1$s`', word)
           WHEN 'throttled' THEN format('the receiver of %s asked for a rest; a lower `rate` may avoid that', word)
           WHEN 'down' THEN format('sending to %s goes on by itself once the receiver answers', word)
       END AS condition_advice,
       CASE WHEN dead > 0 THEN format(
           '`outboxd list --endpoint %s --state dead` says why; then retry or discard', word)
       END AS dead_advice
FROM outbox.status s,
-- Applications choose these names, and operators paste the advice into a shell.
LATERAL (SELECT CASE WHEN endpoint ~ E'^\\w[-.\\w]*$' THEN endpoint ELSE 'ENDPOINT' END) safe (word)
WINDOW alike AS (PARTITION BY condition ORDER BY endpoint)
ORDER BY endpoint
