"""One campaign: the storm, then calm until the outbox has drained."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

from harness import Database, Proxy, eventually
from harness.wait import PATIENCE

from .faults import Nemesis
from .fleet import Config, Member
from .operators import NUMBER, REVIVABLE, Operator
from .plan import CALLED, RELAYS, Plan
from .receiver import Receiver
from .record import Effect, Leftover, Record
from .writers import BulkWriter, FussyWriter, Numbers, RacingWriter

FUSSY_WRITERS = 3
RECURRING_TIMERS = 3
FEWEST_STEPS = 8  # of each actor, however slow the machine

Actor = BulkWriter | FussyWriter | RacingWriter | Operator


def run_campaign(plan: Plan, db: Database, directory: Path, report: Callable[[str], None] = print,
                 tamper: Callable[[Config], None] = lambda endpoints: None) -> Record:
    """Faults crash the cluster of `db`. `tamper` may edit the endpoints in the relays' files."""
    record = Record(plan, directory)
    db.execute(Path(__file__).with_name("application.sql").read_text())
    with ExitStack() as stack:
        receiver = stack.enter_context(closing(Receiver(plan, directory)))
        fleet = [stack.enter_context(closing(Member(number, record, db, receiver, tamper)))
                 for number in range(RELAYS)]
        proxy = stack.enter_context(Proxy(db.cluster.port))
        _storm(Nemesis(record, db, fleet, receiver, proxy), report)
        for endpoint in CALLED:
            receiver.set_mood(endpoint, "kind")
        record.calm_at = time.time()
        report(f"{record.calm_at:.3f} calm, with {db.count()} messages in the outbox")
        _drain(record, db)
        _read_database(record, db)
    return record


def _storm(nemesis: Nemesis, report: Callable[[str], None]) -> None:
    record, db = nemesis.record, nemesis.db
    url = db.url_for(port=nemesis.writers_proxy.port)
    numbers = Numbers()
    bulk = BulkWriter(record, "bulk", url, numbers)
    fussy = [FussyWriter(record, f"fussy {i}", url, numbers) for i in range(FUSSY_WRITERS)]
    for _ in range(RECURRING_TIMERS):
        assert fussy[0].attempt(fussy[0].set_recurring_timer), record.surprises
    is_over = threading.Event()
    steps: Counter[Actor] = Counter()

    def keep_going(actor: Actor) -> None:
        with closing(actor):
            while not is_over.is_set():
                actor.step()
                steps[actor] += 1

    actors: list[Actor] = [bulk, *fussy, RacingWriter(record, "racer", url, numbers),
                           Operator(record, "operator", url)]

    def work_owed() -> int:
        return (max(record.plan.messages - bulk.committed, 0)
                + sum(max(FEWEST_STEPS - steps[actor], 0) for actor in actors))

    with ThreadPoolExecutor(len(actors)) as pool:
        running = [pool.submit(keep_going, actor) for actor in actors]
        try:
            nemesis.run(report, lambda: bulk.committed)
            while (owed := work_owed()) and not any(future.done() for future in running):
                eventually(lambda: work_owed() < owed or any(future.done() for future in running))
        finally:
            is_over.set()
        for future in running:
            future.result()


def _drain(record: Record, db: Database) -> None:
    """Gives up once nothing has moved for a long time. The checker judges what is left."""
    def remaining() -> int:
        return int(db.value(
            "SELECT (SELECT count(*) FROM outbox.timers "
            "        WHERE every IS NULL OR next_run_at <= to_timestamp(%s)) + count(*) "
            f"FROM outbox.message WHERE (phase <> 'dead' OR {REVIVABLE}) "
            "AND (endpoint <> 'tick' OR scheduled_at <= to_timestamp(%s))",
            record.calm_at, record.calm_at))

    with closing(Operator(record, "last operator", db.url)) as operator:
        fewest, moved_at = remaining(), time.monotonic()
        while fewest > 0 and time.monotonic() < moved_at + PATIENCE:
            operator.attempt(operator.revive)
            time.sleep(0.1)
            if (count := remaining()) < fewest:
                fewest, moved_at = count, time.monotonic()


def _read_database(record: Record, db: Database) -> None:
    with db.connect(autocommit=True) as connection:
        record.witnessed = {number for number, in connection.execute("TABLE app.witness")}
        record.effects = list(map(Effect._make, connection.execute(
            "SELECT n, kind, date_part('epoch', at) FROM app.effect")))
        record.balances = {(kind, number): balance
                           for kind, number, balance in connection.execute("TABLE app.account")}
        record.leftovers = {n: Leftover(*rest) for n, *rest in connection.execute(
            f"SELECT (SELECT {NUMBER} FROM outbox.message m WHERE m.id = b.id), state, "
            "outcome_unknown, reason FROM outbox.backlog b WHERE endpoint <> 'tick'")}
