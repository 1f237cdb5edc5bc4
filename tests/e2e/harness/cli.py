"""Running one command of the built binary."""

import os
import re
import subprocess
from pathlib import Path
from typing import Any

from .process import environment

ROOT = Path(__file__).resolve().parents[3]
BINARY = Path(os.environ.get("OUTBOXD_BINARY", ROOT / "build/outboxd")).resolve()
# Without sanitizers, for tests of memory use, system calls and packaging.
PLAIN_BINARY = Path(os.environ.get("OUTBOXD_PLAIN_BINARY", BINARY)).resolve()

_SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|FATAL): \w+Sanitizer|: runtime error: ")


def assert_no_sanitizer_report(output: str) -> None:
    assert not _SANITIZER_REPORT.search(output), output


def outboxd(*args: Any, status: int | None = 0, input: str = "", env: dict[str, str] | None = None,
            timeout: float = 60, **options: Any) -> "subprocess.CompletedProcess[str]":
    """Runs `outboxd ARGS`, which must exit with `status`; None allows any exit but a crash."""
    __tracebackhide__ = True
    done = subprocess.run([BINARY, *map(str, args)], input=input, env=environment(env),
                          capture_output=True, encoding="utf-8", errors="surrogateescape",
                          timeout=timeout, **options)
    assert_no_sanitizer_report(done.stderr)
    assert done.returncode >= 0 and status in (None, done.returncode), \
        f"outboxd {args} exited with {done.returncode}\n{done.stdout}{done.stderr}"
    return done
