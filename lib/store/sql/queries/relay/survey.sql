SELECT * FROM outbox.survey($1, $2)
