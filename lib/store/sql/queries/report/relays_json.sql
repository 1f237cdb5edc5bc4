SELECT array_to_json(ARRAY(SELECT r FROM outbox.relays r ORDER BY host, pid)) AS json
