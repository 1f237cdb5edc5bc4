-- Newest first, in chunks. Parameters as for selection_ids, but $2 is ids instead of states.
SELECT array_agg(id) AS ids, count(*)
FROM (SELECT id, row_number() OVER (ORDER BY id DESC) - 1 AS place
      FROM (SELECT DISTINCT id FROM outbox.history
            WHERE ($1::text IS NULL OR endpoint = $1) AND ($2::bigint[] IS NULL OR id = ANY ($2))
              AND ($3::integer IS NULL OR status = $3) AND ($4::timestamptz IS NULL OR created_at < $4)
            ORDER BY id DESC LIMIT $5::bigint) found) numbered
GROUP BY place / 2000 ORDER BY place / 2000
