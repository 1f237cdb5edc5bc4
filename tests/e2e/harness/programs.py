"""Pinned programs that Debian lacks, fetched once into a cache."""

import fcntl
import os
import re
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

# Not under $HOME: when the tests run as root, PostgreSQL runs as another user, who must read it.
CACHE = Path(os.environ.get("OUTBOXD_TEST_CACHE", f"/var/tmp/outboxd-test-cache-{os.geteuid()}"))


class Unavailable(unittest.SkipTest):
    """Skips the test that asked."""


def conda(*packages: str) -> Path:
    """The bin directory of these conda-forge packages, such as "postgresql=14"."""
    return _fetch(packages, "micromamba", "create", "--yes", "--quiet", "--override-channels",
                  "--channel", "conda-forge", "--root-prefix", str(CACHE / "micromamba"),
                  "--prefix") / "bin"


def require_node() -> str:
    """The version of the Node.js on the PATH, such as "v26.1.0"."""
    if shutil.which("node"):
        version = subprocess.check_output(["node", "--version"], text=True).strip()
        if int(version[1:].split(".")[0]) >= 26:
            return version
    raise _missing("Node.js 26 or newer is not installed")


def npm(*packages: str) -> Path:
    """The node_modules directory of these packages, such as "standardwebhooks@1.4.2"."""
    require_node()
    return _fetch(packages, "npm", "install", "--no-audit", "--no-fund", "--ignore-scripts",
                  "--prefix") / "node_modules"


def unpacked_deb(package: str) -> Path:
    """The usr/bin directory of a Debian package that would start a service if it were installed."""
    if not shutil.which("apt-get"):
        raise Unavailable(f"{package} needs apt-get, which is not installed")
    unpack = 'mkdir "$0" && cd "$0" && apt-get -qq download "$1" && dpkg-deb -x ./*.deb .'
    return _fetch((package,), "sh", "-c", unpack) / "usr/bin"


def _missing(reason: str) -> Exception:
    return RuntimeError(reason) if os.environ.get("CI") else Unavailable(reason)


def _fetch(packages: tuple[str, ...], installer: str, *options: str) -> Path:
    """The last of `options` introduces the directory to install in."""
    CACHE.mkdir(mode=0o755, parents=True, exist_ok=True)
    assert CACHE.lstat().st_uid == os.geteuid(), f"{CACHE} belongs to someone else"
    prefix = CACHE / re.sub(r"[^\w.]+", "-", " ".join((installer, *packages)))
    complete = prefix / ".complete"
    with open(f"{prefix}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if complete.exists():
            return prefix
        if not shutil.which(installer):
            raise _missing(f"{', '.join(packages)} needs {installer}, which is not installed")
        print(f"Fetching {', '.join(packages)} into {CACHE}", file=sys.stderr)
        shutil.rmtree(prefix, ignore_errors=True)
        subprocess.run([installer, *options, str(prefix), *packages], check=True, umask=0o022,
                       stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        complete.touch()
    return prefix
