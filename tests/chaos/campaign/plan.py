"""What a campaign sends, where to, and with which settings."""

from dataclasses import dataclass
from typing import Any

RELAYS = 3
LEASE = 2.0
TIMEOUT = 1.0
TICK = 0.2  # the period of the recurring timers


@dataclass(frozen=True)
class Endpoint:
    name: str
    share: float  # of the bulk writer's messages
    concurrency: int = 32
    key_counts: tuple[int, ...] = (0,)  # how many ordering keys a transaction uses; 0: none
    latency: float = 0  # of the receiver, at most
    timeout: float = TIMEOUT
    batch: int = 0
    is_paced: bool = False
    at_most_once: bool = False
    has_follow_ups: bool = False
    is_function: bool = False


ENDPOINTS = {endpoint.name: endpoint for endpoint in (
    Endpoint("plain", 0.30),
    Endpoint("batch", 0.33, concurrency=4, key_counts=(0, 0, 0, 1000), batch=50),
    Endpoint("ordered", 0.15, key_counts=(20, 300, 300), latency=0.002),
    Endpoint("charge", 0.07, key_counts=(0, 0, 100), has_follow_ups=True),
    Endpoint("transfer", 0.10, key_counts=(0, 0, 100), is_function=True),
    Endpoint("narrow", 0.02, concurrency=3, key_counts=(0, 10), latency=0.01),
    Endpoint("paced", 0.02, concurrency=4, is_paced=True),
    Endpoint("once", 0.01, concurrency=8, latency=0.03, at_most_once=True),
    Endpoint("raced", 0, key_counts=(6,), latency=0.02),  # lower ids commit in mid-queue
    Endpoint("slow", 0, concurrency=4, key_counts=(0, 3), latency=2 * LEASE, timeout=3 * LEASE),
    Endpoint("alarm", 0),  # one-shot timers
    Endpoint("tick", 0),  # recurring timers
)}
CALLED = [name for name, endpoint in ENDPOINTS.items() if not endpoint.is_function]


@dataclass(frozen=True)
class Plan:
    """The writers go on until `messages` are committed and all `faults` have been dealt. Both are
    spread over `seconds`."""

    seed: int
    messages: int
    faults: int
    seconds: float

    def supply(self, endpoint: Endpoint) -> float:
        """Messages a second."""
        return endpoint.share * self.messages / self.seconds

    def rate(self, endpoint: Endpoint) -> int:
        """Low enough that every burst and every outage makes it bind."""
        return max(round(3 * self.supply(endpoint)), 40)

    def settings(self, endpoint: Endpoint) -> dict[str, Any]:
        """Its part of the relays' file, less the URL."""
        settings: dict[str, Any] = {"concurrency": endpoint.concurrency,
                                    "timeout": f"{endpoint.timeout:g}s",
                                    "retry": {"first": "20ms", "max": "300ms"}}
        if endpoint.batch:
            settings["batch"] = endpoint.batch
        if endpoint.is_paced:
            settings["rate"] = f"{self.rate(endpoint)}/s"
        if endpoint.at_most_once:
            settings["delivery"] = "at_most_once"
        if endpoint.has_follow_ups:
            settings |= {"on_success": "app.charged", "on_failure": "app.declined"}
        if endpoint.is_function:
            settings["function"] = "app.transfer"
        return settings
