"""The admin port: moving it, and what its clients can and cannot cost the relay."""

import os
import random
import select
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from harness import eventually
from harness.admin import Admin

FUZZ_ROUNDS = 500 * int(os.environ.get("OUTBOXD_FUZZ_SCALE", 1))
FUZZ_SEED = int(os.environ.get("OUTBOXD_FUZZ_SEED", 1))


def descriptors(relay):
    return len(list(Path(f"/proc/{relay.pid}/fd").iterdir()))


def read_to_end(connection):
    answer = b""
    with suppress(ConnectionError):
        while chunk := connection.recv(65536):
            answer += chunk
    return answer


def is_listening(admin):
    with suppress(ConnectionRefusedError), admin.connect():
        return True
    return False


def test_a_port_in_use_stops_the_start(db, receiver, start_relay, admin):
    db.enqueue("billing")
    with socket.create_server(("127.0.0.1", admin.port)):
        relay = start_relay(db, {"billing": receiver.url}, admin=admin.settings)
        assert relay.wait() == 1
    assert f"cannot listen on 127.0.0.1 port {admin.port}: Address already in use" in relay.log
    assert "READY=1" not in relay.notifications and receiver.requests == []


def test_a_reload_moves_opens_and_closes_the_port(serve, admin):
    relay = serve()
    moved = Admin(token="another token")
    relay.reload({**relay.config, "admin": moved.settings})
    assert not is_listening(admin)
    assert moved.post("overview", {}).status == 200
    assert moved.post("overview", {}, {"Authorization": f"Bearer {admin.token}"}).status == 401

    del relay.config["admin"]["token"]
    relay.reload()
    assert moved.get("/").status == 404

    del relay.config["admin"]
    relay.reload()
    assert not is_listening(moved)

    relay.reload({**relay.config, "admin": admin.settings})
    assert admin.post("traffic", {}).status == 200

    # Another name for the same socket.
    relay.config["admin"]["listen"] = f"127.1:{admin.port}"
    relay.reload()
    assert admin.get("/healthz").status == 200 and "cannot listen" not in relay.log


@pytest.mark.parametrize("same_port", [False, True])
def test_a_reload_that_cannot_listen_changes_nothing(receiver, serve, admin, same_port):
    relay = serve()
    taken = ("127.0.0.2", admin.port) if same_port else ("127.0.0.1", Admin().port)
    with socket.create_server(taken):
        relay.reload({**relay.config, "endpoints": {"new": {"url": receiver.url}},
                      "admin": {"listen": "%s:%d" % taken, "token": "another token"}})
    relay.wait_for_log("cannot listen")
    assert admin.post("overview", {}).status == 200
    assert ("outboxd_delivered_total", "billing") in admin.metrics()


@pytest.mark.parametrize("pinned", [False, True])
def test_the_database_is_the_relays(db, cluster, template, cleanup, serve, admin, pinned):
    other = cluster.create_database(template=template)
    cleanup.callback(other.drop)
    db.enqueue("in-first")
    other.enqueue("in-second")

    def seen():
        return [message["endpoint"] for message in admin.call("messages")], \
            [key[1] for key, n in admin.metrics().items() if key[0] == "outboxd_messages" and n]

    relay = serve(database=other if pinned else db, args=["-d", db.url] if pinned else [])
    assert seen() == (["in-first"], ["in-first"])
    relay.reload({**relay.config, "database": other.url + "?connect_timeout=9"})
    assert seen() == ((["in-first"],) * 2 if pinned else (["in-second"],) * 2)


def test_idle_connections_starve_nobody(db, serve, admin, cleanup):
    relay = serve(wrapper=["prlimit", "--nofile=256:256"])
    before = descriptors(relay)
    for _ in range(400):
        cleanup.enter_context(admin.connect()).sendall(b"GET /metrics HTTP/1.1\r\nX: ")
    assert admin.get("/healthz").status == 200
    assert descriptors(relay) < before + 32 + 10
    db.enqueue("billing")
    eventually(db.count, 0)


@pytest.mark.slow
def test_a_trickling_request_is_cut_off(serve, admin):
    serve()
    with admin.connect() as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nX: ")

        def trickle_until_cut():
            with suppress(ConnectionError):
                connection.sendall(b"x")
                return select.select([connection], [], [], 0.2)[0]
            return True

        eventually(trickle_until_cut)
        assert read_to_end(connection) == b""


def test_clients_that_do_not_read_are_not_buffered_without_end(db, serve, admin, cleanup):
    db.execute("INSERT INTO outbox.message (endpoint) "
               "SELECT lpad(n::text, 200, '0') FROM generate_series(1, 2100) n")
    serve()
    metrics = eventually(lambda: (m := admin.metrics())["outboxd_status_available",] and m)
    endpoints = {key[1] for key in metrics if key[0] == "outboxd_messages"}
    assert len(endpoints) == 2000 and "billing" in endpoints

    connections = [cleanup.enter_context(admin.connect()) for _ in range(12)]
    for connection in connections:
        connection.sendall(b"GET /metrics HTTP/1.1\r\n\r\n")
    whole = len(admin.get("/metrics").text)  # answered with them, or after
    assert 1 <= sum(len(read_to_end(c)) >= whole for c in connections) < 12


