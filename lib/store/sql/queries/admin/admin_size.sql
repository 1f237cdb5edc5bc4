-- The bytes that counting would have to read.
SELECT pg_relation_size('outbox.message')::text
