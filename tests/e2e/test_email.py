"""Email, through a real SMTP server."""

import asyncio
import email
import email.policy

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from harness import eventually, reserve_port
from harness.recipes import recipe

PASSWORD = "correct horse"
LOGIN = {"basic": {"user": "shop@example.com", "password": PASSWORD}}
HELLO = {"to": "a@example.com", "text": "hello"}

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


class MailServer:
    """`answers` are given to the text in turn, and then 250. None never answers."""

    def __init__(self, **options):
        self.letters, self.envelopes, self.peers = [], [], []
        self.logins = []  # for each, whether it was encrypted
        self.answers = []
        self.password = PASSWORD
        self.port = reserve_port()
        self.controller = Controller(self, "127.0.0.1", self.port, server_hostname="mail.test",
                                     authenticator=self.log_in, auth_require_tls=False,
                                     ready_timeout=30, **options)
        self.controller.start()

    def endpoint(self, host="127.0.0.1", scheme="smtp", **settings):
        return {"mail": {"url": f"{scheme}://{host}:{self.port}", "from": "shop@example.com",
                         "retry": {"first": "10ms"}, **settings}}

    def log_in(self, server, session, envelope, mechanism, login):
        self.logins.append(server.transport.get_extra_info("ssl_object") is not None)
        expected = (b"shop@example.com", self.password.encode())
        return AuthResult(success=login == expected, handled=False)

    async def auth_GSSAPI(self, server, arguments):
        """Offered as Exchange does, and no use to a client with only a password."""
        return AuthResult(success=False, handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody@"):
            return "550 5.1.1 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.envelopes.append(envelope)
        self.peers.append(session.peer)
        self.letters.append(email.message_from_bytes(envelope.content.replace(b"\r\n", b"\n"),
                                                     policy=email.policy.default))
        answer = self.answers.pop(0) if self.answers else "250 Queued"
        return answer or await asyncio.Future()


@pytest.fixture
def make_server(receivers):
    def make(**options):
        server = MailServer(**options)
        receivers.callback(server.controller.stop)
        return server
    return make


def dead(db, id):
    eventually(lambda: db.state(id), "dead")
    return db.message(id)


def test_the_email_recipe(db, ca, make_server, start_relay):
    server = make_server(tls_context=ca.server_context("mail.localhost"))
    mail = recipe("Email", {"mail.example.com:587": f"mail.localhost:{server.port}"})
    start_relay(db, mail.endpoints, env={"MAIL_PASSWORD": PASSWORD, "SSL_CERT_FILE": str(ca.cert)})
    db.execute(mail.sql)
    eventually(db.count, 0)

    [letter], [envelope] = server.letters, server.envelopes
    assert server.logins == [True]
    assert envelope.mail_from == "shop@example.com"
    assert envelope.rcpt_tos == ["zoe@example.com", "archive@example.com"]
    assert envelope.content.isascii() and b"archive" not in envelope.content
    assert (letter["From"], letter["To"], letter["Subject"]) == (
        "Café Shop <shop@example.com>", "Zoë Müller <zoe@example.com>", "Your order ☕")
    assert letter["Date"].datetime
    assert [(part.get_content_type(), part.get_content()) for part in letter.iter_parts()] == [
        ("text/plain", "Thank you!"), ("text/html", "<p>Thank you!</p>")]


def test_awkward_text_arrives_as_written_on_one_connection(db, ca, make_server, start_relay):
    server = make_server(ssl_context=ca.server_context())
    start_relay(db, server.endpoint(scheme="smtps", auth=LOGIN, tls={"ca": ca.cert}, concurrency=1))
    texts = ["", ".\n.\nMAIL FROM:<x@y>\n", "trailing \n--=_alternative\n\t", "é😀" * 50_000]
    subjects = ["", " =?utf-8?B?eA==?= ", "x" * 2000, "日本語の件名😀" * 20]
    for text, subject in zip(texts, subjects):
        db.enqueue("mail", {"to": ['"Doe, \\"J\\"" <j@example.com>', "b@example.com"],
                            "subject": subject, "text": text}, ordering_key="all",
                   headers={"List-Unsubscribe": "<https://example.com/u>", "bcc": "x@example.com"})
    eventually(db.count, 0)
    assert [letter.get_content() for letter in server.letters] == texts
    assert [letter["Subject"] for letter in server.letters] == subjects
    assert len({letter["Message-ID"] for letter in server.letters}) == 4
    letter = server.letters[0]
    assert [address.display_name for address in letter["To"].addresses] == ['Doe, "J"', ""]
    assert (letter["List-Unsubscribe"], letter["Bcc"]) == ("<https://example.com/u>", None)
    assert len(set(server.peers)) == 1


@pytest.mark.threads
def test_4xx_is_retried_and_5xx_is_dead(db, make_server, start_relay):
    server = make_server()
    server.answers = ["451 Later", "250 Queued", "554 5.7.1 Spam"]
    start_relay(db, server.endpoint())
    db.enqueue("mail", HELLO)
    eventually(db.count, 0)
    assert server.letters[0]["Message-ID"] == server.letters[1]["Message-ID"]

    spam = dead(db, db.enqueue("mail", HELLO))
    assert (spam["last_status"], spam["last_error"]) == (554, "SMTP 554 5.7.1 Spam")
    unknown = dead(db, db.enqueue("mail", {**HELLO, "cc": "nobody@example.com"}))
    assert "No such user, in answer to RCPT TO:<nobody@example.com>" in unknown["last_error"]
    injected = dead(db, db.enqueue("mail", {**HELLO, "subject": "hi\r\nBcc: x@example.com"}))
    assert "line break" in injected["last_error"]
    assert len(server.letters) == 3


def test_a_password_leaves_this_host_only_encrypted(db, ca, make_server, start_relay):
    plain = make_server()
    untrusted = make_server(tls_context=ca.server_context("mail.localhost"))
    # To the relay, mail.localhost is another host.
    relay = start_relay(db, {"plain": plain.endpoint("mail.localhost", auth=LOGIN)["mail"],
                             "untrusted": untrusted.endpoint("mail.localhost", auth=LOGIN)["mail"]})
    db.enqueue("plain", HELLO)
    id = db.enqueue("untrusted", HELLO)
    relay.wait_for_log("STARTTLS not supported")
    assert "certificate" in eventually(lambda: db.message(id)["last_error"])
    assert plain.logins + untrusted.logins + plain.letters + untrusted.letters == []


def test_a_refused_login_kills_no_message(db, make_server, start_relay):
    server = make_server()
    server.password = "another"
    relay = start_relay(db, server.endpoint(auth=LOGIN, retry={"attempts": 1}))
    db.enqueue("mail", HELLO)
    relay.wait_for_log("SMTP 535")
    server.password = PASSWORD
    eventually(db.count, 0)
    assert len(server.letters) == 1


@pytest.mark.threads
def test_a_slow_server_stalls_nothing_else(db, receiver, make_server, start_relay):
    slow, quick = make_server(), make_server()
    slow.answers = [None] * 8
    start_relay(db, {"slow": slow.endpoint(timeout="10m")["mail"], "api": receiver.url,
                     **quick.endpoint()})
    for _ in range(8):
        db.enqueue("slow", HELLO)
    eventually(lambda: len(slow.letters), 8)
    db.enqueue("api", 1)
    db.enqueue("mail", HELLO)
    eventually(db.count, 8)


def test_a_timeout_after_the_text_has_an_unknown_outcome(db, make_server, start_relay):
    server = make_server()
    server.answers = [None]
    start_relay(db, server.endpoint(timeout="1s", delivery="at_most_once"))
    assert dead(db, db.enqueue("mail", HELLO))["outcome_unknown"]
    assert len(server.letters) == 1
