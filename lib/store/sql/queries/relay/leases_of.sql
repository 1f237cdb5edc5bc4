SELECT * FROM outbox.leases_of($1::text::uuid)
