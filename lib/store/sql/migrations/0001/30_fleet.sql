-- Who runs, and who sends for which endpoint. All times are the database's.

CREATE TABLE outbox.relay (
    id uuid PRIMARY KEY,
    host text NOT NULL,
    pid bigint NOT NULL,
    version text NOT NULL,
    started_at timestamptz NOT NULL DEFAULT now(),
    heartbeat_at timestamptz NOT NULL,
    expires_at timestamptz NOT NULL,
    endpoints text[] COLLATE "C" NOT NULL -- those in its file; none once it is stopping
) WITH (fillfactor = 20, vacuum_truncate = false);

-- One relay at a time starts an endpoint's calls, so limits are its local state, yet exact for the
-- fleet. A relay that hands over keeps its lease, with `calls_left`, until those calls are recorded.
CREATE TABLE outbox.lease (
    epoch bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    endpoint text COLLATE "C" NOT NULL,
    relay_id uuid NOT NULL,
    acquired_at timestamptz NOT NULL DEFAULT now(),
    message_table oid NOT NULL, -- voids a lease that comes back in a restore
    calls_left bigint           -- NULL until it hands over
) WITH (vacuum_truncate = false);
CREATE UNIQUE INDEX lease_owner ON outbox.lease (endpoint) WHERE calls_left IS NULL;
CREATE INDEX lease_endpoint ON outbox.lease (endpoint);

-- What an endpoint's next owner must know. Relays write here, so others must not hold its rows.
CREATE TABLE outbox.endpoint (
    name text COLLATE "C" PRIMARY KEY,
    condition text NOT NULL DEFAULT 'ok' CHECK (condition IN ('ok', 'throttled', 'down')),
    since timestamptz NOT NULL DEFAULT now(),
    last_error text,
    held_until timestamptz,   -- as the receiver asked
    held_at timestamptz,      -- when it asked; a later resume lifts the hold
    last_call_at timestamptz, -- the latest that a former owner can have started one
    probe_gap bigint,         -- these two say how far the probing of an outage has got
    untried_spent bigint,
    vacated_at timestamptz,
    heir uuid,                -- the relay that should own it next
    unreachable_from uuid     -- a relay that gave it up because it was down
) WITH (vacuum_truncate = false);

-- The row for '' stands for every endpoint that has none of its own.
CREATE TABLE outbox.pause (
    endpoint text COLLATE "C" PRIMARY KEY,
    paused boolean NOT NULL,
    since timestamptz NOT NULL DEFAULT now(),
    resumed_at timestamptz
);

CREATE FUNCTION outbox.hold_stands(endpoint text, held_at timestamptz) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN NOT EXISTS (SELECT FROM outbox.pause p
                       WHERE p.endpoint IN (hold_stands.endpoint, '') AND p.resumed_at > held_at);
END $$;

CREATE FUNCTION outbox.is_paused(endpoint text) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce((SELECT p.paused FROM outbox.pause p WHERE p.endpoint IN (is_paused.endpoint, '')
                     ORDER BY p.endpoint DESC LIMIT 1), false);
END $$;

-- The database that relays last served. A dump restored anywhere, even in place, differs from it.
CREATE TABLE outbox.home (identity text PRIMARY KEY);

CREATE FUNCTION outbox.identity() RETURNS text
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT concat_ws('/', system_identifier,
                     (SELECT oid FROM pg_database WHERE datname = current_database()),
                     'outbox.message'::regclass::oid)
    FROM pg_control_system()
$$;

CREATE FUNCTION outbox.is_copied() RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    -- A restore adds each table's primary key after its rows. Until then, empty means nothing.
    IF (SELECT count(*) FROM pg_catalog.pg_constraint
        WHERE contype = 'p' AND conrelid IN ('outbox.home'::regclass, 'outbox.message'::regclass,
                                             'outbox.timer_clock'::regclass)) < 3 THEN
        RETURN true;
    END IF;
    IF NOT EXISTS (SELECT FROM outbox.home WHERE identity <> outbox.identity()) THEN
        RETURN false;
    END IF;
    RETURN EXISTS (SELECT FROM outbox.message) OR EXISTS (SELECT FROM outbox.timer_clock WHERE next_run_at IS NOT NULL);
END $$;

CREATE FUNCTION outbox.make_home() RETURNS void
LANGUAGE sql AS $$
    DELETE FROM outbox.home WHERE identity <> outbox.identity();
    INSERT INTO outbox.home SELECT outbox.identity() WHERE NOT EXISTS (SELECT FROM outbox.home)
    ON CONFLICT DO NOTHING;
$$;

