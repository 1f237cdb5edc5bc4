SELECT outbox.fire_timers($1)
