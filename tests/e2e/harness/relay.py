"""A running `outboxd run`."""

import re
import signal
import socket
import subprocess
import threading
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from .cli import BINARY, assert_no_sanitizer_report
from .listener import hang_up
from .process import environment, spawn
from .wait import PATIENCE, eventually


class Relay:
    """Starts at once, with its file and log in `directory`, and with us in the part of systemd.

    `config` is the file's text, or a dict. `wrapper` is a command to run it under, like prlimit.
    close(), or the end of a `with` block, stops it, and fails if it crashed or a sanitizer spoke.
    """

    def __init__(self, directory: Path, config: dict[str, Any] | str, args: Sequence[Any] = (),
                 env: dict[str, str] | None = None, wrapper: Sequence[Any] = (),
                 binary: Path = BINARY) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self.directory = directory
        self.config_path = directory / "outboxd.yaml"
        self.config: Any = config
        self.notifications: list[str] = []  # each assignment sent by sd_notify(), like "READY=1"
        self._killed = False
        self._write_config()

        address = f"outboxd-test-{uuid.uuid4()}"
        self._systemd = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._systemd.bind(f"\0{address}")
        self._recorder = threading.Thread(target=self._record_notifications, daemon=True)
        self._recorder.start()
        with open(directory / "log", "wb") as log:
            self.process = spawn([*wrapper, binary, "run", "-c", self.config_path, *args],
                                 env=environment({"NOTIFY_SOCKET": f"@{address}", **(env or {})}),
                                 stdout=log, stderr=log)
        self.pid = self.process.pid

    def __enter__(self) -> "Relay":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def log(self) -> str:
        return (self.directory / "log").read_text(errors="replace")

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    def wait_ready(self) -> "Relay":
        """Until it has read its file and handles signals, or has exited."""
        eventually(lambda: "READY=1" in self.notifications or not self.running)
        return self

    def wait_for_log(self, pattern: str, timeout: float = PATIENCE) -> "re.Match[str]":
        __tracebackhide__ = True
        match: re.Match[str] = eventually(lambda: re.search(pattern, self.log), timeout=timeout)
        return match

    def reload(self, config: dict[str, Any] | str | None = None) -> None:
        """Rewrites the file, from `config` or an edited `self.config`, and waits until the relay
        has accepted or refused it."""
        if config is not None:
            self.config = config
        self._write_config()
        before = self.wait_ready().notifications.count("READY=1")
        self.signal(signal.SIGHUP)
        eventually(lambda: self.notifications.count("READY=1") > before)

    def signal(self, number: int) -> None:
        self._killed |= number == signal.SIGKILL
        self.process.send_signal(number)

    def wait(self, timeout: float = PATIENCE) -> int:
        """For it to exit. Returns the status."""
        return self.process.wait(timeout)

    def stop(self, timeout: float = PATIENCE) -> None:
        """SIGTERM, after which it must exit with 0."""
        self.signal(signal.SIGTERM)
        assert self.wait(timeout) == 0, self.log

    def kill(self) -> None:
        self.signal(signal.SIGKILL)
        self.wait()

    def close(self) -> None:
        # Gently first, since leaks are reported only at a normal exit.
        self.signal(signal.SIGCONT)
        self.signal(signal.SIGTERM)
        try:
            self.wait(5)
        except subprocess.TimeoutExpired:
            self.kill()
        hang_up(self._systemd)
        self._recorder.join()
        self._systemd.close()
        assert_no_sanitizer_report(self.log)
        ours = (-signal.SIGTERM, -signal.SIGKILL) if self._killed else (-signal.SIGTERM,)
        status = self.process.returncode
        assert status >= 0 or status in ours, f"the relay died of signal {-status}\n{self.log}"

    def _write_config(self) -> None:
        text = self.config
        if not isinstance(text, str):
            text = yaml.dump(self.config, Dumper=_Dumper, sort_keys=False)
        self.config_path.write_text(text)

    def _record_notifications(self) -> None:
        while datagram := self._systemd.recv(4096):
            self.notifications += datagram.decode(errors="replace").splitlines()


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_multi_representer(Path, lambda dumper, path: dumper.represent_str(str(path)))
