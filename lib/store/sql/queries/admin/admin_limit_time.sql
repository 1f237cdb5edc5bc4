-- The next statement gets $1 ms, so that none runs on, or commits, after we have given up on it.
SELECT set_config('statement_timeout', $1::bigint::text, true), set_config('jit', 'off', true)
