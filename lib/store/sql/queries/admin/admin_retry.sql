-- Message $1, with force if $2. The obstacle is null if it was done.
SELECT json_build_object('obstacle',
    (SELECT obstacle FROM outbox.retry_many(ARRAY[$1::bigint], $2::boolean, false)))::text
