"""A TLS server that speaks HTTP/2 and, to clients that ask for it, HTTP/1.1."""

import select
import socket
import ssl
from collections.abc import Callable
from contextlib import suppress

import h2.config
import h2.connection
import h2.events
import h2.frame_buffer

from .receiver import Receiver, Request

_RST_STREAM = 3

Stream = Callable[[h2.connection.H2Connection, int], None]


def respond(status: int, body: bytes = b"") -> Stream:
    def send(session: h2.connection.H2Connection, stream: int) -> None:
        session.send_headers(stream, [(":status", str(status))])
        session.send_data(stream, body, end_stream=True)
    return send


class Http2Receiver(Receiver):
    """`on_request` answers once a request is whole; `on_headers`, if set, without reading it.
    Nothing is answered until `gather` requests are open on one connection. HTTP/1.1 gets `answer`.
    If a request's socket is given a timeout, it then closes, with TLS's farewell but no GOAWAY.
    """

    def __init__(self, tls: ssl.SSLContext, offer: tuple[str, ...] = ("h2", "http/1.1")) -> None:
        tls.set_alpn_protocols(offer)
        self.on_request = respond(200)
        self.on_headers: Stream | None = None
        self.on_ping_answered: Callable[[], None] = lambda: None
        self.gather = 1
        self.resets: list[int] = []  # of streams, even those that had ended
        super().__init__(tls=tls)

    def serve(self, connection: socket.socket, number: int) -> None:
        assert self._tls
        with self._tls.wrap_socket(connection.dup(), server_side=True) as stream:
            try:
                if stream.selected_alpn_protocol() == "h2":
                    self._serve_http2(stream, number)
                else:
                    self._serve_http1(stream, number)
            except TimeoutError:
                stream.setblocking(False)
                with suppress(ssl.SSLWantReadError):
                    stream.unwrap()
                connection.shutdown(socket.SHUT_WR)
                select.select([connection], [], [])  # until the client has noticed

    def _serve_http2(self, stream: ssl.SSLSocket, number: int) -> None:
        session = h2.connection.H2Connection(
            h2.config.H2Configuration(client_side=False, header_encoding="utf-8"))
        session.initiate_connection()
        reading: dict[int, Request] = {}
        whole: list[int] = []
        frames = h2.frame_buffer.FrameBuffer(server=True)
        frames.max_frame_size = session.max_inbound_frame_size
        while data := stream.recv(65536):
            frames.add_data(data)
            self.resets += [each.stream_id for each in frames if each.type == _RST_STREAM]
            for event in session.receive_data(data):
                if isinstance(event, h2.events.RequestReceived) and self.on_headers:
                    self.on_headers(session, event.stream_id)
                elif isinstance(event, h2.events.RequestReceived):
                    headers = dict(event.headers)
                    reading[event.stream_id] = Request(headers[":method"], headers[":path"],
                                                       event.headers, b"", number, stream)
                elif isinstance(event, h2.events.DataReceived) and event.stream_id in reading:
                    reading[event.stream_id].body += event.data
                    session.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
                elif isinstance(event, h2.events.StreamEnded) and event.stream_id in reading:
                    self.requests.append(reading.pop(event.stream_id))
                    whole.append(event.stream_id)
                elif isinstance(event, h2.events.PingAckReceived):
                    self.on_ping_answered()
            if len(whole) >= self.gather:
                while whole:
                    self.on_request(session, whole.pop())
            stream.sendall(session.data_to_send())
