-- Every endpoint that a relay has served or serves, or that has messages.
WITH RECURSIVE used (name) AS (
    SELECT outbox.next_endpoint('')
    UNION ALL
    SELECT outbox.next_endpoint(name) FROM used WHERE name IS NOT NULL
)
SELECT name COLLATE "C" FROM used WHERE name IS NOT NULL
UNION SELECT name FROM outbox.endpoint
UNION SELECT unnest(endpoints) FROM outbox.relays
