"""PgBouncer in transaction mode, otherwise as it comes."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg

from .database import Database
from .ports import release_port, reserve_port
from .process import spawn
from .wait import eventually


@contextmanager
def pgbouncer(db: Database) -> Iterator[int]:
    """Gives its port. It has three connections to the server."""
    port = reserve_port()
    config = db.cluster.directory / f"pgbouncer-{port}.ini"
    config.write_text(f"""
[databases]
* = host=127.0.0.1 port={db.cluster.port} user=postgres
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
""")
    as_user: dict[str, Any] = {"user": "nobody"} if os.geteuid() == 0 else {}
    process = spawn(["/usr/sbin/pgbouncer", config], "KILL", stderr=subprocess.DEVNULL, **as_user)
    url = db.url_for(port=port)
    try:
        eventually(lambda: psycopg.pq.PGconn.ping(url.encode()) == psycopg.pq.Ping.OK)
        yield port
    finally:
        process.kill()
        process.wait()
        release_port(port)
