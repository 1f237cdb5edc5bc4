"""A throwaway PostgreSQL cluster."""

import itertools
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import psycopg

from .database import Database
from .ports import release_port, reserve_port
from .process import environment, spawn
from .wait import PATIENCE, eventually

# Without fsync, only a crash of the whole machine loses more.
_QUICK = {"fsync": "off", "shared_buffers": "32MB", "jit": "off"}


def default_bin_directory() -> Path:
    """$OUTBOXD_TEST_PG_BIN, or else the newest server installed."""
    if chosen := os.environ.get("OUTBOXD_TEST_PG_BIN"):
        return Path(chosen)
    servers = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    initdb = max(servers, key=lambda path: float(path.parts[-3]), default=shutil.which("initdb"))
    assert initdb, "PostgreSQL's server is not installed"
    return Path(initdb).parent


class Cluster:
    """Running once made, and gone without trace after close() or its `with` block.

    It trusts anyone on loopback, and its superuser is `postgres`. `durable` keeps PostgreSQL's own
    defaults, for measuring.
    """

    def __init__(self, settings: dict[str, Any] | None = None, bin_directory: Path | None = None,
                 durable: bool = False, primary: "Cluster | None" = None) -> None:
        self.bin_directory = bin_directory or default_bin_directory()
        self.directory = Path(tempfile.mkdtemp(prefix="outboxd-pg-"))  # holds the Unix socket too
        self.data = self.directory / "data"
        self.port = reserve_port()
        self.settings = ({} if durable else _QUICK) | (settings or {})
        self.admin = Database(self, "postgres")
        self.process: subprocess.Popen[bytes] | None = None
        self._databases = [self.admin]
        self._serial = itertools.count(1)
        self._as_owner: dict[str, Any] = {"cwd": self.directory, "env": environment()}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            nobody = pwd.getpwnam("nobody")
            os.chown(self.directory, nobody.pw_uid, nobody.pw_gid)
            self._as_owner |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        try:
            if primary:
                self.run("pg_basebackup", "-d", primary.admin.url, "-D", self.data, "--no-sync",
                         "--write-recovery-conf", "--checkpoint=fast")
            else:
                self.run("initdb", "-D", self.data, "-U", "postgres", "--auth=trust", "--no-sync",
                         "--encoding=UTF8", "--locale=C.UTF-8")
            self.start()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def log(self) -> str:
        return (self.directory / "log").read_text(errors="replace")

    def run(self, program: str, *args: Any, input: str = "") -> str:
        """Runs one of this version's programs (pg_dump, psql, pgbench), and returns its output."""
        done = subprocess.run([self.bin_directory / program, *map(str, args)], input=input,
                              capture_output=True, text=True, **self._as_owner)
        assert done.returncode == 0, f"{program} failed: {done.stdout}{done.stderr}"
        return str(done.stdout)

    def database(self, name: str) -> Database:
        """One that exists already, as on a standby."""
        self._databases.append(Database(self, name))
        return self._databases[-1]

    def create_database(self, name: str | None = None, template: str = "template1") -> Database:
        name = name or f"test_{next(self._serial)}"
        self.admin.execute(f'CREATE DATABASE "{name}" TEMPLATE "{template}"')
        return self.database(name)

    def start(self, **settings: Any) -> None:
        """Returns once it accepts connections. `settings` are kept for later starts."""
        assert self.process is None, "already running"
        self.settings |= settings
        chosen = {"listen_addresses": "127.0.0.1", "port": self.port,
                  "unix_socket_directories": self.directory, **self.settings}
        options = [f"--{name}={value}" for name, value in chosen.items()]
        with open(self.directory / "log", "ab") as log:
            self.process = spawn([self.bin_directory / "postgres", "-D", self.data, *options],
                                 orphan_signal="QUIT", stdout=log, stderr=log, **self._as_owner)
        eventually(self._accepts_connections, timeout=2 * PATIENCE)

    def stop(self) -> None:
        """A fast shutdown."""
        self._end(signal.SIGINT)

    def crash(self) -> None:
        """Every process quits at once, and the next start() recovers from the WAL."""
        self._end(signal.SIGQUIT)

    def restart(self, **settings: Any) -> None:
        self.stop()
        self.start(**settings)

    def standby(self) -> "Cluster":
        """A new cluster that streams from this one. The caller closes it."""
        return Cluster(self.settings, self.bin_directory, durable=True, primary=self)

    def promote(self) -> None:
        assert self.admin.value("SELECT pg_promote()")

    def close(self) -> None:
        for database in self._databases:
            database.close()
        self.crash()
        shutil.rmtree(self.directory, ignore_errors=True)
        release_port(self.port)

    def _end(self, how: signal.Signals) -> None:
        if self.process:
            self.process.send_signal(how)
            self.process.wait(PATIENCE)
            self.process = None

    def _accepts_connections(self) -> bool:
        assert self.process and self.process.poll() is None, f"PostgreSQL exited:\n{self.log}"
        return psycopg.pq.PGconn.ping(self.admin.url.encode()) == psycopg.pq.Ping.OK
