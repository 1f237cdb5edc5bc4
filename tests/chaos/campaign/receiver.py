"""A receiver that fails, hangs, throttles and records, in a process of its own.

Arrivals carry the kernel's timestamp, and a request counts as open only up to the last moment at
which its connection was seen to be. So a receiver that runs late cannot make a relay look wrong.
"""

import asyncio
import json
import random
import re
import socket
import struct
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path

from harness import reserve_port, spawn
from harness.ports import release_port
from harness.process import environment
from harness.wait import PATIENCE

from .plan import CALLED, ENDPOINTS, TIMEOUT, Endpoint, Plan
from .record import ARRIVAL, Answer, arrivals_path, fingerprint

SO_TIMESTAMPNS = 35
TIMESPEC = struct.Struct("ll")
WATCH_INTERVAL = 0.02

HEAD = re.compile(rb"POST /(\d+)(\S*) ")  # each relay has its number in the URL
LENGTH, KEY, SCHEDULED_AT = (re.compile(rb"\r\n%s: ([^\r]*)" % name, re.IGNORECASE) for name in (
    b"Content-Length", b"Idempotency-Key", b"Outbox-Scheduled-At"))
MEMBER = re.compile(rb'\{"id": ?"([^"]*)", ?"payload": ?(\{[^}]*\})\}')
NUMBER = re.compile(rb'"n": (\d+)')


@dataclass(frozen=True)
class Reaction:
    answer: Answer
    status: bytes | None  # and any headers; None cuts the connection
    delay: float = 0


ACCEPT = Reaction(Answer.ACCEPTED, b"200 OK")
HANG = Reaction(Answer.UNCLEAR, None, 2 * TIMEOUT)
UNAVAILABLE = Reaction(Answer.UNCLEAR, b"503 Unavailable")
MISHAPS = {
    Reaction(Answer.UNCLEAR, b"500 Broken"): 8,
    Reaction(Answer.UNCLEAR, None): 3,
    Reaction(Answer.ACCEPTED, b"200 OK", TIMEOUT / 4): 2,
    Reaction(Answer.REJECTED, b"422 Refused"): 3,
    Reaction(Answer.THROTTLED, b"429 Busy"): 2,
    UNAVAILABLE: 1,
    HANG: 1,
}
# Besides these: "fickle", with a mishap now and then, and "refusing" connections.
MOODS = {"kind": ACCEPT, "hanging": HANG, "unavailable": UNAVAILABLE,
         "throttling": Reaction(Answer.THROTTLED, b"429 Busy\r\nRetry-After: 1")}


class Service:
    """One endpoint, on a port of its own."""

    def __init__(self, plan: Plan, endpoint: Endpoint, port: int, directory: Path) -> None:
        self.endpoint = endpoint
        self.port = port
        self.file = open(arrivals_path(directory, endpoint.name), "wb")
        self.random = random.Random(f"{plan.seed} {endpoint.name}")
        self.mishap_chance = 10 / max(plan.supply(endpoint), 70)
        self.connections: set[Connection] = set()
        self.listener: socket.socket | None = None
        self.set_mood("fickle")

    def set_mood(self, mood: str) -> None:
        self.mood = mood
        loop = asyncio.get_running_loop()
        if mood != "refusing" and not self.listener:
            self.listener = socket.create_server(("127.0.0.1", self.port), backlog=1024)
            self.listener.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
            self.listener.setblocking(False)
            loop.add_reader(self.listener, self.accept, self.listener)
        elif mood == "refusing" and self.listener:
            loop.remove_reader(self.listener)
            self.listener.close()
            self.listener = None
            for connection in self.connections.copy():
                connection.close()

    def accept(self, listener: socket.socket) -> None:
        with suppress(BlockingIOError):
            while True:
                self.connections.add(Connection(self, listener.accept()[0]))

    def react(self) -> Reaction:
        if self.mood != "fickle":
            return MOODS[self.mood]
        if self.random.random() < self.mishap_chance:
            return self.random.choices(list(MISHAPS), list(MISHAPS.values()))[0]
        if self.endpoint.latency:
            return Reaction(ACCEPT.answer, ACCEPT.status,
                            self.random.uniform(0, self.endpoint.latency))
        return ACCEPT

    def record(self, head: bytes, body: bytes, at: float, until: float, answer: Answer) -> None:
        line, scheduled = HEAD.match(head), SCHEDULED_AT.search(head)
        assert line, head
        scheduled_at = datetime.fromisoformat(scheduled[1].decode()).timestamp() if scheduled else 0
        members = MEMBER.findall(body) if body[:1] == b"[" else [(KEY.findall(head)[0], body)]
        for place, (key, payload) in enumerate(members):
            self.file.write(ARRIVAL.pack(
                at, until, int(NUMBER.findall(payload)[0]), fingerprint(key),
                fingerprint(line[2] + payload), scheduled_at, int(line[1]), place, answer))


