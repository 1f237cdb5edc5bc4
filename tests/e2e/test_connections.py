"""TLS, HTTP/2, name lookups, proxies and descriptors."""

import os
import shutil
import socket
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

import pytest
from h2.errors import ErrorCodes

from harness import CUT, PLAIN_BINARY, Authority, Gate, eventually
from harness.http2 import Http2Receiver, respond
from harness.recipes import recipe

QUICK = {"retry": {"first": "10ms", "max": "100ms"}}


def last_error(db, id):
    return eventually(lambda: db.message(id)["last_error"])


def test_a_certificate_must_be_trusted_and_name_the_host(db, ca, make_receiver, start_relay):
    receiver = make_receiver(tls=ca.server_context())
    misnamed = make_receiver(tls=ca.server_context("other.test"))
    start_relay(db, {"untrusted": f"{receiver.url}/private?query",
                     "misnamed": {"url": misnamed.url, "tls": {"ca": ca.cert}}})
    for name in ("untrusted", "misnamed"):
        id = db.enqueue(name, 1)
        assert "certificate" in last_error(db, id)
        assert "private" not in last_error(db, id)
        assert not db.message(id)["outcome_unknown"]
    assert receiver.requests + misnamed.requests == []


def test_the_systems_authorities_are_only_the_default(db, ca, tmp_path, make_receiver, start_relay):
    receiver = make_receiver(tls=ca.server_context())
    private = {"url": receiver.url, "tls": {"ca": Authority(tmp_path / "other", "Other CA").cert}}
    start_relay(db, {"api": receiver.url, "private": private}, env={"SSL_CERT_FILE": str(ca.cert)})
    db.enqueue("api", 1)
    eventually(db.count, 0)
    assert "certificate" in last_error(db, db.enqueue("private", 1))


def test_the_certificate_recipe_and_its_rotation(db, ca, tmp_path, make_receiver, start_relay):
    def install(authority, name):
        client = ca.issue(name)
        for source, file in ((authority.cert, "ca.pem"), (client.cert, "client.pem"),
                             (client.key, "client.key")):
            shutil.copy(source, tmp_path / file)

    clients = []
    receiver = make_receiver(lambda request: clients.append(request.socket.getpeercert()),
                             tls=ca.server_context(verify_client=True))
    install(ca, "first")
    ledger = recipe("A private CA and client certificates",
                    {"https://ledger.internal": receiver.url, "/etc/outboxd": tmp_path})
    relay = start_relay(db, ledger.endpoints)
    db.execute(ledger.sql)
    eventually(db.count, 0)

    install(ca, "second")
    relay.reload()
    db.execute(ledger.sql)
    eventually(db.count, 0)
    assert [client["subject"][0][0][1] for client in clients] == ["first", "second"]

    install(Authority(tmp_path / "other", "Other CA"), "third")
    relay.reload()
    assert "certificate" in last_error(db, db.value(ledger.sql))


def test_an_unusable_certificate_holds_the_endpoint(db, ca, tmp_path, make_receiver, start_relay):
    receiver = make_receiver(tls=ca.server_context())
    junk = tmp_path / "junk.pem"
    identity = ca.issue()
    sound = identity.cert.read_text() + identity.key.read_text()
    junk.write_text(sound)
    relay = start_relay(db, {"cert": {"url": receiver.url, "tls": {"ca": ca.cert, "cert": junk}}},
                        defaults={"retry": {"attempts": 1}})
    junk.write_text("not PEM")
    db.enqueue("cert", 1)
    relay.wait_for_log("client certificate")

    junk.write_text(sound)
    relay.reload()
    eventually(db.count, 0)


@pytest.fixture
def http2(receivers, ca):
    return receivers.enter_context(Http2Receiver(ca.server_context()))


