SELECT * FROM outbox.claimed($1, $2, $3, $4)
