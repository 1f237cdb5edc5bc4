SELECT * FROM outbox.run_function($1, $2, $3, $4, $5, $6, $7)
