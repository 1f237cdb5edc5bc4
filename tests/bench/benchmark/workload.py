"""The messages, and the application that writes them."""

import hashlib
import json
import re
import signal
import subprocess
from dataclasses import dataclass
from typing import Any

from harness import Database

from .stage import Stage, require

SECRET = "whsec_" + "YmVuY2htYXJr" * 4
FOLLOW_UP = "UPDATE bench.orders SET paid = paid + 1 WHERE id = {}"

# SQL for the next message's number, and for now.
NEXT = "nextval('bench.numbers')"
NOW = "clock_timestamp()"


@dataclass(frozen=True)
class Shape:
    """What is sent, and how."""

    messages: int = 300_000  # in the backlog
    size: int = 220  # of a payload, in bytes
    concurrency: int = 64
    protocol: str = "http"  # or tls, or http2
    delay_ms: int = 0  # the receiver's
    fail_every: int = 0
    keys: int = 0  # messages take the ordering keys in turn
    signed: bool = False
    follow_up: bool = False
    history: bool = False
    batch: int = 0
    endpoints: int = 1  # all but one are idle
    old_transaction: bool = False
    database_ms: int = 0  # the relay's round trip to it


NO_BACKLOG = Shape(messages=0)


def _order(size: int) -> dict[str, Any]:
    """With "n" and "t" added, about `size` bytes of JSON."""
    items = [{"sku": hashlib.sha256(b"%d" % line).hexdigest()[:16], "cents": 100 + line * 37 % 900,
              "title": f"Article {line:06}"} for line in range((size - 70) // 70)]
    order = {"event": "order.paid", "items": items, "note": ""}
    return order | {"note": "x" * (size - 21 - len(json.dumps(order)))}


def create_application(db: Database, size: int) -> None:
    """Payloads come from bench.as_jsonb and bench.as_json. In both, "n" and "t" come first."""
    order = json.dumps(_order(size))
    due = "coalesce((extract(epoch FROM due) * 1000000)::bigint, 0)"
    db.execute(f"""
        CREATE SCHEMA bench;
        CREATE SEQUENCE bench.numbers MINVALUE 0;
        CREATE FUNCTION bench.as_jsonb(n bigint, due timestamptz) RETURNS jsonb LANGUAGE sql
        RETURN jsonb_build_object('n', n, 't', {due}) || '{order}';
        CREATE FUNCTION bench.as_json(n bigint, due timestamptz) RETURNS json LANGUAGE sql
        RETURN concat('{{"n": ', n, ', "t": ', {due}, ', {order[1:]}')::json""")


def create_orders(db: Database, count: int) -> None:
    """For follow-ups to update."""
    db.execute("CREATE TABLE bench.orders (id bigint PRIMARY KEY, paid int) WITH (fillfactor = 70)")
    db.execute("INSERT INTO bench.orders SELECT generate_series(0, %s::int - 1), 0", count)


def written(db: Database) -> int:
    """How many numbers NEXT has given out."""
    return int(db.value("SELECT last_value + is_called::int FROM bench.numbers"))


class Writers:
    """pgbench, committing `statement` again and again: at random moments, if given a `rate`."""

    def __init__(self, stage: Stage, statement: str, seconds: float, rate: float | None = None,
                 clients: int = 1) -> None:
        script = stage.new_path("script")
        script.write_text(statement)
        self.process = stage.start(
            stage.setup.cluster.bin_directory / "pgbench", "--no-vacuum", "--protocol=prepared",
            "--random-seed=1", f"--file={script}", f"--client={clients}",
            f"--time={max(1, round(seconds))}", *([f"--rate={rate}"] if rate else []),
            stage.db.url, stderr=subprocess.STDOUT)

    def stop(self) -> None:
        """Early, and between transactions: this is how pgbench learns that its time is up."""
        self.process.send_signal(signal.SIGALRM)
        self.wait()

    def wait(self) -> float:
        """Returns the commits a second."""
        assert self.process.stdout
        output = self.process.stdout.read()
        found = re.search(r"^tps = ([\d.]+)", output, re.MULTILINE)
        require(self.process.wait() == 0, output)
        assert found
        return float(found[1])
