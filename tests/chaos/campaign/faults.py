"""The faults, and their seeded schedule. Each puts right what it broke, and several overlap."""

import random
import signal
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from harness import Database, Proxy, eventually

from .client import Client
from .fleet import Member
from .plan import CALLED, LEASE
from .receiver import Receiver
from .record import Freeze, Record

# A proxy knows a claim, a settlement or a function's run by the endpoint that it names.
DOOMED_ENDPOINTS = (b"ordered", b"charge", b"transfer", b"once", b"raced", b"alarm")


@dataclass(frozen=True)
class Fault:
    name: str
    victim: str  # two faults with the same victim take turns
    strike: Callable[[], None]


@dataclass
class Nemesis:
    record: Record
    db: Database
    fleet: list[Member]
    receiver: Receiver
    writers_proxy: Proxy

    def run(self, report: Callable[[str], None], committed: Callable[[], int]) -> None:
        """Keeps step with the writers, so that a slow machine leaves no messages without faults."""
        plan = self.record.plan
        locks: dict[str, threading.Lock] = defaultdict(threading.Lock)
        started_at = time.monotonic()
        slack = 2 * LEASE * plan.messages / plan.seconds  # so that faults overlap outages

        def deal(fault: Fault, turn: threading.Lock) -> None:
            with turn:
                report(f"{time.time():.3f} {fault.name}: {fault.victim}")
                fault.strike()

        with ThreadPoolExecutor(max_workers=16) as pool:
            dealt = []
            for place, fault in zip(range(plan.faults), self._shuffle()):
                share = (place + 1) / (plan.faults + 1)
                time.sleep(max(started_at + share * plan.seconds - time.monotonic(), 0))
                eventually(lambda: committed() >= share * plan.messages - slack)
                dealt.append(pool.submit(deal, fault, locks[fault.victim]))
                self.record.faults[fault.name] += 1
            for future in dealt:
                future.result()

    def _shuffle(self) -> Iterator[Fault]:
        """Deck after deck, so that even a short campaign has every kind."""
        chance = random.Random(f"{self.record.plan.seed} faults")
        while True:
            deck = self._deck(chance)
            chance.shuffle(deck)
            yield from deck

    def _deck(self, chance: random.Random) -> list[Fault]:
        def of_relay(name: str, part: str, strike: Callable[[Member, float], None],
                     shortest: float = 0, longest: float = 1) -> Fault:
            member = chance.choice(self.fleet)
            return Fault(name, f"{part} {member.number}",
                         partial(strike, member, chance.uniform(shortest, longest)))

        def of_endpoint(name: str, strike: Callable[[str, float], None]) -> Fault:
            endpoint = chance.choice(CALLED)
            return Fault(name, endpoint, partial(strike, endpoint, chance.uniform(0.3, LEASE)))

        cluster = self.db.cluster
        return [
            of_relay("kill -9", "relay", self._kill),
            of_relay("kill -9", "relay", self._kill),
            of_relay("SIGTERM", "relay", self._terminate),
            of_relay("SIGSTOP", "relay", self._freeze, 0.1, LEASE),
            of_relay("SIGSTOP", "relay", self._freeze, LEASE, 2 * LEASE),
            of_relay("reload", "relay", partial(self._reload, chance.choice(CALLED))),
            of_relay("cut connections", "network", lambda member, _: member.proxy.cut()),
            of_relay("silent connections", "network", self._silence, 0.5, 2 * LEASE),
            of_relay("lost answers", "network", self._lose_answers),
            Fault("database crash", "database", partial(self._restart_database, cluster.crash)),
            Fault("database restart", "database", partial(self._restart_database, cluster.stop)),
            of_endpoint("pause", self._pause),
            *(of_endpoint(f"receiver {mood}", partial(self._upset_receiver, mood))
              for mood in ("refusing", "hanging", "unavailable", "throttling")),
        ]

    def _kill(self, member: Member, seconds: float) -> None:
        with member.relay:
            assert member.relay.running, member.relay.log
            member.relay.kill()
        time.sleep(seconds)
        member.start()

    def _terminate(self, member: Member, seconds: float) -> None:
        with member.relay:
            member.relay.stop()
        time.sleep(seconds)
        member.start()

    def _freeze(self, member: Member, seconds: float) -> None:
        since = time.time()
        member.relay.signal(signal.SIGSTOP)
        time.sleep(seconds)
        self.record.freezes.append(Freeze(member.number, since, time.time()))
        member.relay.signal(signal.SIGCONT)

    def _reload(self, endpoint: str, member: Member, seconds: float) -> None:
        member.relay.reload(member.config(without=endpoint))
        time.sleep(seconds)
        member.relay.reload(member.config())

    def _silence(self, member: Member, seconds: float) -> None:
        member.proxy.silence()
        time.sleep(seconds)
        member.proxy.resume()

    def _lose_answers(self, member: Member, seconds: float) -> None:
        for endpoint in DOOMED_ENDPOINTS:
            member.proxy.drop_answer_to(endpoint)
            self.writers_proxy.drop_answer_to(b"COMMIT")
            time.sleep(seconds / len(DOOMED_ENDPOINTS))

    def _restart_database(self, end: Callable[[], None]) -> None:
        end()
        self.db.cluster.start()

    def _pause(self, endpoint: str, seconds: float) -> None:
        client = Client(self.record, "pauser", self.db.url)

        def insist(function: str) -> None:
            eventually(lambda: client.attempt(
                lambda: client.query(f"SELECT outbox.{function}(%s)", endpoint)))

        insist("pause")
        time.sleep(seconds)
        insist("resume")
        client.close()

    def _upset_receiver(self, mood: str, endpoint: str, seconds: float) -> None:
        self.receiver.set_mood(endpoint, mood)
        time.sleep(seconds)
        self.receiver.set_mood(endpoint, "fickle")
