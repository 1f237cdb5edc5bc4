"""What it takes to run outboxd for real: PostgreSQL, receivers, relays and faulty networks.

Only `harness.fixtures` needs pytest, so the demo and the benchmark use the rest as it is.
"""

from .certificates import Authority, Identity
from .cli import BINARY, PLAIN_BINARY, ROOT, outboxd
from .database import Database, enqueue
from .ports import reserve_port
from .postgres import Cluster
from .process import spawn
from .programs import Unavailable, conda, npm
from .proxy import Proxy
from .receiver import CUT, Gate, Receiver, Request, Response
from .relay import Relay
from .wait import eventually

__all__ = [
    "Authority", "BINARY", "CUT", "Cluster", "Database", "Gate", "Identity", "PLAIN_BINARY",
    "Proxy", "ROOT", "Receiver", "Relay", "Request", "Response", "Unavailable", "conda", "enqueue",
    "eventually", "npm", "outboxd", "reserve_port", "spawn",
]
