SELECT outbox.resume($1)
