SELECT * FROM outbox.settle_unfinished($1, $2, $3, $4, $5)
