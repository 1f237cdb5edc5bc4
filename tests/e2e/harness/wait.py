"""Waiting for a condition, never for a length of time."""

import inspect
import time
from collections.abc import Callable
from typing import Any

# Generous, since only a failing test waits this long.
PATIENCE = 30.0

_TRUTHY = object()


def eventually(probe: Callable[[], Any], equals: Any = _TRUTHY, timeout: float = PATIENCE) -> Any:
    """Returns the first result of `probe` that is truthy, or that is `equals` if that is given."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    pause = 0.005
    while True:
        value = probe()
        if value if equals is _TRUTHY else value == equals:
            return value
        if time.monotonic() > deadline:
            wanted = "" if equals is _TRUTHY else f", not {equals!r}"
            raise AssertionError(f"after {timeout:g} s, still {value!r}{wanted}: {_source(probe)}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)


def _source(probe: Callable[[], Any]) -> str:
    try:
        return inspect.getsource(probe).strip()
    except (OSError, TypeError):
        return repr(probe)
