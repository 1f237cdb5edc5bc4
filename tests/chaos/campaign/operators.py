"""An operator who deletes, discards and retries while the relays work. None ever uses force."""

from .client import Client
from .record import Deed

# Removing a message frees a supplied key, which its writer is about to repeat. Timers must fire.
REMOVABLE = "idempotency_key NOT LIKE 'key-%%' AND endpoint NOT IN ('alarm', 'tick')"
# Among the oldest and the newest, many are with a relay.
VICTIMS = f"""
    SELECT id FROM ((SELECT id FROM outbox.message WHERE {REMOVABLE} ORDER BY id LIMIT 100) UNION
                    (SELECT id FROM outbox.message WHERE {REMOVABLE} ORDER BY id DESC LIMIT 100)) m
    ORDER BY random() LIMIT %s"""
# A dead at_most_once message is worth retrying only if it is known to have had no effect.
REVIVABLE = "phase = 'dead' AND NOT (endpoint = 'once' AND outcome_unknown)"
NUMBER = "(payload ->> 'n')::int"


class Operator(Client):
    def step(self) -> None:
        self.attempt(self.random.choice((self._delete, self._discard, self._hurry)), 0.2)
        self.attempt(self.revive)
        self.dawdle(0.5)

    def revive(self) -> None:
        self._apply("retry", Deed.RETRIED, f"SELECT id FROM outbox.message WHERE {REVIVABLE}")

    def _delete(self) -> None:
        # One row, since a plain DELETE of several can deadlock with any other writer of them.
        for n in self.query(
                f"DELETE FROM outbox.message WHERE id = ({VICTIMS}) RETURNING {NUMBER}", 1):
            self.note(Deed.REMOVED, n)
        self.dawdle(0.1)  # relays meet the locked row

    def _discard(self) -> None:
        self._apply("discard", Deed.REMOVED, VICTIMS, 3)

    def _hurry(self) -> None:
        """Whatever their state, so long as they are not waiting for their time."""
        self._apply("retry", Deed.RETRIED,
                    f"SELECT id FROM outbox.message WHERE id IN ({VICTIMS}) AND attempts > 0", 50)

    def _apply(self, function: str, deed: Deed, selection: str, *params: int) -> None:
        for n in self.query(
                f"WITH chosen AS MATERIALIZED (SELECT id, {NUMBER} AS n FROM outbox.message "
                f"WHERE id = ANY (ARRAY({selection}))) "
                f"SELECT n FROM chosen WHERE outbox.{function}(id)", *params):
            self.note(deed, n)
