"""Graphile Worker as a contender."""

import json
import subprocess
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from harness.process import environment
from harness.programs import require_node

from .contender import Contender
from .stage import Stage, read_line, require, write
from .usage import Reading
from .workload import FOLLOW_UP, SECRET, Shape

DIRECTORY = Path(__file__).resolve().parents[1] / "peer"


@dataclass(frozen=True)
class Tuning:
    processes: int = 1  # which share the concurrency
    queue: int = 500  # localQueue.size
    batch_delay: int = 0  # completeJobBatchDelay and failJobBatchDelay
    pool: int = 10  # maxPoolSize
    young_mb: int = 64  # V8's --max-semi-space-size and --min-semi-space-size


def best_tuning(shape: Shape) -> Tuning:
    """docs/performance.md lists what else was tried."""
    if shape.keys > 10_000:
        return Tuning(queue=10_000)
    if shape.keys or not shape.messages:
        return Tuning()
    if shape.size >= 100_000:
        return Tuning(processes=2, queue=8)
    if shape.size >= 10_000:
        return Tuning(processes=2, batch_delay=25)
    if shape.follow_up:
        return Tuning(processes=2, queue=2000, batch_delay=25, pool=16)
    return Tuning(processes=2, queue=max(2000, shape.concurrency + 1), batch_delay=25)


def install() -> str:
    """Returns what it is, for the report."""
    node = require_node()
    installed = DIRECTORY / "node_modules/.package-lock.json"
    wanted = DIRECTORY / "package-lock.json"
    if not installed.exists() or installed.stat().st_mtime < wanted.stat().st_mtime:
        subprocess.run(["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"],
                       cwd=DIRECTORY, check=True, stdout=subprocess.DEVNULL)
    package = json.loads((DIRECTORY / "package.json").read_text())
    return f"Graphile Worker {package['dependencies']['graphile-worker']} on Node {node}"


class Peer(Contender):
    table = "graphile_worker._private_jobs"

    def __init__(self, stage: Stage, shape: Shape) -> None:
        super().__init__(stage, shape)
        self.tuning = replace(best_tuning(shape), **stage.setup.peer_tuning)
        self._program = ["node", f"--min-semi-space-size={self.tuning.young_mb}",
                         f"--max-semi-space-size={self.tuning.young_mb}",
                         str(DIRECTORY / "worker.mjs")]
        self._environment = environment({"NODE_ENV": "production"})
        subprocess.run([*self._program, "migrate", self.db.url], check=True, env=self._environment)

    def enqueue(self, number: str, due: str = "NULL", key: str = "NULL") -> str:
        return f"SELECT (graphile_worker.add_job('hook', bench.as_json({number}, {due}), {key})).id"

    def load(self, count: int) -> None:
        step = 50_000_000 // self.shape.size
        for first in range(0, count, step):
            # Jobs run in the order of run_at alone.
            self.db.execute(f"""SELECT count(*) FROM graphile_worker.add_jobs(ARRAY(
                SELECT ('hook', bench.as_json(n, NULL), {self.key("n")},
                        timestamptz '2020-01-01' + n * interval '1 ms', NULL, NULL, NULL, NULL
                       )::graphile_worker.job_spec
                FROM generate_series({first}, {min(first + step, count) - 1}) n))""")

    def start(self) -> Reading:
        shape = self.shape
        settings = json.dumps(asdict(self.tuning) | {
            "url": self.receiver.url, "ca": self.receiver.ca, "http2": shape.protocol == "http2",
            "concurrency": shape.concurrency // self.tuning.processes,
            "secret": shape.signed and SECRET,
            "follow_up": shape.follow_up and FOLLOW_UP.format("$1")}, default=str)
        self._workers = [self.stage.start(*self._program, "run", self.database_url, settings,
                                          env=self._environment)
                         for _ in range(self.tuning.processes)]
        self.pids = [worker.pid for worker in self._workers]
        for worker in self._workers:
            read_line(worker)
        reading = self.read()
        for worker in self._workers:
            write(worker, "start\n")
        return reading

    def check_running(self) -> None:
        require(all(worker.poll() is None for worker in self._workers), "the peer has exited")
