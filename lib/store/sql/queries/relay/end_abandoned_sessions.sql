SELECT outbox.end_abandoned_sessions($1::text::uuid, $2)
