-- What change_retry or change_discard would leave alone.
SELECT * FROM outbox.obstacles($1, $3, $2) WHERE obstacle IS NOT NULL
