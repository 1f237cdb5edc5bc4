"""One database of a cluster."""

import select
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import psycopg
from psycopg.rows import dict_row
from psycopg.types.json import Jsonb

from .cli import outboxd

if TYPE_CHECKING:
    from .postgres import Cluster

Connection = psycopg.Connection[Any]


def enqueue(connection: Connection, endpoint: str, payload: Any = None, **named: Any) -> int:
    """Calls outbox.enqueue in whatever transaction `connection` has open."""
    arguments = {"endpoint": endpoint, "payload": payload, **named}
    for name in ("payload", "headers", "context"):
        if arguments.get(name) is not None:
            arguments[name] = Jsonb(arguments[name])
    call = ", ".join(f"{name} => %({name})s" for name in arguments)
    return int(connection.execute(f"SELECT outbox.enqueue({call})", arguments).fetchall()[0][0])


class Database:
    """The query methods commit at once, on connections of their own, so they see only what is
    committed. They take `%s` parameters, are thread-safe, and work again after a restart."""

    def __init__(self, cluster: "Cluster", name: str) -> None:
        self.cluster = cluster
        self.name = name
        self.url = self.url_for()
        self._idle: list[Connection] = []
        self._opened: list[Connection] = []

    def url_for(self, user: str = "postgres", port: int | None = None) -> str:
        """As another role, or through a proxy."""
        return f"postgresql://{user}@127.0.0.1:{port or self.cluster.port}/{self.name}"

    def migrate(self) -> "Database":
        outboxd("migrate", "-d", self.url)
        return self

    def connect(self, autocommit: bool = False, user: str = "postgres") -> Connection:
        """A new connection for the caller's own transactions. It is closed with the database."""
        connection = psycopg.connect(self.url_for(user), autocommit=autocommit,
                                     application_name="test", prepare_threshold=None)
        self._opened.append(connection)
        return connection

    def execute(self, sql: str, *params: Any) -> int:
        """Returns the number of rows affected."""
        with self._borrow() as connection:
            return connection.execute(sql, params or None).rowcount

    def rows(self, sql: str, *params: Any) -> list[dict[str, Any]]:
        with self._borrow() as connection:
            return connection.cursor(row_factory=dict_row).execute(sql, params or None).fetchall()

    def row(self, sql: str, *params: Any) -> dict[str, Any] | None:
        return next(iter(self.rows(sql, *params)), None)

    def column(self, sql: str, *params: Any) -> list[Any]:
        with self._borrow() as connection:
            return [row[0] for row in connection.execute(sql, params or None)]

    def value(self, sql: str, *params: Any) -> Any:
        """None if there is no row."""
        return next(iter(self.column(sql, *params)), None)

    def enqueue(self, endpoint: str, payload: Any = None, **named: Any) -> int:
        with self._borrow() as connection:
            return enqueue(connection, endpoint, payload, **named)

    def enqueue_many(self, endpoint: str, count: int) -> None:
        """Their payloads are {"n": 1} to {"n": count}."""
        self.execute("INSERT INTO outbox.message (endpoint, payload) SELECT %s, "
                     "jsonb_build_object('n', n) FROM generate_series(1, %s::int) n",
                     endpoint, count)

    def count(self) -> int:
        """Messages in the outbox."""
        return int(self.value("SELECT count(*) FROM outbox.message"))

    def message(self, id: int) -> dict[str, Any] | None:
        """Its row of outbox.backlog."""
        return self.row("SELECT * FROM outbox.backlog WHERE id = %s", id)

    def state(self, id: int) -> str | None:
        """None once the message is gone."""
        message = self.message(id)
        return message["state"] if message else None

    def close(self) -> None:
        self._idle.clear()
        while self._opened:
            self._opened.pop().close()

    def drop(self) -> None:
        self.close()
        self.cluster.admin.execute(f'DROP DATABASE IF EXISTS "{self.name}" WITH (FORCE)')

    @contextmanager
    def _borrow(self) -> Iterator[Connection]:
        connection = self._take_idle() or self.connect(autocommit=True)
        try:
            yield connection
        finally:
            self._idle.append(connection)

    def _take_idle(self) -> Connection | None:
        while True:
            try:
                connection = self._idle.pop()
            except IndexError:
                return None
            if not connection.closed and not _was_dismissed(connection):
                return connection
            connection.close()


def _was_dismissed(connection: Connection) -> bool:
    """An idle connection has nothing to read, unless the server has ended it."""
    poll = select.poll()
    poll.register(connection.fileno(), select.POLLIN)
    return bool(poll.poll(0))
