SELECT to_json(h) AS json FROM outbox.history h WHERE id = ANY ($1::bigint[]) ORDER BY id DESC
