"""The calls behind the dashboard, and who may make them."""

import json
import uuid

import pytest

from harness import Gate, Response, eventually, outboxd
from harness.admin import Admin

CALLS = ["overview", "traffic", "messages", "message", "retry", "discard", "retry-dead",
         "discard-dead", "pause", "resume", "pause-all", "resume-all"]


def paused(db):
    return db.column("SELECT endpoint FROM outbox.status WHERE condition = 'paused' ORDER BY 1")


def dead_count(db, endpoint):
    return db.value("SELECT dead FROM outbox.status WHERE endpoint = %s", endpoint)


def test_without_a_token_there_is_no_dashboard(db, receiver, start_relay):
    admin = Admin(token=None)
    start_relay(db, {"billing": receiver.url}, admin=admin.settings)
    assert admin.get("/metrics").status == 200
    for reply in admin.get("/"), admin.get("/main.js"), admin.post("pause-all", {}):
        assert reply.status == 404 and "admin.token" in reply.text


def test_every_call_needs_the_token_in_its_header(db, serve, admin):
    relay = serve()
    token = admin.token
    for name in CALLS:
        assert admin.request("POST", f"/api/{name}").status == 401
    for wrong in ("", "Bearer", "Bearer ", f"Bearer {token[:-1]}", f"Bearer {token}x", token,
                  f"Bearer {token.upper()}", f"Basic {token}"):
        assert admin.post("pause-all", {}, {"Authorization": wrong}).status == 401
    assert admin.request("POST", f"/api/pause-all?token={token.replace(' ', '+')}",
                         headers={"Cookie": f"token={token}"}).status == 401
    assert admin.request("GET", "/api/pause-all",
                         headers={"Authorization": f"Bearer {token}"}).status == 405
    assert paused(db) == []
    assert 1 <= relay.log.count("without the right token") <= 6
    assert token[:-1] not in relay.log
    assert admin.post("overview", {}, {"Authorization": f"bearer {token}"}).status == 200


