SELECT outbox.leave_fleet($1::text::uuid)
