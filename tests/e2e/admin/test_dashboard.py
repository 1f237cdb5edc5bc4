"""The dashboard, in a browser. Tests are few and long, since each process starts its own."""

import pytest
from browser import Browser

from harness import CUT, Response, eventually

MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'


@pytest.fixture(scope="module")
def chromium():
    browser = Browser()
    yield browser
    browser.close()


@pytest.fixture
def browser(chromium):
    chromium.emulate(1280, 900, "light")
    yield chromium
    chromium.driver.get("about:blank")
    assert chromium.complaints() == []


def row(key):
    return f'tr[data-key="{key}"]'


def test_signing_in_and_out(serve, admin, browser):
    admin.token = "pässwörd ✓ 1234"
    relay = serve()
    browser.driver.get(admin.url)
    browser.type("#token", "a wrong one\n")
    browser.wait_for("#sign-in", "not this relay's admin.token")
    assert browser.text("#dashboard") == ""

    browser.sign_in(admin)
    browser.wait_for("#findings", "All is well")
    urls = browser.evaluate("performance.getEntriesByType('resource').map(e => e.name)")
    assert all(url.startswith(admin.url) and "1234" not in url for url in urls) and len(urls) > 10
    assert browser.driver.current_url == admin.url and browser.driver.get_cookies() == []

    browser.driver.refresh()
    browser.wait_for("#findings", "All is well")
    browser.click("header", "Sign out")
    browser.wait_for("#sign-in", "Token")
    assert browser.evaluate("sessionStorage.length + localStorage.length") == 0

    browser.sign_in(admin)
    relay.stop()
    browser.wait_for("#findings", "No contact with the relay")


def test_other_peoples_text_stays_text_and_numbers_stay_exact(db, receiver, serve, admin, browser):
    receiver.answer = Response(422, MARKUP)
    db.execute(f"ALTER TABLE outbox.message ALTER id RESTART WITH {2**53 + 1}")
    id = db.value("SELECT outbox.enqueue('billing', %s::jsonb, ordering_key => 'k')",
                  '{"cents": 12345678901234567890.10, "html": "<script>1</script>\\u202e"}')
    behind = db.enqueue("billing", "x" * 100_000, ordering_key="k")
    db.enqueue(MARKUP + "w" * 100)
    serve()
    eventually(lambda: db.state(id), "dead")
    browser.sign_in(admin)
    for part in "#findings", "#endpoints", "#messages":
        browser.wait_for(part, MARKUP)

    browser.click("#messages", str(behind))
    browser.wait_for("#detail", "the start of 100,002 bytes")
    browser.click("#detail", "9007199254740993")
    for text in "12345678901234567890.10", "<script>1</script>\\u202e", MARKUP:
        browser.wait_for("#detail", text)
    assert browser.evaluate("document.querySelector('main img, dialog img, body script')") is None

    backgrounds = set()
    for width, scheme in (970, "light"), (360, "dark"):
        browser.emulate(width, 700, scheme)
        backgrounds.add(browser.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert browser.evaluate("document.documentElement.scrollWidth") == width
    assert len(backgrounds) == 2

    browser.click("#detail", "Discard")
    browser.click("#question", "Discard")
    browser.wait_for("#toast", "Message 9007199254740993 was discarded")
    assert db.state(id) is None and db.count() == 2


@pytest.mark.slow
def test_finding_and_fixing_trouble(db, receiver, serve, admin, browser):
    receiver.script(422, CUT, CUT, 200)
    serve({"billing": receiver.url, "once": {"url": receiver.url, "delivery": "at_most_once"}})
    ids = []
    for endpoint in "billing", "once", "once":
        ids.append(db.enqueue(endpoint))
        eventually(lambda: db.state(ids[-1]), "dead")
    rejected, unsure, _ = ids
    db.enqueue_many("typo", 1200)
    db.execute("UPDATE outbox.message SET phase = 'dead' WHERE endpoint = 'typo'")
    browser.sign_in(admin)
    browser.wait_for("#findings", "billing has 1 dead message")
    browser.wait_for(row(rejected), "HTTP 422")

    browser.click(row("billing"), "Pause")
    browser.wait_for("#findings", "billing has been paused")
    browser.click(row(rejected), "Retry")
    browser.wait_for(row(rejected), "paused")
    browser.click("#findings", "Resume billing")
    eventually(lambda: db.state(rejected), None)

    browser.click(row("once"), "2")
    eventually(lambda: len(browser.text("#message-rows .name").split()), 2)
    browser.click(row(unsure), "Retry")
    browser.click("#question", "Cancel")
    browser.click(row(unsure), "Retry")
    browser.wait_for("#question", "Risk repeating")
    assert db.state(unsure) == "dead"
    browser.click("#question", "Force retry")
    eventually(lambda: db.state(unsure), None)

    browser.click(row("once"), "Retry dead")
    browser.click("#question", "Retry all")
    browser.wait_for("#question", "Risk repeating 1 more message")
    assert len(receiver.requests) == 5
    receiver.script(CUT, 200)
    died_since = db.enqueue("once")
    eventually(lambda: db.state(died_since), "dead")
    browser.click("#question", "Force retry")
    browser.wait_for("#toast", "Retried 1 message.")
    eventually(db.count, 1201)
    assert db.state(died_since) == "dead"
    db.execute("SELECT outbox.discard(%s)", died_since)

    browser.click(row("typo"), "typo")
    browser.click("#messages-card", "Show more")
    eventually(lambda: len(browser.text("#message-rows .name").split()), 100)
    browser.click(row("typo"), "Discard dead")
    browser.click("#question", "Discard all")
    browser.wait_for("#toast", "Discarded 1,200 messages.")
    assert db.count() == 0
    browser.wait_for("#findings", "All is well")

    later = db.enqueue("billing", delay="1 hour")
    db.execute("UPDATE outbox.message SET failures = 1, last_error = 'HTTP 401', "
               "created_at = now() - interval '2 min', scheduled_at = now() - interval '2 min'")
    browser.wait_for("#findings", "billing is retrying 1 message")
    db.execute("UPDATE outbox.message SET failures = 0")
    browser.click(row("billing"), "billing")
    browser.click(row(later), "Send now")
    browser.click("#question", "Send now")
    eventually(db.count, 0)
    eventually(lambda: browser.evaluate("document.querySelectorAll('#latency .trace').length"))
    browser.click("header", "Pause all")
    browser.click("#question", "Pause")
    eventually(lambda: db.column("SELECT DISTINCT condition FROM outbox.status"), ["paused"])
