import pytest

from harness import eventually
from harness.admin import Admin


@pytest.fixture
def admin():
    return Admin()


@pytest.fixture
def serve(db, receiver, start_relay, admin):
    """Starts a relay for `admin`, by default with one endpoint, and waits until it is healthy."""
    def start(endpoints=None, database=db, **settings):
        relay = start_relay(database, endpoints or {"billing": receiver.url}, admin=admin.settings,
                            **settings)
        eventually(lambda: admin.get("/healthz").status, 200)
        return relay

    return start
