-- Cron expressions, as Vixie cron reads them. Nothing here touches a table or reads a clock.

CREATE TYPE outbox.cron AS (
    minutes smallint[], -- each sorted
    hours smallint[],
    days smallint[],
    months smallint[],
    weekdays smallint[],  -- Sunday is 0
    either_day boolean,   -- neither day field starts with *, so one match is enough
    follows_clock boolean -- the minute or the hour starts with *
);

-- A number, or one of `names`, which count from `lowest`. NULL if it is neither.
CREATE FUNCTION outbox.cron_number(word text, lowest integer, names text[]) RETURNS integer
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN word ~ '^[0-9]{1,4}$' THEN word::integer
                ELSE array_position(names, word) - 1 + lowest END
$$;

CREATE FUNCTION outbox.cron_field(
    field text, title text, lowest integer, highest integer, names text[] DEFAULT '{}'
) RETURNS smallint[]
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    is_weekday constant boolean := 'sun' = ANY (names);
    item text;
    parts text[];
    first integer;
    last integer;
    step integer;
    chosen smallint[] := '{}';
BEGIN
    FOREACH item IN ARRAY string_to_array(field, ',') LOOP
        parts := regexp_match(CASE WHEN item ~ E'^\\*(/|$)' THEN concat(lowest, '-', highest, substr(item, 2))
                                   ELSE item END,
                              E'^(\\w+)(?:-(\\w+)(?:/([0-9]{1,4}))?)?$');
        first := outbox.cron_number(parts[1], lowest, names);
        last := CASE WHEN parts[2] = 'sun' AND is_weekday AND first > 0 THEN 7
                     ELSE outbox.cron_number(coalesce(parts[2], parts[1]), lowest, names) END;
        step := coalesce(parts[3], '1');
        IF (lowest <= first AND first <= last AND last <= highest AND step > 0) IS NOT TRUE THEN
            RAISE invalid_parameter_value USING
                MESSAGE = format('outbox: cron has %s for the %s', to_json(item), title),
                HINT = format('Write *, a number from %s to %s%s, a rising range such as 1-5, '
                              'a step such as */2 or 1-5/2, or a list of these.',
                              lowest, highest, ', a name such as ' || names[2]);
        END IF;
        FOR n IN first..last BY step LOOP
            chosen := chosen || (CASE WHEN is_weekday THEN n % 7 ELSE n END)::smallint;
        END LOOP;
    END LOOP;
    RETURN ARRAY(SELECT DISTINCT unnest(chosen) ORDER BY 1);
END $$;

CREATE FUNCTION outbox.parse_cron(expression text) RETURNS outbox.cron
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    shorthands constant jsonb := '{
        "@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *", "@monthly": "0 0 1 * *",
        "@weekly": "0 0 * * 0", "@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@hourly": "0 * * * *"}';
    fields text[];
BEGIN
    IF octet_length(expression) > 1000 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'outbox: cron is longer than 1000 bytes';
    END IF;
    expression := btrim(lower(expression COLLATE "C"), E' \t\r\n');
    fields := regexp_split_to_array(coalesce(shorthands ->> expression, expression), E'[ \\t]+');
    IF cardinality(fields) <> 5 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'outbox: cron takes five fields: minute, hour, day of month, month and day of week',
            HINT = 'For example, ''30 6 * * mon-fri''. For seconds, use every.';
    END IF;
    RETURN (outbox.cron_field(fields[1], 'minute', 0, 59),
            outbox.cron_field(fields[2], 'hour', 0, 23),
            outbox.cron_field(fields[3], 'day of month', 1, 31),
            outbox.cron_field(fields[4], 'month', 1, 12, '{jan,feb,mar,apr,may,jun,jul,aug,sep,oct,nov,dec}'),
            outbox.cron_field(fields[5], 'day of week', 0, 7, '{sun,mon,tue,wed,thu,fri,sat}'),
            fields[3] !~ E'^\\*' AND fields[5] !~ E'^\\*',
            fields[1] ~ E'^\\*' OR fields[2] ~ E'^\\*');
END $$;

-- PostgreSQL would also take 'CET', which never changes to summer time, and 'UTC+3', which is three
-- hours behind. pg_timezone_names would tell them apart, but reads every zone's file.
CREATE FUNCTION outbox.is_time_zone(zone text) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN zone COLLATE "C" ~* '^(UTC|GMT|Etc/GMT[-+](1[0-4]|[0-9])|[a-z]{2,20}(/[-a-z_]{2,30}){1,2})$'
           AND now() AT TIME ZONE zone IS NOT NULL;
