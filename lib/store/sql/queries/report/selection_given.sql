-- The ids that were typed, in the form of selection_ids.
SELECT array_agg(DISTINCT id) AS ids, count(DISTINCT id) FROM unnest($1::bigint[]) id