@pytest.mark.threads
def test_a_cold_burst_shares_one_http2_connection(db, ca, http2, start_relay):
    http2.gather = 20
    db.enqueue_many("api", 20)
    start_relay(db, {"api": {"url": http2.url, "tls": {"ca": ca.cert}}})
    eventually(db.count, 0)
    assert sorted(payload["n"] for payload in http2.payloads) == list(range(1, 21))

    http2.gather = 1
    db.enqueue("api", body=b"x" * 2_000_000)
    eventually(db.count, 0)
    assert len(http2.requests[-1].body) == 2_000_000
    assert http2.connections == 1


@pytest.mark.parametrize("protocol", ["http/1.1", "h2"])
def test_a_connection_closed_while_idle_costs_no_attempt(db, ca, receivers, start_relay, protocol):
    def close_soon(_):
        server.requests[-1].socket.settimeout(0.05)

    server = receivers.enter_context(Http2Receiver(ca.server_context(), offer=(protocol,)))
    server.answer = close_soon
    server.on_request = lambda *stream: close_soon(respond(200)(*stream))
    start_relay(db, {"api": {"url": server.url, "tls": {"ca": ca.cert}, "rate": "1000/s",
                             "retry": {"attempts": 1}}})
    for n in range(2):
        db.enqueue("api", n)
        eventually(db.count, 0)
        eventually(lambda: server.requests[-1].abandoned)
    assert server.payloads == [0, 1]


@pytest.mark.parametrize("length", [[], [("content-length", "4")]])
def test_a_reset_http2_response_keeps_its_status_but_not_half_a_body(db, ca, http2, start_relay,
                                                                     length):
    def reset_midway(session, stream):
        session.send_headers(stream, [(":status", "422"), *length])
        session.send_data(stream, b"12")
        session.ping(b"read it?")
        http2.on_ping_answered = lambda: session.reset_stream(stream, ErrorCodes.INTERNAL_ERROR)

    http2.on_request = reset_midway
    start_relay(db, {"api": {"url": http2.url, "tls": {"ca": ca.cert}}})
    id = db.enqueue("api", 1)
    eventually(lambda: db.state(id), "dead")
    assert db.message(id)["last_status"] == 422
    assert not db.message(id)["last_response"]


def test_only_an_unfinished_http2_stream_is_reset(db, ca, http2, start_relay):
    """Servers drop a connection, with its calls, for resetting many."""
    def answer(session, stream):
        if stream == 5:  # too long to be read to its end, which never comes
            session.send_headers(stream, [(":status", "200")])
            for _ in range(80):
                session.send_data(stream, b"x" * 16000)
        else:
            respond(200, b"{}" * (stream == 1))(session, stream)

    http2.on_request = answer
    start_relay(db, {"api": {"url": http2.url, "tls": {"ca": ca.cert}}})
    for n in range(4):
        db.enqueue("api", n)
        eventually(db.count, 0)
    assert (http2.connections, http2.resets) == (1, [5])


def test_at_most_once_is_not_resent_on_a_refused_stream(db, ca, http2, start_relay):
    http2.on_request = lambda session, id: session.reset_stream(id, ErrorCodes.REFUSED_STREAM)
    start_relay(db, {"api": {"url": http2.url, "tls": {"ca": ca.cert}, "delivery": "at_most_once"}})
    id = db.enqueue("api", 1)
    eventually(lambda: db.state(id), "dead")
    assert db.message(id)["outcome_unknown"]
    assert http2.payloads == [1]


def test_an_early_http2_answer_to_a_large_body_does_not_hang(db, ca, http2, start_relay):
    http2.on_headers = respond(200)
    start_relay(db, {"api": {"url": http2.url, "tls": {"ca": ca.cert}, "timeout": "10m", **QUICK}})
    db.enqueue("api", body=b"x" * 2_000_000)
    eventually(db.count, 0)
    assert [len(request.body) for request in http2.requests] == [2_000_000]