EXCEPTION WHEN invalid_parameter_value THEN
    RETURN false;
END $$;

-- The first matching minute on a wall clock that is later than `after`, or NULL if past `horizon`.
CREATE FUNCTION outbox.cron_next_reading(c outbox.cron, after timestamp, horizon date) RETURNS timestamp
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    day date := after;
    hour smallint := date_part('hour', after);
    minute smallint := date_part('minute', after);
    reading time;
BEGIN
    -- width_bucket counts the elements up to its argument, so the one after those is the next.
    IF hour = ANY (c.hours) THEN
        reading := make_time(hour, c.minutes[width_bucket(minute, c.minutes) + 1], 0);
    END IF;
    reading := coalesce(reading, make_time(c.hours[width_bucket(hour, c.hours) + 1], c.minutes[1], 0));

    WHILE day <= horizon LOOP
        IF date_part('month', day) <> ALL (c.months) THEN
            day := date_trunc('month', day::timestamp) + interval '1 month';
        ELSIF reading IS NOT NULL
              AND (date_part('day', day) = ANY (c.days))::integer + (date_part('dow', day) = ANY (c.weekdays))::integer
                  >= 2 - c.either_day::integer THEN
            RETURN day + reading;
        ELSE
            day := day + 1;
        END IF;
        reading := make_time(c.hours[1], c.minutes[1], 0);
    END LOOP;
    RETURN NULL;
END $$;

-- In seconds only: an interval with days in it would be added by the session's time zone.
CREATE FUNCTION outbox.utc_offset(at timestamptz, zone text) RETURNS interval
LANGUAGE sql IMMUTABLE AS $$
    SELECT make_interval(secs => date_part('epoch', (at AT TIME ZONE zone) - (at AT TIME ZONE 'UTC')))
$$;

-- When a job for this wall-clock `reading` runs: usually once, but the clock may skip the reading or
-- show it twice. A job at a fixed time runs exactly once even so, unless the clock moves by three
-- hours or more.
CREATE FUNCTION outbox.cron_instants(reading timestamp, zone text, follows_clock boolean)
RETURNS timestamptz[]
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    naive constant timestamptz := reading AT TIME ZONE 'UTC';
    by_old constant timestamptz := naive - outbox.utc_offset(naive - interval '24 hours', zone);
    by_new constant timestamptz := naive - outbox.utc_offset(naive + interval '24 hours', zone);
    instants timestamptz[];
BEGIN
    IF by_old = by_new THEN
        RETURN ARRAY[by_old];
    END IF;
    instants := ARRAY(SELECT t FROM unnest(ARRAY[by_old, by_new]) t WHERE t AT TIME ZONE zone = reading ORDER BY t);
    IF follows_clock OR greatest(by_old - by_new, by_new - by_old) >= interval '3 hours' THEN
        RETURN instants;
    ELSIF instants <> '{}' THEN
        RETURN instants[:1];
    END IF;
    RETURN ARRAY(SELECT min(t) FROM generate_series(by_new, by_old, interval '1 minute') t
                 WHERE t AT TIME ZONE zone > reading);
END $$;

-- The first run later than `after`, or NULL if there is none. The rarest day, a 29 February on a given
-- weekday, comes every 40 years at worst.
CREATE FUNCTION outbox.cron_next(c outbox.cron, zone text, after timestamptz) RETURNS timestamptz
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    set_back constant interval := outbox.utc_offset(after, zone) - outbox.utc_offset(after + interval '24 hours', zone);
    reading timestamp := after AT TIME ZONE zone;
    horizon constant date := reading + interval '41 years';
    instants timestamptz[];
    best timestamptz;
BEGIN
    -- If the clock is about to go back, readings that it has passed will come again.
    IF set_back > interval '0' AND outbox.utc_offset(after + set_back, zone) < outbox.utc_offset(after, zone) THEN
        reading := reading - set_back;
    END IF;
    LOOP
        reading := outbox.cron_next_reading(c, reading, horizon);
        EXIT WHEN reading IS NULL;
        instants := outbox.cron_instants(reading, zone, c.follows_clock);
        IF instants[1] > after THEN
            RETURN least(best, instants[1]);
        ELSIF instants[2] > after THEN
            best := least(best, instants[2]);
        END IF;
    END LOOP;
    RETURN best;
END $$;
