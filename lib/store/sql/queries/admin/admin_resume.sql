-- Endpoint $1, or all for NULL.
SELECT '{}' FROM outbox.resume($1::text)
