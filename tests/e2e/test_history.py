"""What outlives a delivered message, and its pruning."""

import pytest

from harness import Response, enqueue, eventually
from harness.fleet import QUICK_RETRY, by_payload


def count(db, table):
    return db.value(f"SELECT count(*) FROM outbox.{table}")


@pytest.mark.parametrize("settings", [{}, {"on_success": "ignore"}], ids=["plain", "follow-up"])
def test_history_keeps_the_request_and_the_response(db, receiver, start_relay, settings):
    db.execute("CREATE FUNCTION ignore(outbox.result) RETURNS void LANGUAGE sql AS ''")
    receiver.answer = by_payload(a=[500, Response(201, b"\0\xff")], rejected=422)
    start_relay(db, {"e": {"url": receiver.url, "history": "7d", "retry": QUICK_RETRY, **settings},
                     "forgetful": receiver.url})
    id = db.enqueue("e", "a", ordering_key="k", idempotency_key="once", method="PUT", path="/p",
                    headers={"X-A": "1"}, context=[1])
    rejected = db.enqueue("e", "rejected")
    db.enqueue("forgetful", "b")
    eventually(lambda: (db.count(), db.state(rejected)), (1, "dead"))
    assert db.value("SELECT outbox.discard(%s)", rejected)

    [row] = db.rows("SELECT * FROM outbox.history")
    assert (row.pop("keep_until") - row["delivered_at"]).days == 7
    assert row.pop("created_at") < row.pop("delivered_at")
    assert row == {"id": id, "endpoint": "e", "ordering_key": "k", "idempotency_key": "once",
                   "method": "PUT", "path": "/p", "headers": {"X-A": "1"}, "payload": "a",
                   "body": None, "context": [1], "attempts": 2, "status": 201,
                   "response_body": b"\0\xff"}


def test_history_is_pruned_when_its_time_is_over(db, start_relay):
    db.execute("CREATE FUNCTION ignore(jsonb) RETURNS void LANGUAGE sql AS ''")
    db.enqueue_many("brief", 4500)
    db.enqueue("lasting")
    start_relay(db, {"brief": {"function": "ignore", "history": "1s"},
                     "lasting": {"function": "ignore", "history": "1d"}})
    eventually(db.count, 0)
    eventually(lambda: db.column("SELECT DISTINCT endpoint FROM outbox.history"), ["lasting"])


def test_keys_are_forgotten_a_day_after_delivery_without_waiting_for_anyone(db, receiver,
                                                                            start_relay):
    ids = {key: db.enqueue("e", idempotency_key=key) for key in ("old", "reused", "recent")}
    waiting = db.enqueue("e", idempotency_key="waiting", delay="30 days")
    assert start_relay(db, {"e": receiver.url}, args=["--until-empty"]).wait() == 0
    assert db.column("SELECT round(extract(epoch FROM forget_at - now()) / 3600) "
                     "FROM outbox.receipt") == [24] * 3
    db.execute("UPDATE outbox.receipt SET forget_at = now() WHERE message_id <> %s", ids["recent"])
    application = db.connect()
    again = enqueue(application, "e", "different", idempotency_key="reused", delay="30 days")

    start_relay(db, {"e": receiver.url})
    eventually(lambda: count(db, "remembered_key"), 3)
    application.commit()
    eventually(lambda: count(db, "receipt"), 1)
    assert db.column("SELECT message_id FROM outbox.remembered_key ORDER BY 1") == \
        [ids["recent"], waiting, again]


def test_truncate_never_lets_an_id_be_used_again(db):
    first = db.enqueue("e")
    db.execute("TRUNCATE outbox.message RESTART IDENTITY")
    assert db.enqueue("e") == first + 1
