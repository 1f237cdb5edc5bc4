SELECT outbox.hold_bell($1, $2)
