"""What scripts/demo shows. Each claim that it prints is checked."""

import signal
import sys
import tempfile
from pathlib import Path

from harness import Cluster, Database, Receiver, Relay, Request, eventually


def heading(text: str) -> None:
    print(f"\n\033[1m{text}\033[0m" if sys.stdout.isatty() else f"\n{text}")


def application_runs(db: Database, *statements: str) -> None:
    with db.connect(autocommit=True) as connection:
        for statement in statements:
            print(f"  app>      {statement};")
            connection.execute(statement)


def pay(db: Database, order: int, ending: str) -> None:
    application_runs(db, "BEGIN", f"UPDATE orders SET state = 'paid' WHERE id = {order}",
                     f"SELECT outbox.enqueue('billing', '{{\"order\": {order}}}')", ending)


def show(request: Request) -> None:
    eventually(lambda: request.status)
    print(f"  receiver> {request.method} {request.path} {request.body.decode()}"
          f"  Idempotency-Key: {request.key}  -> {request.status}")


def tell_the_story(db: Database, receiver: Receiver) -> None:
    heading("1. A committed order is delivered")
    pay(db, 1, "COMMIT")
    show(receiver.wait_for(1)[0])

    heading("2. A rolled-back order is not")
    pay(db, 2, "ROLLBACK")
    eventually(db.count, 0)
    assert receiver.payloads == [{"order": 1}]
    print("  The outbox is empty, and the receiver has heard nothing.")

    heading("3. A failing call is retried, with the same key")
    receiver.script(500, 500, 200)
    pay(db, 3, "COMMIT")
    for count in (2, 3, 4):
        show(receiver.wait_for(count)[count - 1])
    eventually(db.count, 0)
    assert receiver.payloads == [{"order": 1}] + 3 * [{"order": 3}]
    assert len({request.key for request in receiver.requests[1:]}) == 1


def main() -> None:
    print("Starting a throwaway PostgreSQL, a receiver and the relay")
    with Cluster() as cluster, Receiver() as receiver, tempfile.TemporaryDirectory() as directory:
        db = cluster.create_database("shop").migrate()
        db.execute("CREATE TABLE orders AS SELECT generate_series(1, 3) AS id, 'new' AS state")
        config = f"database: {db.url}\nendpoints:\n  billing:\n    url: {receiver.url}/charges\n"
        heading("outboxd.yaml")
        print("".join(f"  {line}\n" for line in config.splitlines()), end="")
        with Relay(Path(directory), config):
            tell_the_story(db, receiver)
    print("\nDone. The database and the relay are gone again.")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
