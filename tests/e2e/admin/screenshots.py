"""Takes the README's picture, of a real relay after a minute of staged trouble.

    PYTHONPATH=tests/e2e /usr/bin/python3 tests/e2e/admin/screenshots.py /tmp/shots
    cp /tmp/shots/light.png docs/dashboard.png
"""

import math
import random
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from browser import Browser

from harness import Cluster, Receiver, Relay, Response
from harness.admin import Admin

SECONDS = 59
VIEWS = {"light": (1280, 1110, "light"), "dark": (1280, 1110, "dark"),
         "phone": (390, 2400, "light")}


def answer(request):
    time.sleep(random.lognormvariate(-3.6, 0.5))
    if request.json.get("currency") == "XXX":
        return Response(422, {"error": "unknown currency"})
    return 200


def stage_trouble(db):
    for order in 1041, 1077:
        db.enqueue("billing", {"order": order, "currency": "XXX"}, ordering_key=f"order-{order}")
        db.enqueue("billing", {"order": order, "refund": True}, ordering_key=f"order-{order}")
    db.enqueue_many("partner", 4200)
    for _ in range(38):
        db.enqueue("receipts", {}, delay="1 day")

    began = time.monotonic()
    while (elapsed := time.monotonic() - began) < SECONDS:
        for endpoint, load in ("billing", 6), ("receipts", 3), ("search-index", 12), ("partner", 2):
            db.enqueue_many(endpoint, round(load * (1.5 + math.sin(elapsed / 7) * random.random())))
        time.sleep(0.2)


def photograph(browser, admin, directory):
    directory.mkdir(parents=True, exist_ok=True)
    browser.sign_in(admin)
    for name, view in VIEWS.items():
        browser.emulate(*view)
        browser.driver.refresh()
        browser.wait_for("#messages", "HTTP 422")
        browser.screenshot(directory / f"{name}.png")
    browser.emulate(1280, 800, "dark")
    browser.click("#messages", "1")
    browser.wait_for("#detail", "unknown currency")
    browser.screenshot(directory / "detail.png")


def main(directory):
    admin = Admin()
    with Cluster() as cluster, Receiver(answer) as receiver, Receiver(503) as partner, \
            closing(Browser()) as browser, tempfile.TemporaryDirectory() as scratch:
        db = cluster.create_database().migrate()
        endpoints = {name: {"url": partner.url if name == "partner" else receiver.url}
                     for name in ("billing", "partner", "receipts", "search-index")}
        with Relay(Path(scratch), {"database": db.url, "admin": admin.settings,
                                   "endpoints": endpoints}):
            stage_trouble(db)
            photograph(browser, admin, directory)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__))
