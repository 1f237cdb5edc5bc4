SELECT * FROM outbox.run_follow_ups($1, $2, $3, $4, $5, $6, $7)