def test_other_sites_are_refused_even_with_the_token(db, serve, admin):
    serve()
    own = admin.url.rstrip("/")
    for headers in ({"Origin": "https://other.example"}, {"Origin": "null"}, {"Origin": own + "0"},
                    {"Sec-Fetch-Site": "cross-site"}, {"Sec-Fetch-Site": "same-site"}):
        reply = admin.post("pause-all", {}, headers)
        assert reply.status == 403 and "Access-Control-Allow-Origin" not in reply.headers
    assert admin.request("OPTIONS", "/api/pause-all").status >= 400
    assert paused(db) == []

    behind_a_proxy = {"Origin": "https://ops.example", "Sec-Fetch-Site": "same-origin"}
    for headers in ({"Origin": own}, behind_a_proxy):
        assert admin.post("overview", {}, headers).status == 200
    policy = admin.get("/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy


def test_a_bad_argument_is_named_and_does_nothing(db, serve, admin):
    serve()
    id = db.enqueue("billing", delay="1 hour")
    for name, arguments, complaint in [
        ("pause", {}, '"endpoint" is missing'),
        ("pause", {"endpoint": ""}, '"endpoint" must be'),
        ("pause", {"endpoint": None}, '"endpoint" must be'),
        ("pause", {"endpoint": "billing\0x"}, "not JSON"),
        ("pause-all", {"endpoint": "other"}, 'takes no "endpoint"'),
        ("discard", {"id": id}, "as a string"),
        ("discard", {"id": f"{id} OR true"}, '"id" must be'),
        ("discard", {"id": str(id + 2**64)}, '"id" must be'),
        ("discard-dead", {"endpoint": "billing", "status": 422}, 'takes no "status"'),
        ("retry", {"id": str(id), "force": "false"}, "true or false"),
        ("retry-dead", {"endpoint": "billing", "force": True}, 'takes no "force"'),
        ("retry-dead", {"endpoint": "billing", "force_ids": "1;2"}, "separated by commas"),
        ("messages", {"limit": 1001}, "1 to 1000"),
        ("messages", [], "JSON object"),
    ]:
        reply = admin.post(name, arguments)
        assert reply.status == 400 and complaint in reply.text
    assert db.state(id) == "scheduled" and paused(db) == []


def test_the_relays_own_role_is_enough(db, receiver, serve, admin):
    role = f"relay_{uuid.uuid4().hex}"
    db.execute(f"CREATE ROLE {role} LOGIN")
    outboxd("grant", "relay", role, "-d", db.url)
    receiver.answer = 422
    serve(database=db.url_for(role))
    first, second = str(db.enqueue("billing", {"n": 1})), str(db.enqueue("billing"))
    eventually(lambda: dead_count(db, "billing"), 2)

    assert admin.call("overview")["status"]["endpoints"][0]["dead"] == 2
    assert [message["id"] for message in admin.call("messages", state="dead")] == [first, second]
    assert admin.call("message", id=first)["last_status"] == 422
    for verb, arguments, expected in [("pause-all", {}, ["billing"]), ("resume-all", {}, []),
                                      ("resume", {"endpoint": "billing"}, []),
                                      ("pause", {"endpoint": "billing"}, ["billing"])]:
        admin.call(verb, **arguments)
        assert paused(db) == expected
    assert admin.call("retry", id=first) == {"obstacle": None}
    assert admin.call("discard", id=first) == {"obstacle": None}
    assert admin.call("retry-dead", endpoint="billing")["changed"] == 1
    assert admin.call("discard-dead", endpoint="billing")["changed"] == 0


def test_messages_are_filtered(db, receiver, serve, admin):
    receiver.answer = lambda request: request.json
    serve({"a": receiver.url, "b": receiver.url})
    a400, a422, b422 = (str(db.enqueue(*pair)) for pair in [("a", 400), ("a", 422), ("b", 422)])
    later = str(db.enqueue("a", delay="1 hour"))
    eventually(lambda: dead_count(db, "a") + dead_count(db, "b"), 3)

    def found(**filters):
        return [message["id"] for message in admin.call("messages", **filters)]

    assert found() == [a400, a422, b422, later]
    assert found(limit=2) == [a400, a422]
    assert found(endpoint="a") == [a400, a422, later]
    assert found(state="scheduled") == [later]
    assert found(status=422) == [a422, b422]
    assert found(endpoint="a", state="dead", status=422) == [a422]
    assert found(endpoint="' OR true --") == []


def test_large_parts_are_cut(db, serve, admin):
    serve()
    text = db.enqueue("nowhere", "é" * 1_000_000)
    binary = db.enqueue("nowhere", body=b"\0\xff" * 1_000_000)
    for id, name, size in (text, "Payload", 2_000_002), (binary, "Body", 2_000_000):
        (part,) = admin.call("message", id=str(id))["parts"]
        assert (part["name"], len(part["text"]), part["whole_bytes"]) == (name, 16384, size)
    assert admin.call("message", id="999") is None


def test_a_message_in_flight_is_left_alone(db, receiver, serve, admin):
    receiver.answer = gate = Gate()
    serve()
    id = str(db.enqueue("billing"))
    eventually(lambda: receiver.requests)
    assert admin.call("discard", id=id) == admin.call("retry", id=id) == {"obstacle": "sending"}
    gate.open()
    eventually(db.count, 0)
    assert admin.call("discard", id=id) == {"obstacle": "missing"}


@pytest.mark.parametrize("verb", ["retry-dead", "discard-dead"])
def test_dead_messages_are_cleared_in_chunks(db, serve, admin, verb):
    db.enqueue_many("mine", 2100)
    db.enqueue_many("other", 3)
    db.execute("UPDATE outbox.message SET phase = 'dead', cause = 'rejected'")
    alive = db.enqueue("mine", delay="1 hour")
    db.connect().execute("SELECT FROM outbox.message WHERE id = 7 FOR UPDATE")
    serve()

    chunks = [admin.call(verb, endpoint="mine")]
    while chunks[-1]["last"] is not None:
        chunks.append(admin.call(verb, endpoint="mine", after=chunks[-1]["last"]))
    assert [(c["changed"], c["busy"]) for c in chunks] == [(999, 1), (1000, 0), (100, 0), (0, 0)]
    assert (dead_count(db, "mine"), dead_count(db, "other")) == (1, 3)
    assert db.count() == (2104 if verb == "retry-dead" else 5)
    assert db.state(alive) == "scheduled"


def test_traffic_is_recorded_for_each_endpoint_through_a_reload(db, receiver, serve, admin):
    receiver.answer = lambda request: Response(request.json)
    relay = serve({"good": receiver.url, "bad": receiver.url, "leaves": receiver.url})
    for endpoint, status in [("good", 200)] * 20 + [("bad", 422)] * 10 + [("leaves", 200)]:
        db.enqueue(endpoint, status)

    def seen(**subject):
        points = admin.call("traffic", **subject)["points"]
        return [any(point[column] for point in points) for column in range(4)]

    eventually(lambda: seen(endpoint="leaves"), [True, False, True, True])
    relay.config["endpoints"]["arrives"] = relay.config["endpoints"].pop("leaves")
    relay.reload()
    eventually(lambda: seen(endpoint="good"), [True, False, True, True])
    eventually(lambda: seen(endpoint="bad"), [False, True, True, True])
    assert seen(endpoint="arrives") == seen(endpoint="leaves") == [False] * 4
    assert seen() == [True] * 4
    assert all(0 < p[2] <= p[3] for p in admin.call("traffic")["points"] if p[2] is not None)


def test_changes_are_logged(db, serve, admin):
    relay = serve()
    id = str(db.enqueue("nowhere"))
    admin.call("messages")
    admin.call("discard", id=id)
    (line,) = [line for line in relay.log.splitlines() if "dashboard" in line]
    assert f"discard {json.dumps({'id': id}, separators=(',', ':'))} from 127.0.0.1" in line
