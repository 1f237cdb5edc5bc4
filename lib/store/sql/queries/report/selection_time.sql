-- $1, or else $2 microseconds ago, in a form that reads the same under any DateStyle.
SELECT to_json(coalesce($1::timestamptz, now() - $2::bigint * interval '1 microsecond')) #>> '{}' AS time