@pytest.mark.parametrize("start", [
    b"GET /",
    b"GET / HTTP/1.1\r\nX: ",
    b"POST /api/pause HTTP/1.1\r\nContent-Length: 999999999\r\n\r\n",
    b"POST /api/pause HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n",
    b"POST /api/pause HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nffffff\r\n",
    b"GET /metrics HTTP/1.1\r\n\r\n",
], ids=["path", "header", "body", "chunk size", "chunk", "after the request"])
def test_an_endless_request_is_cut_off(serve, admin, start):
    serve()
    with admin.connect() as connection, pytest.raises(ConnectionError):
        connection.sendall(start)
        for _ in range(32):  # megabytes; the kernel buffers a few
            connection.sendall(b"1" * (1 << 20))
    assert admin.get("/healthz").status == 200


def test_a_stuck_database_leaves_room_for_health_checks_and_for_stopping(db, serve, admin):
    relay = serve()
    db.execute("SELECT outbox.resume('billing')")
    db.connect().execute("SELECT FROM outbox.pause FOR UPDATE")

    def pause():
        with suppress(ConnectionError):
            return admin.post("pause", {"endpoint": "billing"}).text

    with ThreadPoolExecutor(40) as threads:
        calls = [threads.submit(pause) for _ in range(40)]
        eventually(lambda: sum(call.done() for call in calls), 40 - 12)
        assert admin.get("/healthz").status == 200
        assert admin.metrics()["outboxd_status_available",] == 1
        assert any("too many" in (call.result() or "") for call in calls if call.done())
        relay.stop()


def random_request(rng, token):
    values = ['"1"', '"billing"', '"dead"', '""', "true", "null", "422", "-1", "1e999", "[]", "{}",
              '"9223372036854775807"', '"9223372036854775808"', '"\\u0000"', '"\\ud800"', '"%s%n"',
              '"\'; --"', f'"{"é" * 900}"', "[" * 3000]
    names = ["endpoint", "state", "status", "id", "after", "force", "force_ids", "limit", "x"]
    body = "{" + ",".join(f'"{name}":{rng.choice(values[:rng.choice([3, 99])])}'
                          for name in rng.sample(names, rng.choice([0, 1, 1, 1, 2, 3]))) + "}"
    body = body.encode()
    call = rng.choice(["overview", "traffic", "messages", "message", "retry", "discard", "pause",
                       "resume", "retry-dead", "discard-dead", "pause-all", "resume-all", ""])
    target = rng.choice([f"POST /api/{call}"] * 12 + [
        "GET /", "HEAD /metrics", "GET /metrics", "GET /healthz?x=%00", "GET /../../etc/passwd",
        "GET http://x/healthz", "GET http://x", "GET *", "CONNECT x:1", "GET x:y", "POST /"])
    headers = [f"Authorization: Bearer {token}", *rng.sample([
        "Host: x", "Origin: ://", "Expect: 100-continue", "Connection: keep-alive", " folded",
        "Proxy-Connection: keep-alive", "Content-Length: -1", "Sec-Fetch-Site: same-origin",
    ], rng.choice([0, 0, 0, 1, 2]))]
    if rng.random() < 0.2:
        headers.append("Transfer-Encoding: chunked")
        body = b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
    else:
        headers.append(f"Content-Length: {len(body)}")
    version = rng.choice(["1.1", "1.1", "1.0"])
    request = bytearray("\r\n".join([f"{target} HTTP/{version}", *headers, "", ""]).encode() + body)
    for _ in range(rng.choice([0, 0, 0, 1, 4])):
        at = rng.randrange(len(request) + 1)
        request[at:at + rng.choice([0, 1, 9])] = rng.choice(
            [b"", b"\0", b"\r\n", b"\xff", b"9" * 30, b"A" * 20000, rng.randbytes(3)])
    return bytes(request * rng.choice([1] * 9 + [3]))


@pytest.mark.timeout(0 if FUZZ_ROUNDS > 5000 else 180)
def test_random_requests_do_no_harm(db, serve, admin):
    """A crash, a leak or a sanitizer's report fails it too, as the relay stops."""
    rng = random.Random(FUZZ_SEED)
    relay = serve()
    db.enqueue("billing", delay="1 hour")
    statuses = set()
    for round in range(FUZZ_ROUNDS):
        request = random_request(rng, admin.token)
        with admin.connect() as connection, suppress(ConnectionError):
            connection.sendall(request)
            if rng.random() < 0.2:
                continue  # leaves without its answer
            with suppress(OSError):
                connection.shutdown(socket.SHUT_WR)
            answer = read_to_end(connection)
            assert answer == b"" or answer.startswith(b"HTTP/"), request
            assert admin.token.encode() not in answer and b"root:" not in answer, request
            statuses.add(answer[9:12])
        if round % 200 == 199:
            relay.reload({**relay.config, "admin": admin.settings})
        assert relay.running, request

    assert statuses >= {b"200", b"400", b"401", b"404", b"405"}
    admin.call("resume-all")
    id = db.enqueue("billing")
    eventually(lambda: db.state(id), None)
    relay.stop()
