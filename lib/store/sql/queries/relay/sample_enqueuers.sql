SELECT * FROM outbox.sample_enqueuers($1)
