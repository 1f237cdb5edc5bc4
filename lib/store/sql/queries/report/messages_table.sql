SELECT id, endpoint, state, attempts, outbox.moment(created_at) AS created, reason
FROM outbox.backlog WHERE id = ANY ($1::bigint[]) ORDER BY id
