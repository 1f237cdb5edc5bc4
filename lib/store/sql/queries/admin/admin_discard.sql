-- Message $1. The obstacle is null if it was done.
SELECT json_build_object('obstacle', (SELECT obstacle FROM outbox.discard_many(ARRAY[$1::bigint])))::text
