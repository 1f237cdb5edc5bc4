"""Takes the README's picture, of a real relay after a minute of staged trouble.

    OUTBOXD_SCREENSHOTS=/tmp/shots pytest tests/e2e/admin/test_screenshot.py
    cp /tmp/shots/light.png docs/dashboard.png
"""

import math
import os
import random
import time
from pathlib import Path

import pytest
from browser import Browser

from harness import Response

DIRECTORY = os.environ.get("OUTBOXD_SCREENSHOTS")
SECONDS = int(os.environ.get("OUTBOXD_SCREENSHOT_SECONDS", 59))
VIEWS = {"light": (1280, 1110, "light"), "dark": (1280, 1110, "dark"),
         "phone": (390, 2400, "light")}


def answer(request):
    time.sleep(random.lognormvariate(-3.6, 0.5))
    if request.json.get("currency") == "XXX":
        return Response(422, {"error": "unknown currency"})
    return 200


@pytest.mark.skipif(DIRECTORY is None, reason="set OUTBOXD_SCREENSHOTS to a directory")
def test_take_screenshots(db, receiver, make_receiver, serve, admin, cleanup):
    browser = Browser()
    cleanup.callback(browser.close)
    receiver.answer = answer
    partner = make_receiver()
    partner.answer = 503
    serve({"billing": receiver.url, "partner": partner.url, "receipts": receiver.url,
           "search-index": receiver.url})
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

    directory = Path(DIRECTORY)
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
