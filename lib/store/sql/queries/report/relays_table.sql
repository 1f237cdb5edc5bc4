SELECT host, pid, version, outbox.moment(started_at) AS started,
       round(extract(epoch FROM clock_timestamp() - heartbeat_at), 1) || 's ago' AS heartbeat,
       array_to_string(owns, ', ') AS owns
FROM outbox.relays ORDER BY host, pid
