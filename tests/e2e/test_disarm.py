"""Cancelling a message, and disarming the clean-up for a rollback."""

from datetime import timedelta

import pytest
from harness import Gate, enqueue, eventually
from psycopg.errors import ObjectNotInPrerequisiteState, SerializationFailure

HOUR = timedelta(hours=1)


def disarm(connection, id):
    connection.execute("SELECT outbox.disarm(%s)", [id])


def cancel(db, id):
    return db.value("SELECT outbox.cancel(%s)", id)


def test_cancel_is_true_once_and_waits_for_no_one(db):
    id = db.enqueue("e")
    holder = db.connect()
    holder.execute("SELECT FROM outbox.message FOR UPDATE")
    assert cancel(db, id) is False
    holder.rollback()
    assert [cancel(db, id), cancel(db, id), cancel(db, None)] == [True, False, False]
    assert db.count() == 0


def test_a_transaction_cannot_disarm_its_own_message_even_across_savepoints(db):
    app = db.connect()
    app.execute("SAVEPOINT s")
    id = enqueue(app, "e", delay=HOUR)
    app.execute("RELEASE s; SAVEPOINT t")
    with pytest.raises(ObjectNotInPrerequisiteState, match="same transaction"):
        disarm(app, id)


def test_rolling_back_to_a_savepoint_arms_it_again(db):
    disarmed, armed = db.enqueue("e", delay=HOUR), db.enqueue("e", delay=HOUR)
    app = db.connect()
    disarm(app, disarmed)
    app.execute("SAVEPOINT s")
    disarm(app, armed)
    app.execute("ROLLBACK TO s")
    app.commit()
    assert db.column("SELECT id FROM outbox.message") == [armed]


@pytest.mark.parametrize("isolation", ["REPEATABLE READ", "SERIALIZABLE"])
def test_a_retried_transaction_disarms_the_same_message(db, isolation):
    db.execute("CREATE TABLE stock AS SELECT 10 AS n")
    id = db.enqueue("e", delay=HOUR)
    app = db.connect()
    app.execute(f"SET TRANSACTION ISOLATION LEVEL {isolation}")
    disarm(app, id)
    db.execute("UPDATE stock SET n = 9")
    with pytest.raises(SerializationFailure):
        app.execute("UPDATE stock SET n = n - 1")
    app.rollback()
    assert db.count() == 1
    app.execute(f"SET TRANSACTION ISOLATION LEVEL {isolation}")
    disarm(app, id)
    app.commit()
    assert db.count() == 0


@pytest.mark.parametrize("ending", ["commit", "rollback", "killed"])
def test_a_transaction_that_outlasts_the_delay_decides(db, receiver, start_relay, ending):
    id = db.enqueue("e", "clean up", delay=timedelta(milliseconds=1))
    app = db.connect()
    disarm(app, id)
    start_relay(db, {"e": receiver.url})
    db.enqueue("e", "due later")
    eventually(db.count, 1)
    assert receiver.payloads == ["due later"]

    if ending == "killed":
        app.pgconn.finish()
    else:
        app.execute(ending)
    eventually(db.count, 0)
    assert receiver.payloads[1:] == ([] if ending == "commit" else ["clean up"])


def test_it_is_too_late_once_the_call_has_begun(db, receiver, start_relay):
    receiver.answer = gate = Gate(500)
    id = db.enqueue("e")
    stale = db.connect()
    stale.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    start_relay(db, {"e": {"url": receiver.url, "retry": {"first": "1h"}}})
    receiver.wait_for(1)
    with pytest.raises(SerializationFailure):
        disarm(stale, id)
    with pytest.raises(ObjectNotInPrerequisiteState, match="too late"):
        disarm(db.connect(), id)
    gate.open()
    eventually(lambda: db.value("SELECT last_status FROM outbox.message"), 500)
    assert cancel(db, id) is False
