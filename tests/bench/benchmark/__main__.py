"""The command line of scripts/bench."""

import argparse
import os
import re
import resource
import subprocess
import sys
import tempfile
import textwrap
import time
from contextlib import ExitStack
from pathlib import Path

import psycopg
from harness import ROOT, Cluster, Unavailable

from . import peer
from .report import Results, number
from .rows import FURTHER, TARGETS, Row
from .stage import Failure, Figures, Setup, Stage, Trial

_BUILD = ROOT / "build-bench"
_POSTGRES = {"shared_buffers": "2GB", "max_wal_size": "8GB", "min_wal_size": "2GB",
             "checkpoint_timeout": "15min", "work_mem": "64MB", "maintenance_work_mem": "256MB",
             "max_connections": 200, "default_toast_compression": "lz4"}


def _assignment(text: str) -> tuple[str, int | str]:
    name, value = text.split("=", 1)
    return name, int(value) if re.fullmatch(r"-?\d+", value) else value


def _positive(text: str) -> float:
    if not float(text) > 0:
        raise argparse.ArgumentTypeError("must be more than 0")
    return float(text)


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "scripts/bench", formatter_class=argparse.RawDescriptionHelpFormatter,
        description="Measures outboxd beside Graphile Worker, and prints Markdown tables.",
        epilog="\n\n".join(textwrap.fill(text, break_on_hyphens=False) for text in (
            f"Run by default: {' '.join(TARGETS)}", f"Only when named: {' '.join(FURTHER)}",
            "Exits with 1 if a run fails its checks; a missed target is only reported.")))
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME")
    add("--runs", type=int, default=3, metavar="N", help="take the median of N (default: 3)")
    add("--scale", type=_positive, default=1, metavar="X", help="multiply counts and durations")
    add("--minutes", type=_positive, default=30, metavar="N", help="for steady (default: 30)")
    add("--no-peer", action="store_true", help="leave out Graphile Worker")
    add("--only-peer", action="store_true", help="leave out outboxd")
    add("--binary", type=Path, metavar="FILE", help="measure this outboxd, rather than build one")
    add("--attach", metavar="COMMAND",
        help="run this during each timing, then interrupt it: 'perf record -g -p {pid}'")
    add("--postgres", type=_assignment, action="append", default=[], metavar="NAME=VALUE",
        help="change a setting of the server")
    add("--peer", type=_assignment, action="append", default=[], metavar="NAME=VALUE",
        help="change the peer's tuning: " + ", ".join(vars(peer.Tuning())))
    arguments = parser.parse_intermixed_args()
    for name in arguments.names:
        if name not in TARGETS | FURTHER:
            parser.error(f"no row is called {name}; --help lists them")
    for name, _ in arguments.peer:
        if name not in vars(peer.Tuning()):
            parser.error(f"the peer has no setting {name}; --help lists them")
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    return arguments


def _build(*targets: str) -> None:
    for options in (["-S", ROOT, "-B", _BUILD, "-G", "Ninja", "-DOUTBOXD_TESTS=ON"],
                    ["--build", _BUILD, "--target", *targets]):
        done = subprocess.run(["cmake", *map(str, options)], capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stdout + done.stderr)


def _run_once(setup: Setup, trial: Trial) -> Figures:
    with ExitStack() as cleanup:
        db = setup.cluster.create_database()
        cleanup.callback(db.drop)  # which also makes a checkpoint, so that none falls in a run
        directory = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="outboxd-bench-"))
        figures = trial.run(Stage(setup, db, Path(directory), cleanup))
    return figures


def _measure(setup: Setup, trials: dict[Trial, str], rounds: int, results: Results) -> None:
    for round_number in range(1, rounds + 1):
        for trial, name in trials.items():
            began = time.monotonic()
            try:
                figures = _run_once(setup, trial)
                results.runs.setdefault(trial, []).append(figures)
                outcome = " ".join(f"{key}={number(value)}" for key, value in figures.items())
            except (Failure, psycopg.Error) as failure:
                results.failed.add(trial)
                outcome = f"FAILED: {failure}"
            print(f"[{round_number}/{rounds}] {name} ({time.monotonic() - began:.0f} s): {outcome}",
                  file=sys.stderr)


def _trials(rows: list[tuple[str, Row]], arguments: argparse.Namespace) -> dict[Trial, str]:
    """Each once, next to the one it is compared with, and with a name to show."""
    order: list[Trial] = []
    names: dict[Trial, str] = {}
    for name, row in rows:
        if row.against and row.against not in names:
            order.append(row.against)
            names[row.against] = f"{name}, {'peer' if row.against.peer else 'baseline'}"
        if row.trial not in names:
            order.insert(order.index(row.against) if row.against else len(order), row.trial)
            names[row.trial] = name
    return {trial: names[trial] for trial in order
            if not (arguments.no_peer if trial.peer else arguments.only_peer)}


def _describe(setup: Setup, peer_name: str | None, rounds: int) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    parts = [f"{os.cpu_count()} cores" + (f" ({model[1]})" if model else ""),
             "PostgreSQL " + setup.cluster.admin.value("SHOW server_version").split()[0]]
    if peer_name:
        parts.append(peer_name)
    parts.append(f"medians of {rounds} runs" if rounds > 1 else "one run")
    if setup.scale != 1:
        parts.append(f"counts and durations times {setup.scale:g}, which the targets do not assume")
    return "; ".join(parts) + "."


def main() -> int:
    arguments = _parse_arguments()
    rows = [(name, row) for name in arguments.names or TARGETS for row in (TARGETS | FURTHER)[name]]
    trials = _trials(rows, arguments)
    _build("bench_receiver", "bench_delay",
           *([] if arguments.binary or arguments.only_peer else ["outboxd"]))
    try:
        peer_name = peer.install() if any(trial.peer for trial in trials) else None
    except Unavailable as reason:
        sys.exit(f"{reason}; install it, or use --no-peer")
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    results = Results()
    with Cluster(_POSTGRES | dict(arguments.postgres), durable=True) as cluster:
        setup = Setup(cluster, (arguments.binary or _BUILD / "outboxd").resolve(),
                      _BUILD / "tests/bench", arguments.scale, arguments.minutes,
                      arguments.attach, dict(arguments.peer))
        _measure(setup, trials, arguments.runs, results)
        print(_describe(setup, peer_name, arguments.runs), results.targets(rows),
              results.costs(rows), sep="\n\n")
    return 1 if results.failed else 0


if __name__ == "__main__":
    sys.exit(main())
