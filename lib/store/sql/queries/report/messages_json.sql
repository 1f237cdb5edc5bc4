SELECT to_json(b) AS json FROM outbox.backlog b WHERE id = ANY ($1::bigint[]) ORDER BY id
