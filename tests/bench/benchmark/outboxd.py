"""outboxd as a contender."""

import subprocess
import time
from typing import Any

from harness import Database, Relay
from harness.process import environment

from .contender import Contender
from .stage import Failure, Stage, require
from .usage import Reading
from .workload import FOLLOW_UP, SECRET, Shape


def multiply(db: Database, table: str, model: str, count: int, **changed: str) -> None:
    """Adds `count` copies of the row that fits the condition `model`. `changed` gives SQL for some
    columns, in which n counts from 1."""
    names = db.column("""SELECT attname FROM pg_attribute WHERE attrelid = %s::regclass
                         AND attnum > 0 AND NOT attisdropped AND attidentity = ''""", table)
    db.execute(f"""WITH model AS MATERIALIZED (SELECT * FROM {table} WHERE {model} LIMIT 1)
                   INSERT INTO {table} ({", ".join(names)})
                   SELECT {", ".join(changed.get(name, name) for name in names)}
                   FROM (SELECT generate_series(1, {count}) n, * FROM model) copies""")


class Outboxd(Contender):
    table = "outbox.message"

    def __init__(self, stage: Stage, shape: Shape) -> None:
        super().__init__(stage, shape)
        self.command("migrate")
        self.db.execute(f"""CREATE FUNCTION bench.paid(result outbox.result) RETURNS void
                            LANGUAGE plpgsql AS $$ BEGIN
                                {FOLLOW_UP.format("(result.payload -> 'n')::bigint")};
                            END $$""")
        features = {"signing_secrets": shape.signed and [SECRET], "batch": shape.batch,
                    "on_success": shape.follow_up and "bench.paid",
                    "history": shape.history and "1d"}
        self.endpoints = {f"idle-{n}": self.receiver.endpoint() for n in range(1, shape.endpoints)}
        self.endpoints["hook"] = self.receiver.endpoint(
            concurrency=shape.concurrency, **{name: on for name, on in features.items() if on})
        self.config: dict[str, Any] = {"database": self.database_url, "endpoints": self.endpoints}

    def command(self, name: str, *args: Any) -> str:
        done = subprocess.run([self.stage.setup.binary, name, "-d", self.db.url, *map(str, args)],
                              env=environment(), stdin=subprocess.DEVNULL, capture_output=True,
                              text=True)
        require(done.returncode == 0, f"outboxd {name} failed: {done.stderr}")
        return done.stdout

    def enqueue(self, number: str, due: str = "NULL", key: str = "NULL",
                endpoint: str = "hook") -> str:
        return f"SELECT outbox.enqueue('{endpoint}', bench.as_jsonb({number}, {due}), {key})"

    def load(self, count: int, endpoint: str = "hook") -> None:
        self.db.execute(self.enqueue("0", key=self.key("0"), endpoint=endpoint))
        self.copy_message(endpoint, count - 1, ordering_key=self.key("n"))

    def copy_message(self, endpoint: str, count: int, ordering_key: str = "NULL") -> None:
        """Leaves what enqueueing would, several times sooner, by not checking each copy again.
        Ordered messages need the trigger, which tells the relay of their keys."""
        skip_trigger = ordering_key == "NULL"
        if skip_trigger:
            self.db.execute("ALTER TABLE outbox.message DISABLE TRIGGER admit")
        multiply(self.db, self.table, f"endpoint = '{endpoint}'", count, ordering_key=ordering_key,
                 payload="bench.as_jsonb(n, NULL)", run_at="clock_timestamp()",
                 idempotency_key="md5(endpoint || n)::uuid")
        if skip_trigger:
            self.db.execute("ALTER TABLE outbox.message ENABLE ALWAYS TRIGGER admit")

    def start(self) -> Reading:
        self.relay = self.stage.cleanup.enter_context(
            Relay(self.stage.new_path("relay"), self.config, binary=self.stage.setup.binary))
        self.pids = [self.relay.pid]
        deadline = time.monotonic() + 30
        while "READY=1" not in self.relay.notifications:
            self.check_running()
            require(time.monotonic() < deadline, f"outboxd is not ready:\n{self.relay.log}")
            time.sleep(0.001)
        return self.read()

    def check_running(self) -> None:
        if not self.relay.running:
            raise Failure(f"outboxd has exited:\n{self.relay.log}")