class Resolver:
    """See resolver.c."""

    def __init__(self, directory):
        self.directory = directory
        library = directory / "resolver.so"
        subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library,
                        Path(__file__).with_name("resolver.c")], check=True)
        (directory / "lookups").touch()
        self.options = {"binary": PLAIN_BINARY,
                        "env": {"LD_PRELOAD": str(library), "RESOLVER_DIRECTORY": str(directory)}}

    def set(self, name, address):
        (self.directory / "draft").write_text(address)
        (self.directory / "draft").rename(self.directory / name)

    @property
    def lookups(self):
        return (self.directory / "lookups").read_text().split()


@pytest.fixture
def resolver(tmp_path):
    return Resolver(tmp_path)


def test_a_stalled_lookup_holds_up_no_other_endpoint(db, receiver, resolver, start_relay):
    stalled = {f"stalled{n}": {"url": f"http://stalled{n}.test", "timeout": "200ms"}
               for n in range(8)}  # enough to be on every sender thread
    start_relay(db, {**stalled, "healthy": receiver.url}, **resolver.options)
    for id in [db.enqueue(name, 1) for name in stalled]:
        assert "Resolving timed out" in last_error(db, id)
        assert not db.message(id)["outcome_unknown"]
    id = db.enqueue("healthy", 1)
    eventually(lambda: db.state(id), None)


def test_a_burst_shares_one_lookup(db, receiver, resolver, start_relay):
    receiver.answer = gate = Gate()
    db.enqueue_many("api", 20)
    start_relay(db, {"api": f"http://api.test:{receiver.port}"}, **resolver.options)
    eventually(lambda: resolver.lookups)
    resolver.set("api.test", "127.0.0.1")
    receiver.wait_for(20)
    gate.open()
    assert resolver.lookups == ["api.test"]


def test_a_dead_address_is_looked_up_again(db, receiver, resolver, start_relay):
    resolver.set("api.test", "127.0.0.2")
    start_relay(db, {"api": {"url": f"http://api.test:{receiver.port}", **QUICK}},
                **resolver.options)
    assert "connect" in last_error(db, db.enqueue("api", 1))
    resolver.set("api.test", "127.0.0.1")
    eventually(db.count, 0)


def tunnel_to(port):
    def pump(source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    def answer(request):
        if request.method != "CONNECT":
            return 200
        with socket.create_connection(("127.0.0.1", port)) as upstream:
            request.socket.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
            threading.Thread(target=pump, args=(upstream, request.socket), daemon=True).start()
            pump(request.socket, upstream)
        return CUT
    return answer


def test_the_proxy_variables_work(db, ca, receiver, make_receiver, start_relay):
    secure = make_receiver(422, tls=ca.server_context("secure.localhost"))
    proxy = make_receiver(tunnel_to(secure.port))
    start_relay(db, {"plain": f"http://plain.localhost:{receiver.port}/a", "exempt": receiver.url,
                     "secure": {"url": f"https://secure.localhost:{secure.port}",
                                "tls": {"ca": ca.cert}}},
                env={"http_proxy": proxy.url, "HTTPS_PROXY": proxy.url, "no_proxy": "127.0.0.1"})
    db.enqueue("plain", "plain")
    db.enqueue("exempt", "exempt")
    eventually(db.count, 0)
    assert last_error(db, db.enqueue("secure", 1)) == "HTTP 422"  # not the tunnel's 200
    assert [request.path for request in proxy.requests] == [
        f"http://plain.localhost:{receiver.port}/a", f"secure.localhost:{secure.port}"]
    assert receiver.payloads == ["exempt"]


@pytest.mark.threads
def test_many_endpoints_share_few_descriptors(db, receiver, start_relay):
    names = [f"e{n}" for n in range(150)]
    for name in names:
        db.enqueue_many(name, 4)
    relay = start_relay(db, {name: receiver.url for name in names},
                        defaults={"retry": {"attempts": 1}}, wrapper=["prlimit", "--nofile=256"])
    eventually(db.count, 0)
    assert len(receiver.requests) == 600
    assert len(os.listdir(f"/proc/{relay.pid}/fd")) < 200
    assert "Too many open files" not in relay.log
