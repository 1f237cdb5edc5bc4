"""A database client whose transactions go into the record, however they end."""

import itertools
import random
import time
from collections.abc import Callable
from typing import Any

import psycopg

from harness.database import Connection

from .record import Act, Deed, Record, Told, Transaction

_numbers = itertools.count(1)


class RollBack(Exception):
    """Ends a transaction's work."""


class Client:
    def __init__(self, record: Record, name: str, url: str) -> None:
        self.record = record
        self.random = random.Random(f"{record.plan.seed} {name}")
        self.transaction = Transaction(0)
        self._url = url
        self._connection: Connection | None = None

    def attempt(self, work: Callable[[], object], rollback_chance: float = 0) -> bool:
        """Runs `work` in a transaction. True if that is known to have committed."""
        self.transaction = transaction = Transaction(next(_numbers))
        self.record.transactions.append(transaction)
        try:
            if not self._connection:
                self._connection = psycopg.connect(self._url, autocommit=True)
            self.query("BEGIN")
            self.query("INSERT INTO app.witness VALUES (%s)", transaction.number)
            try:
                work()
                if self.random.random() < rollback_chance:
                    raise RollBack
            except RollBack:
                self.query("ROLLBACK")
                return False
            transaction.told, transaction.commit_sent_at = Told.NOTHING, time.time()
            self.query("COMMIT")
            transaction.told, transaction.commit_answered_at = Told.COMMITTED, time.time()
            return True
        except psycopg.Error as error:
            if self._connection and not self._connection.broken:
                self.record.surprises.append(f"{error.sqlstate}: {error}")
            self.close()
            time.sleep(0.05)
            return False

    def query(self, sql: str, *params: Any) -> list[Any]:
        """The first column."""
        assert self._connection
        cursor = self._connection.execute(sql, params or None)
        return [row[0] for row in cursor.fetchall()] if cursor.description else []

    def note(self, deed: Deed, n: int) -> None:
        self.record.acts.append(Act(self.transaction, deed, n))

    def dawdle(self, at_most: float) -> None:
        time.sleep(self.random.uniform(0, at_most))

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None
