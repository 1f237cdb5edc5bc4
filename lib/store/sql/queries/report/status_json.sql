SELECT array_to_json(ARRAY(
    SELECT s FROM (
        SELECT endpoint, condition, since, scheduled, ready, blocked, sending, retrying, finishing, dead,
               extract(epoch FROM oldest_age) AS oldest_age, last_error
        FROM outbox.status ORDER BY endpoint) s)) AS json
