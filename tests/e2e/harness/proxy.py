"""A TCP proxy that fails the way networks do."""

import socket
import threading
from contextlib import suppress

from .listener import Listener, hang_up


class Proxy(Listener):
    """Forwards to a loopback port. See also cut(), stop() and start()."""

    def __init__(self, target_port: int) -> None:
        self.target_port = target_port
        self.answers_dropped = 0
        self.requests_held = 0
        self._flowing = threading.Event()
        self._flowing.set()
        self._doomed_requests: list[bytes] = []
        self._holds: dict[bytes, tuple[bytes, threading.Event]] = {}
        super().__init__()

    def silence(self) -> None:
        """Until resume(), passes nothing on, not even the end of a connection. Still accepts."""
        self._flowing.clear()

    def resume(self) -> None:
        """What was held up is passed on, late."""
        self._flowing.set()

    def drop_answer_to(self, request: bytes) -> None:
        """The next time a client sends these bytes, the server gets them, but the connection is
        cut in place of its answer."""
        self._doomed_requests.append(request)

    def hold_up(self, request: bytes, at: bytes = b"") -> threading.Event:
        """The next connection to send `request` goes silent: before it, or at the `at` that follows
        it. Once the event is set, the server gets the rest after all."""
        release = threading.Event()
        self._holds[request] = (at, release)
        return release

    def close(self) -> None:
        super().close()
        self.resume()

    def serve(self, connection: socket.socket, number: int) -> None:
        self._flowing.wait()
        with socket.create_connection(("127.0.0.1", self.target_port)) as server:
            server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            doomed = threading.Event()
            answers = threading.Thread(target=self._pass_answers, daemon=True,
                                       args=(server, connection, doomed))
            answers.start()
            with suppress(OSError):
                while data := self._receive(connection):
                    if self._is_doomed(data):
                        doomed.set()
                    self._pass_request(data, server)
            self._flowing.wait()
            hang_up(server)
            answers.join()

    def _pass_answers(self, server: socket.socket, client: socket.socket,
                      doomed: threading.Event) -> None:
        with suppress(OSError):
            while data := self._receive(server):
                if doomed.is_set():
                    self.answers_dropped += 1
                    break
                client.sendall(data)
        self._flowing.wait()
        hang_up(client)

    def _receive(self, source: socket.socket) -> bytes:
        data = source.recv(1 << 16)
        self._flowing.wait()
        return data

    def _pass_request(self, data: bytes, server: socket.socket) -> None:
        for request in self._holds.copy():
            if request in data and (hold := self._holds.pop(request, None)):
                at, release = hold
                passed = data.index(at, data.index(request)) if at else 0
                server.sendall(data[:passed])
                data = data[passed:]
                self.requests_held += 1
                release.wait()
        server.sendall(data)

    def _is_doomed(self, data: bytes) -> bool:
        for request in self._doomed_requests.copy():
            if request in data:
                with suppress(ValueError):  # another connection got there first
                    self._doomed_requests.remove(request)
                    return True
        return False
