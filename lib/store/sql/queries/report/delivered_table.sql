SELECT id, endpoint, status, attempts, outbox.moment(delivered_at) AS delivered,
       left(outbox.preview(response_body), 200) AS response
FROM outbox.history WHERE id = ANY ($1::bigint[]) ORDER BY id DESC
