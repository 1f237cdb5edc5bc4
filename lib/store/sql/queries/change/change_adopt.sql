SELECT outbox.adopt($1) AS was_copy
