SELECT outbox.prune()
