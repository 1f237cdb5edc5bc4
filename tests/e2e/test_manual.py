"""The README's commands work, and the manual's links lead somewhere."""

import re
import subprocess

from harness import BINARY, ROOT
from harness.process import environment

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    return re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))


def test_the_readme_delivers_a_message(empty_db, receiver, tmp_path):
    example, = (block for block in re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(),
                                              re.DOTALL) if "migrate" in block)
    script = example.replace("postgresql://localhost/shop", empty_db.url) \
                    .replace("http://localhost:8000", receiver.url)
    assert "localhost" not in script
    (tmp_path / "build").mkdir()
    (tmp_path / "build/outboxd").symlink_to(BINARY)
    done = subprocess.run(["bash", "-e", "-c", script], cwd=tmp_path, env=environment(),
                          capture_output=True, text=True)
    assert done.returncode == 0 and done.stderr.endswith("delivered 1 message\n"), done.stderr
    assert [(r.method, r.path, r.json) for r in receiver.requests] == \
        [("POST", "/charges", {"order": 42})]
    assert empty_db.count() == 0


def test_the_demo_tells_its_story():
    """scripts/demo, but for installing and building."""
    story = subprocess.run(["/usr/bin/python3", ROOT / "tests/demo/demo.py"], check=True, text=True,
                           env=environment({"PYTHONPATH": str(ROOT / "tests/e2e")}),
                           stdout=subprocess.PIPE).stdout
    assert re.findall(r'receiver> .*"order": (\d).* -> (\d+)', story) == \
        [("1", "200"), ("3", "500"), ("3", "500"), ("3", "200")]


def test_every_link_resolves():
    broken = []
    for page in PAGES:
        for path, anchor in links(page):
            target = page.parent / (path or page.name)
            if not target.exists() or anchor and anchor not in anchors(target):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert set(ROOT.glob("docs/*.md")) <= {ROOT / path for path, _ in links(ROOT / "README.md")}


def test_every_public_name_is_in_the_reference(db):
    """What a role may be meant to call or read has a comment that does not say "Internal"."""
    reference = (ROOT / "docs/sql.md").read_text() + (ROOT / "docs/commands.md").read_text()
    names = db.column("""
        SELECT name FROM (SELECT proname, pronamespace, oid FROM pg_proc UNION ALL
                          SELECT relname, relnamespace, oid FROM pg_class) o (name, namespace, oid)
        JOIN pg_description d ON d.objoid = o.oid AND d.objsubid = 0
        WHERE namespace = 'outbox'::regnamespace AND description !~ '^Internal'""")
    assert {"enqueue", "backlog"} <= set(names)
    assert [name for name in names if not re.search(rf"outbox\.{name}\b", reference)] == []
