-- outboxd's schema, version 1. Run it in one transaction.

-- IF NOT EXISTS would demand the right to create schemas even of a role that was given this one.
DO $$ BEGIN IF to_regnamespace('outbox') IS NULL THEN CREATE SCHEMA outbox; END IF; END $$;
COMMENT ON SCHEMA outbox IS 'outboxd: requests that are sent once the transaction that wrote them commits';

CREATE TABLE outbox.migration (
    version integer PRIMARY KEY,
    applied_at timestamptz NOT NULL DEFAULT now()
);
INSERT INTO outbox.migration (version) VALUES (1);

-- The relay counts time in microseconds. Differences are clamped, as a time may be infinite.
CREATE FUNCTION outbox.span(microseconds bigint) RETURNS interval
LANGUAGE sql IMMUTABLE AS $$ SELECT microseconds * interval '1 microsecond' $$;

CREATE FUNCTION outbox.microseconds(since timestamptz, until timestamptz) RETURNS bigint
LANGUAGE sql STABLE AS $$
    SELECT (least(greatest(date_part('epoch', until) - date_part('epoch', since), -1e10), 1e10)
            * CASE WHEN since IS NOT NULL AND until IS NOT NULL THEN 1e6 END)::bigint
$$;

-- A relay acts on its own commits, so a crash must not undo them, whatever the application's setting.
CREATE FUNCTION outbox.commit_durably() RETURNS text
LANGUAGE sql AS $$
    SELECT CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'local', true) END
$$;

-- Text from outside, which the database's encoding may be unable to hold.
CREATE FUNCTION outbox.as_text(bytes bytea) RETURNS text
LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    RETURN convert_from(bytes, 'UTF8');
EXCEPTION WHEN data_exception THEN
    RETURN encode(bytes, 'escape');
END $$;
