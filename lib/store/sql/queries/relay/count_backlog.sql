SELECT count(*) FROM outbox.message WHERE endpoint = ANY ($1) AND phase = 'pending' AND run_at <= now()
