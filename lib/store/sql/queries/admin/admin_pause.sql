-- Endpoint $1, or all for NULL.
SELECT '{}' FROM outbox.pause($1::text)
