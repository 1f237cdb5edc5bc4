"""What an HTTP request looks like, and what any kind of response does to its message."""

import base64

import pytest

from harness import Response, eventually
from harness.recipes import recipe

SECRET = "sk_live_4eC39HqLyjWDarjtT1zdp7dc"
ONE_TRY = {"retry": {"attempts": 1}}


def dead(db, id):
    eventually(lambda: db.state(id), "dead")
    return db.message(id)


def test_the_api_recipe(db, receiver, start_relay):
    api = recipe("An HTTP API", {"https://search.example.com": receiver.url})
    start_relay(db, api.endpoints, env={"SEARCH_TOKEN": SECRET})
    db.execute(api.sql)
    [request] = receiver.wait_for()
    assert (request.method, request.path) == ("PUT", "/v1/docs/th%C3%A9%2F1")
    assert request.headers["authorization"] == f"Bearer {SECRET}"
    assert request.json == {"title": "Tea"}


def test_the_form_recipe(db, receiver, start_relay):
    form = recipe("Forms", {"https://api.stripe.com": receiver.url})
    start_relay(db, form.endpoints, env={"STRIPE_KEY": SECRET})
    db.execute(form.sql)
    [request] = receiver.wait_for()
    assert f"The body is `{request.body.decode()}`" in form.text
    assert request.headers["content-type"] == "application/x-www-form-urlencoded"
    assert "must be a JSON object" in dead(db, db.enqueue("stripe", [1]))["last_error"]


def test_one_connection_carries_requests_of_every_shape(db, receiver, start_relay):
    start_relay(db, {"api": {"url": f"{receiver.url}/v1?k=1", "concurrency": 1}})
    binary = bytes(range(256))
    shapes = [
        ({"payload": 1}, ("POST", "/v1?k=1", "application/json", "1", b"1")),
        ({"method": "HEAD", "path": "é?x=2"}, ("HEAD", "/v1/%C3%A9?k=1&x=2", None, None, b"")),
        ({}, ("POST", "/v1?k=1", None, "0", b"")),
        ({"method": "GET", "path": "/a"}, ("GET", "/v1/a?k=1", None, None, b"")),
        ({"body": binary}, ("POST", "/v1?k=1", "application/octet-stream", "256", binary)),
        ({"method": "DELETE"}, ("DELETE", "/v1?k=1", None, None, b"")),
        ({"method": "DELETE", "payload": 2}, ("DELETE", "/v1?k=1", "application/json", "1", b"2")),
    ]
    for arguments, _ in shapes:
        db.enqueue("api", **arguments)
        eventually(db.count, 0)
    assert [(r.method, r.path, r.headers.get("content-type"), r.headers.get("content-length"),
             r.body) for r in receiver.requests] == [sent for _, sent in shapes]
    assert receiver.connections == 1


def test_a_message_cannot_replace_the_endpoints_headers(db, receiver, start_relay):
    start_relay(db, {"api": {"url": receiver.url.replace("//", "//me:p%40ssword@"),
                             "headers": {"X-Team": "shop"}}})
    db.enqueue("api", 1, idempotency_key="k", headers={
        "x-team": "a", "AUTHORIZATION": "b", "idempotency-KEY": "c", "content-type": "text/csv",
        "X-Empty": ""})
    [request] = receiver.wait_for()
    assert len(request.headers) == len(request.header_lines)
    assert request.headers.items() >= {
        "x-team": "shop", "idempotency-key": "k", "content-type": "text/csv", "x-empty": "",
        "authorization": "Basic " + base64.b64encode(b"me:p@ssword").decode()}.items()


def test_a_large_body_does_not_wait_to_be_asked_for(db, receiver, start_relay):
    start_relay(db, {"api": receiver.url})
    body = bytes(range(256)) * 8192
    db.enqueue("api", body=body)
    [request] = receiver.wait_for()
    assert "expect" not in request.headers
    assert request.body == body


def test_a_redirect_is_a_failure(db, receiver, start_relay):
    receiver.script(Response(302, headers={"Location": "/elsewhere"}), 200)
    start_relay(db, {"api": {"url": receiver.url, **ONE_TRY}})
    assert dead(db, db.enqueue("api", 1))["last_status"] == 302
    assert [request.path for request in receiver.requests] == ["/"]


def endless(start, piece):
    def answer(request):
        request.socket.sendall(start)
        while True:
            request.socket.sendall(piece * 4096)
    return answer


@pytest.mark.threads
def test_the_status_decides_whatever_follows_it(db, make_receiver, start_relay):
    def answers(status):
        line = b"HTTP/1.1 %d Status\r\n" % status
        return {
            "bytes": line + b"X-Odd: \xff\xfe\r\nContent-Length: 5\r\n\r\na\0\xff\xc3b",
            "short": line + b"Content-Length: 99\r\n\r\nhalf",
            "chunks": line + b"Transfer-Encoding: chunked\r\n\r\nnot hex\r\n",
            "body": endless(line + b"\r\n", b"more"),
            "headers": endless(line, b"X-More: 1\r\n"),
        }
    endpoints = {f"{status}-{name}": make_receiver(answer).url
                 for status in (200, 422) for name, answer in answers(status).items()}
    start_relay(db, endpoints, defaults={"timeout": "10m", "history": "1d"})
    ids = {name: db.enqueue(name, 1) for name in endpoints}
    for name, id in ids.items():
        eventually(lambda: db.state(id), None if name.startswith("200") else "dead")
    assert db.column("SELECT DISTINCT last_status FROM outbox.message") == [422]


def test_what_is_no_status_is_no_success(db, make_receiver, start_relay):
    answers = {"text": b"ok\n", "nothing": b"",
               "lower": b"http/1.1 500 Error\r\n\r\n", "garbled": b"HTTP/x 500\r\n\r\n",
               "interim": endless(b"", b"HTTP/1.1 102 Wait\r\n\r\n")}
    start_relay(db, {name: make_receiver(answer).url for name, answer in answers.items()},
                defaults={"timeout": "10m", "delivery": "at_most_once"})
    for name in answers:
        message = dead(db, db.enqueue(name, 1))
        assert (message["last_status"], message["outcome_unknown"]) == (None, True)


def test_an_echoed_secret_is_not_stored_or_logged(db, receiver, start_relay):
    receiver.answer = lambda request: Response(422, f"{request.path} {request.header_lines}")
    password, in_path, in_query = "hunter2hunter2", "T0K3nB4x9Zq8w7e6", "qu3ry-s3cr3t"
    relay = start_relay(db, {
        "bearer": {"url": f"{receiver.url}/{in_path}?token={in_query}", "auth": {"bearer": SECRET}},
        "basic": {"url": receiver.url, "auth": {"basic": {"user": "me", "password": password}}},
    }, log={"level": "debug"})
    stored = str([dead(db, db.enqueue(name, 1)) for name in ("bearer", "basic")])
    login = base64.b64encode(f"me:{password}".encode()).decode()
    assert receiver.requests[1].headers["authorization"] == f"Basic {login}"
    assert stored.count("[redacted]") >= 4
    for secret in (SECRET, in_path, in_query, login.rstrip("=")):
        assert secret not in stored + relay.log
