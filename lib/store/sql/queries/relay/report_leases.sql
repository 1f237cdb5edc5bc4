SELECT outbox.report_leases($1, $2, $3, $4, $5, $6, $7, $8)
