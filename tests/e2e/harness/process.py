"""Child processes that cannot outlive us, even if we are killed."""

import os
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

# The kernel signals a child when the *thread* that started it ends, so one thread starts them all.
_parent = ThreadPoolExecutor(max_workers=1)


def spawn(command: Sequence[Any], orphan_signal: str = "KILL",
          **options: Any) -> "subprocess.Popen[Any]":
    """Like subprocess.Popen. Ctrl-C reaches only us, so that we clean up in order."""
    words = ["setpriv", "--pdeathsig", orphan_signal, *map(str, command)]
    options = {"stdin": subprocess.DEVNULL, "start_new_session": True, **options}
    return _parent.submit(lambda: subprocess.Popen(words, **options)).result()


def environment(extra: dict[str, str] | None = None) -> dict[str, str]:
    """Ours, less whatever would point a child at somebody's real database, proxy or systemd."""
    foreign = ("PG", "DATABASE_URL", "NOTIFY_SOCKET", "WATCHDOG_", "JOURNAL_STREAM", "CREDENTIALS_")
    kept = {name: value for name, value in os.environ.items()
            if not name.startswith(foreign) and not name.lower().endswith("_proxy")}
    return kept | {"PGHOST": "/nonexistent"} | (extra or {})  # not the local server either
