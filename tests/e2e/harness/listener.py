"""A loopback server with a thread per connection, which can stop and come back on its port."""

import socket
import struct
import threading
from contextlib import suppress
from typing import Self

from .ports import release_port, reserve_port


def hang_up(connection: socket.socket) -> None:
    """Wakes whichever thread is reading, which close() would not. Skips TLS's farewell."""
    with suppress(OSError):
        socket.socket.shutdown(connection, socket.SHUT_RDWR)


def reset_on_close(connection: socket.socket) -> None:
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


class Listener:
    def __init__(self) -> None:
        self.port = reserve_port()
        self.connections = 0  # accepted so far
        self._open: set[socket.socket] = set()
        self._listening: tuple[socket.socket, threading.Thread] | None = None
        self.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def serve(self, connection: socket.socket, number: int) -> None:
        raise NotImplementedError

    def start(self) -> None:
        server = socket.create_server(("127.0.0.1", self.port), backlog=4096)
        acceptor = threading.Thread(target=self._accept, args=(server,), daemon=True)
        self._listening = (server, acceptor)
        acceptor.start()

    def cut(self) -> None:
        """Ends the open connections. New ones still work."""
        for connection in self._open.copy():
            hang_up(connection)

    def stop(self) -> None:
        """Also refuses new connections, until start()."""
        if self._listening:
            server, acceptor = self._listening
            self._listening = None
            hang_up(server)
            acceptor.join()
            server.close()
        self.cut()

    def close(self) -> None:
        self.stop()
        release_port(self.port)

    def _accept(self, server: socket.socket) -> None:
        with suppress(OSError):
            while True:
                connection, _ = server.accept()
                self.connections += 1
                self._open.add(connection)
                threading.Thread(target=self._attend, args=(connection, self.connections),
                                 daemon=True).start()

    def _attend(self, connection: socket.socket, number: int) -> None:
        with connection, suppress(OSError):
            try:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.serve(connection, number)
            finally:
                self._open.discard(connection)
