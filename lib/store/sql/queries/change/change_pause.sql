SELECT outbox.pause($1)
