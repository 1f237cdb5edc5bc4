-- What \d+ and \df+ teach an operator.

COMMENT ON TABLE outbox.message IS
    'The outbox. outbox.backlog explains its rows. INSERT and COPY enqueue; DELETE and TRUNCATE strand nothing, but cannot recall a request in flight.';
COMMENT ON VIEW outbox.backlog IS 'Each message, with its state and why it has not gone.';
COMMENT ON VIEW outbox.status IS 'A row for each endpoint: its condition, and its messages by state.';
COMMENT ON VIEW outbox.relays IS 'The relays that are running.';
COMMENT ON TABLE outbox.history IS 'Delivered messages and their responses, for endpoints with `history`.';
COMMENT ON TABLE outbox.migration IS 'The schema versions that have been applied.';

COMMENT ON TABLE outbox.endpoint IS 'Internal: what an endpoint''s next relay must know. See outbox.status.';
COMMENT ON TABLE outbox.flight IS 'Internal: ordering keys that are being sent.';
COMMENT ON TABLE outbox.hint IS 'Internal: ordering keys that a relay should look at.';
COMMENT ON TABLE outbox.home IS 'Internal: the database that relays last served. See outbox.adopt.';
COMMENT ON TABLE outbox.lease IS 'Internal: which relay sends for which endpoint. See outbox.relays.';
COMMENT ON TABLE outbox.pause IS 'Internal: written by outbox.pause and outbox.resume.';
COMMENT ON TABLE outbox.receipt IS 'Internal: when to forget the keys of delivered messages.';
COMMENT ON TABLE outbox.relay IS 'Internal: heartbeats. See outbox.relays.';
COMMENT ON TABLE outbox.remembered_key IS 'Internal: idempotency keys that applications supplied.';
COMMENT ON VIEW outbox.condition IS 'Internal: what keeps each endpoint from sending. See outbox.status.';
COMMENT ON VIEW outbox.live_lease IS 'Internal: the leases of running relays.';
COMMENT ON VIEW outbox.standing IS 'Internal: messages with their states. See outbox.backlog.';

COMMENT ON FUNCTION outbox.retry IS
    'Makes a dead or waiting message due now, with a fresh retry budget. force: even if that could repeat an effect. new_key: as a new request. False, with a notice, if it did not.';
COMMENT ON FUNCTION outbox.discard IS
    'Removes a message that is not being sent. False, with a notice, if it did not.';
COMMENT ON FUNCTION outbox.pause IS
    'Has every relay stop starting calls to an endpoint, or with no argument to any, until it is resumed.';
COMMENT ON FUNCTION outbox.resume IS
    'Ends the pause of an endpoint, or with no argument of all, and any rest that the receiver asked for.';
COMMENT ON FUNCTION outbox.adopt IS
    'Lets relays send from a restored copy, after removing its messages and timers if discard_pending. False if this is no copy.';
COMMENT ON FUNCTION outbox.find IS
    'The ids of messages by endpoint, states, last status and creation time. Quicker than filtering a large outbox.backlog.';

-- A column means the same in each of these relations that has it.
DO $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT format('COMMENT ON COLUMN %s.%I IS %L', a.attrelid::regclass, a.attname, meaning.comment)
        FROM (VALUES
            ('id', 'What outbox.enqueue returned. Within an ordering key, the lowest goes first.'),
            ('endpoint', 'Where it goes: a name in the relay''s file.'),
            ('state', 'scheduled, ready, blocked, sending, retrying, finishing or dead.'),
            ('reason', 'Why it has not gone.'),
            ('blocked_by', 'The message of its ordering key that must go first.'),
            ('ordering_key', 'Messages with the same endpoint and key go one at a time, in order.'),
            ('idempotency_key', 'Sent with every attempt, so that the receiver can tell a repeat.'),
            ('attempts', 'Calls started, through all retries.'),
            ('outcome_unknown', 'Some attempt may have taken effect, though none is known to have.'),
            ('created_at', 'When the transaction that enqueued it began.'),
            ('run_at', 'It is not attempted, or attempted again, before this.'),
            ('expires_at', 'After this it becomes dead instead of being sent.'),
            ('cause', 'Why it died: rejected, gave_up or expired.'),
            ('last_status', 'The status of the latest response, if the latest attempt got one.'),
            ('last_error', 'What went wrong last.'),
            ('last_response', 'The start of the latest response.'),
            ('method', 'Replaces the endpoint''s.'),
            ('path', 'Appended to the endpoint''s URL.'),
            ('headers', 'Sent besides the endpoint''s own.'),
            ('payload', 'The request, as JSON.'),
            ('body', 'The request as exact bytes, instead of payload.'),
            ('context', 'Never sent; handed to on_success and on_failure.'),
            ('delivered_at', 'When its success was recorded.'),
            ('keep_until', 'When this row will be pruned.'),
            ('status', 'The status of the response.'),
            ('response_body', 'The response.')
        ) meaning (name, comment)
        JOIN pg_attribute a ON a.attname = meaning.name
        WHERE a.attrelid = ANY ('{outbox.message,outbox.backlog,outbox.history}'::regclass[])
    LOOP
        EXECUTE statement;
    END LOOP;
END $$;

COMMENT ON COLUMN outbox.status.endpoint IS 'One that is in a relay''s file, is paused, or has messages or timers.';
COMMENT ON COLUMN outbox.status.condition IS
    'The first that applies of copied (see outbox.adopt), paused, no_relay, unrouted (in no relay''s file), throttled (by the receiver), down and ok.';
COMMENT ON COLUMN outbox.status.since IS 'When the condition began, if that is known.';
COMMENT ON COLUMN outbox.status.scheduled IS 'Messages that are not due yet.';
COMMENT ON COLUMN outbox.status.ready IS 'Messages that are due, and wait only for a relay.';
COMMENT ON COLUMN outbox.status.blocked IS 'Messages that wait behind another of their ordering key.';
COMMENT ON COLUMN outbox.status.sending IS 'Messages that a relay is sending, or is about to.';
COMMENT ON COLUMN outbox.status.retrying IS 'Messages that have failed and will be attempted again.';
COMMENT ON COLUMN outbox.status.finishing IS 'Messages whose on_success or on_failure has yet to commit.';
COMMENT ON COLUMN outbox.status.dead IS 'Messages that wait for outbox.retry or outbox.discard.';
COMMENT ON COLUMN outbox.status.oldest_age IS
    'The longest time since a message was first due, leaving out scheduled and dead ones.';
COMMENT ON COLUMN outbox.status.last_error IS 'The endpoint''s latest error, or else that of a failed message.';

COMMENT ON COLUMN outbox.relays.id IS 'New each time a relay starts.';
COMMENT ON COLUMN outbox.relays.host IS 'Where it runs.';
COMMENT ON COLUMN outbox.relays.pid IS 'Its process on that host.';
COMMENT ON COLUMN outbox.relays.version IS 'Its version of outboxd.';
COMMENT ON COLUMN outbox.relays.started_at IS 'Its first heartbeat.';
COMMENT ON COLUMN outbox.relays.heartbeat_at IS 'Its latest heartbeat. After `lease` without one, it leaves this view.';
COMMENT ON COLUMN outbox.relays.endpoints IS 'The endpoints in its file; none once it is stopping.';
COMMENT ON COLUMN outbox.relays.owns IS 'The endpoints that it sends for just now.';

