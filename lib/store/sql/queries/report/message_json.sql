-- A message that waits, or else its latest delivery.
SELECT to_json(b) AS json FROM outbox.backlog b WHERE id = $1::bigint
UNION ALL
(SELECT to_json(h) FROM outbox.history h WHERE id = $1 ORDER BY delivered_at DESC LIMIT 1)
LIMIT 1
