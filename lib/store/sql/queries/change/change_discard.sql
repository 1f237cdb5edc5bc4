SELECT * FROM outbox.discard_many($1, $2)
