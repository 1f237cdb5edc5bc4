SELECT * FROM outbox.retry_many($1, $3, $4, $2)
