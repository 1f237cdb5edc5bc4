SELECT * FROM outbox.remaining($1, $2)
