-- The application that the campaign plays. Message n has the payload {"n": n} and is worth n.

CREATE SCHEMA app;

-- Each transaction leaves a row, which tells afterwards whether it committed.
CREATE TABLE app.witness (transaction bigint NOT NULL);

-- Nothing is unique here, so that a repeated effect shows instead of failing.
CREATE TABLE app.effect (n bigint NOT NULL, kind text NOT NULL, at timestamptz NOT NULL);

CREATE TABLE app.account (kind text, number bigint, balance bigint NOT NULL, PRIMARY KEY (kind, number))
WITH (fillfactor = 10);
INSERT INTO app.account
SELECT kind, number, 0 FROM unnest('{charged,declined,transferred}'::text[]) kind, generate_series(0, 63) number;

-- Now and then it fails, after it has written.
CREATE FUNCTION app.book(kind text, n bigint) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE app.account a SET balance = balance + n WHERE a.kind = book.kind AND a.number = n % 64;
    INSERT INTO app.effect VALUES (n, kind, clock_timestamp());
    IF random() < 0.002 THEN
        RAISE 'the books are closed just now';
    END IF;
END $$;

CREATE FUNCTION app.charged(result outbox.result) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    -- From the response, so that another message's would show.
    PERFORM app.book('charged', (result.response ->> 'n')::bigint);
END $$;

CREATE FUNCTION app.declined(result outbox.result) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM app.book('declined', (result.payload ->> 'n')::bigint);
    RETURN true;
END $$;

CREATE FUNCTION app.transfer(payload jsonb) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM app.book('transferred', (payload ->> 'n')::bigint);
END $$;
