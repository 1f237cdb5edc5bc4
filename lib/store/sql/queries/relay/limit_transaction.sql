SELECT NULL::bigint FROM outbox.limit_transaction($1)
