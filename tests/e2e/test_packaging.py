"""What gets installed. Nothing here touches the system's own directories."""

import re
import subprocess

import pytest

from harness import PLAIN_BINARY, eventually, outboxd

BUILD = PLAIN_BINARY.parent


def output(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def commands():
    listing = outboxd("--help").stdout.partition("Commands:\n")[2].partition("\n\n")[0]
    return [line.split()[0] for line in listing.splitlines()]


def options(command):
    listing = outboxd(command, "--help").stdout.partition("Options:\n")[2]
    return set(re.findall(r"^ +(?:-\w, )?(--[\w-]+)", listing, re.MULTILINE))


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    directory = tmp_path_factory.mktemp("prefix")
    output("cmake", "--install", BUILD, "--prefix", directory)
    return directory


def test_the_manual_has_every_command_and_option(prefix):
    page = subprocess.run(["man", "--warnings", "-l", prefix / "share/man/man1/outboxd.1"],
                          env={"PATH": "/usr/bin", "MANWIDTH": "200"}, capture_output=True,
                          text=True)
    assert (page.returncode, page.stderr) == (0, "")
    common, *sections = re.split(r"^   outboxd ", page.stdout, flags=re.MULTILINE)
    assert [section.split()[0] for section in sections] == commands()
    for command, section in zip(commands(), sections):
        assert options(command) <= set(re.findall(r"--[\w-]+", common + section))


def test_completion_offers_every_command_and_option(prefix):
    def complete(*words):
        script = ('source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
                  '_outboxd "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"')
        return output("bash", "-c", script, prefix / "share/bash-completion/completions/outboxd",
                      prefix / "bin/outboxd", *words).split()

    assert complete("") == ["--help", "--version", *commands()]
    assert complete("mi") == ["migrate"]
    for command in commands():
        assert set(complete(command, "--")) == options(command)


def test_the_debian_package_delivers_a_message(empty_db, receiver, start_relay, tmp_path):
    output("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    package, = tmp_path.glob("outboxd_*.deb")
    assert {"libpq5", "libcurl4", "ca-certificates"} <= \
        set(re.findall(r"[\w-]+", output("dpkg-deb", "--field", package, "Depends")))
    root = tmp_path / "root"
    output("dpkg-deb", "--raw-extract", package, root)
    for path in ["DEBIAN/postinst", "usr/lib/systemd/system/outboxd.service",
                 "usr/lib/systemd/system/outboxd@.service", "usr/share/doc/outboxd/copyright"]:
        assert (root / path).is_file()

    binary = root / "usr/bin/outboxd"
    starter = root / "usr/share/outboxd/outboxd.yaml"
    starter.with_name("database-url").write_text(empty_db.url + "\n")
    output(binary, "check", "-c", starter)
    output(binary, "migrate", "-c", starter)
    start_relay(empty_db, {"billing": receiver.url}, binary=binary)
    empty_db.enqueue("billing", "charge")
    eventually(empty_db.count, 0)
    assert receiver.payloads == ["charge"]
