"""Runs a fault campaign on a throwaway PostgreSQL, and checks its record."""

import argparse
import pickle
import random
import shutil
import sys
import tempfile
import time
from pathlib import Path

from harness import Cluster

from .checker import check
from .plan import Plan
from .run import run_campaign

# Frequent checkpoints keep recovery from a crash short.
SERVER = {"shared_buffers": "256MB", "max_wal_size": "128MB", "autovacuum_naptime": "2s"}


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/chaos", description=__doc__,
                                     formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6),
                        help="fixes the faults and the actors' choices, but not the timing")
    parser.add_argument("--messages", type=int, default=1_000_000, help="to commit, at least")
    parser.add_argument("--faults", type=int, default=208, help="to deal")
    parser.add_argument("--seconds", type=float, default=210, help="to spread both over")
    plan = Plan(**vars(parser.parse_args()))
    if plan.messages <= 0 or plan.seconds <= 0:
        parser.error("--messages and --seconds must be positive")

    directory = Path(tempfile.mkdtemp(prefix="outboxd-chaos-"))
    print(f"{plan}\nThe record and the logs are in {directory}, and stay unless it passes.")
    started_at = time.monotonic()
    with Cluster(SERVER) as cluster:
        try:
            record = run_campaign(plan, cluster.create_database().migrate(), directory,
                                  lambda line: print(line, flush=True))
        finally:
            (directory / "postgresql.log").write_text(cluster.log)
    (directory / "record.pickle").write_bytes(pickle.dumps(record))
    verdict = check(record)
    print(f"\n{verdict}\n{'FAILED' if verdict.violations else 'Passed'} with seed {plan.seed}, "
          f"in {time.monotonic() - started_at:.0f} s")
    if not verdict.violations:
        shutil.rmtree(directory)
    return 1 if verdict.violations else 0


sys.exit(main())
