SELECT * FROM outbox.claimed($1, $2, $3)
