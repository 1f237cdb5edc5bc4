-- The messages that pass the filters, in chunks that each commit within a moment.
SELECT array_agg(id) AS ids, count(*)
FROM outbox.find($1, $2, $3, $4, $5) WITH ORDINALITY AS found (id, place)
GROUP BY (place - 1) / 2000 ORDER BY (place - 1) / 2000
