-- The result of message_json, as a line for each field that has a value.
SELECT key AS name,
       CASE WHEN length(text) > 4000 THEN left(text, 4000) || '... (--json has all of it)' ELSE text END AS value
FROM json_each($1::json),
LATERAL (SELECT CASE WHEN key IN ('payload', 'headers', 'context') THEN nullif(value::text, 'null')
                     WHEN key IN ('body', 'response_body') THEN
                         octet_length((value #>> '{}')::bytea) || ' bytes: ' || outbox.preview((value #>> '{}')::bytea)
                     WHEN key ~ '_(at|until)$' THEN outbox.moment((value #>> '{}')::timestamptz)
                     ELSE value #>> '{}' END) shown (text)
WHERE text <> ''
