SELECT max(version) AS version FROM outbox.migration