class Connection:
    def __init__(self, service: Service, peer: socket.socket) -> None:
        self.service = service
        self.peer = peer
        self.loop = asyncio.get_running_loop()
        self.received = b""
        self.request: tuple[bytes, bytes] | None = None
        self.at = self.seen_open_at = 0.0
        self.timer: asyncio.TimerHandle | None = None
        peer.setblocking(False)
        self.loop.add_reader(peer, self.read)

    def read(self) -> None:
        try:
            data, stamps, _, _ = self.peer.recvmsg(1 << 16, socket.CMSG_SPACE(TIMESPEC.size))
        except ConnectionError:
            data = b""
        if not data:
            self.close()
            return
        self.received += data
        head, separator, body = self.received.partition(b"\r\n\r\n")
        if not separator or len(body) < int(LENGTH.findall(head)[0]):
            return
        seconds, nanoseconds = TIMESPEC.unpack(stamps[0][2])
        self.at = self.seen_open_at = seconds + nanoseconds / 1e9
        self.received = b""
        self.request = (head, body)
        self.attend(self.service.react())

    def attend(self, reaction: Reaction) -> None:
        now = time.time()
        if reaction.delay and not self.is_open():
            self.close()
            return
        if reaction.delay:
            self.seen_open_at = now
        remaining = self.at + reaction.delay - now
        if remaining > 0 and self.service.mood != "kind":
            self.timer = self.loop.call_later(min(remaining, WATCH_INTERVAL), self.attend, reaction)
        elif reaction.status is None:
            self.close()
        else:
            assert self.request
            echo = self.request[1]
            self.conclude(reaction.answer)
            with suppress(ConnectionError):
                self.peer.sendall(b"HTTP/1.1 %s\r\nContent-Length: %d\r\n\r\n%s"
                                  % (reaction.status, len(echo), echo))

    def is_open(self) -> bool:
        try:
            return bool(self.peer.recv(1, socket.MSG_PEEK))
        except OSError as error:
            return isinstance(error, BlockingIOError)

    def conclude(self, answer: Answer) -> None:
        if self.request:
            self.service.record(*self.request, self.at, self.seen_open_at, answer)
        self.request = None

    def close(self) -> None:
        self.conclude(Answer.UNCLEAR)
        if self.timer:
            self.timer.cancel()
        self.loop.remove_reader(self.peer)
        self.peer.close()
        self.service.connections.remove(self)


async def serve(plan: Plan, ports: dict[str, int], directory: Path) -> None:
    """Obeys lines of "ENDPOINT MOOD" until its input ends."""
    loop = asyncio.get_running_loop()
    errors: list[object] = []
    loop.set_exception_handler(lambda _, context: errors.append(context))
    services = {name: Service(plan, ENDPOINTS[name], port, directory)
                for name, port in ports.items()}
    print("ready", flush=True)
    while line := await asyncio.to_thread(sys.stdin.readline):
        name, mood = line.split()
        services[name].set_mood(mood)
    for service in services.values():
        service.set_mood("refusing")
        service.file.close()
    assert not errors, errors[0]


class Receiver:
    """The campaign's handle on that process. The record is complete after close()."""

    def __init__(self, plan: Plan, directory: Path) -> None:
        self.ports = {name: reserve_port() for name in CALLED}
        self._process = spawn(
            [sys.executable, "-m", __name__, json.dumps([asdict(plan), self.ports]), directory],
            env=environment({"PYTHONPATH": ":".join(sys.path)}),
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        assert self._process.stdout and self._process.stdout.readline(), "the receiver failed"

    def set_mood(self, endpoint: str, mood: str) -> None:
        assert self._process.stdin
        self._process.stdin.write(f"{endpoint} {mood}\n".encode())

    def close(self) -> None:
        self._process.communicate(timeout=PATIENCE)
        for port in self.ports.values():
            release_port(port)
        assert self._process.returncode == 0, "the receiver failed"


if __name__ == "__main__":
    fields, chosen_ports = json.loads(sys.argv[1])
    asyncio.run(serve(Plan(**fields), chosen_ports, Path(sys.argv[2])))
