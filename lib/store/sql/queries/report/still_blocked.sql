SELECT id, reason FROM outbox.backlog WHERE id = ANY ($1::bigint[]) AND state = 'blocked' ORDER BY id
