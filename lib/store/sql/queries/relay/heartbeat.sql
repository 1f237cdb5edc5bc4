SELECT h.*, outbox.listen($8), (SELECT max(version)::bigint FROM outbox.migration)
FROM outbox.heartbeat($1::text::uuid, $2, $3, $4, $5, $6, $7) h
