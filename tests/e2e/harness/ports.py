"""Loopback ports that stay ours while their server is stopped."""

import random
import socket

# Below the kernel's ephemeral range, so that no outgoing connection takes one.
_PORTS = range(20000, 32000)
_random = random.SystemRandom()
_claims: dict[int, socket.socket] = {}


def reserve_port() -> int:
    """A free port, which no other user of this module gets until it is released or we exit."""
    while True:
        port = _random.choice(_PORTS)
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0outboxd-test-port-{port}")
            with socket.socket() as trial:
                trial.bind(("127.0.0.1", port))
        except OSError:
            claim.close()
            continue
        _claims[port] = claim
        return port


def release_port(port: int) -> None:
    if port in _claims:
        _claims.pop(port).close()
