"""The pytest fixtures. Whatever they make is cleaned up when the test ends."""

import itertools
from contextlib import ExitStack

import pytest

from . import BINARY, Authority, Cluster, Proxy, Receiver, Relay


@pytest.fixture(scope="session")
def cluster():
    """Shared by the tests of one process, so leave it running and give roles unique names."""
    with Cluster() as shared:
        yield shared


@pytest.fixture(scope="session")
def template(cluster):
    database = cluster.create_database("migrated").migrate()
    database.close()
    return database.name


@pytest.fixture
def db(cluster, template):
    """A fresh database with the schema."""
    database = cluster.create_database(template=template)
    yield database
    database.drop()


@pytest.fixture
def empty_db(cluster):
    """A fresh database without the schema."""
    database = cluster.create_database()
    yield database
    database.drop()


@pytest.fixture
def cleanup():
    """An ExitStack."""
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def make_cluster(cleanup):
    return lambda *args, **options: cleanup.enter_context(Cluster(*args, **options))


@pytest.fixture
def private_db(make_cluster):
    """Like `db`, but `private_db.cluster` is the test's to stop, crash and reconfigure."""
    return make_cluster().create_database().migrate()


@pytest.fixture
def receivers():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def make_receiver(receivers):
    return lambda *args, **options: receivers.enter_context(Receiver(*args, **options))


@pytest.fixture
def receiver(make_receiver):
    return make_receiver()


@pytest.fixture
def make_proxy(cleanup):
    return lambda target_port: cleanup.enter_context(Proxy(target_port))


@pytest.fixture
def ca(tmp_path):
    return Authority(tmp_path / "ca")


@pytest.fixture
def start_relay(request, tmp_path, receivers):
    """start_relay(db, {"billing": {"url": receiver.url}}, lease="2s") returns a ready Relay.

    The database may be a connection string, and an endpoint just its URL. `args`, `env`, `wrapper`
    and `binary` are Relay's; other keywords are top-level settings. Files go in `tmp_path`/relayN.
    """
    numbers = itertools.count(1)

    def start(database, endpoints, args=(), env=None, wrapper=(), binary=BINARY, **settings):
        endpoints = {name: {"url": endpoint} if isinstance(endpoint, str) else endpoint
                     for name, endpoint in endpoints.items()}
        config = {"database": getattr(database, "url", database), **settings,
                  "endpoints": endpoints}
        relay = Relay(tmp_path / f"relay{next(numbers)}", config, args, env, wrapper, binary)
        request.node.relays.append(relay)
        return relay.wait_ready()

    def close():
        with ExitStack() as stack:
            for relay in request.node.relays:
                stack.enter_context(relay)
            receivers.close()  # ends the calls that hang

    request.node.relays = []
    request.node.close_relays = close
    return start


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item):
    """Shows the relays' logs with a failure."""
    yield
    for relay in getattr(item, "relays", []):
        item.add_report_section("call", f"log of {relay.directory.name}", relay.log[-8000:])


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_teardown(item):
    """Relays go before any fixture does: they drain at once only while their database is there."""
    if hasattr(item, "close_relays"):
        item.addfinalizer(item.close_relays)


def pytest_collection_modifyitems(items):
    """Slow tests go early, so that none is left to run alone at the end. They are spaced out,
    because each process is handed a run of consecutive tests."""
    slow = [item for item in items if item.get_closest_marker("slow")]
    items[:] = [item for item in items if item not in slow]
    for rank, item in enumerate(slow):
        items.insert(rank * (len(items) // (2 * len(slow)) + 1), item)
