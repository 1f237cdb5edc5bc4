SELECT outbox.enqueue(
    $1, $2, ordering_key => $3, idempotency_key => $4, delay => $5::bigint * interval '1 microsecond',
    run_at => $6, expires_at => $7, method => $8, path => coalesce($9, ''), headers => $10,
    body => decode($11, 'base64'), context => $12) AS id
