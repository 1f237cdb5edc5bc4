"""A private certificate authority."""

import ipaddress
import itertools
import ssl
import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Identity:
    cert: Path
    key: Path


class Authority:
    """Keeps its files in `directory`. Trust it through the file `cert`."""

    def __init__(self, directory: Path, name: str = "Test CA") -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self._directory = directory
        self._serial = itertools.count()
        self._own = self._create(name, "-addext", "keyUsage=critical,keyCertSign")
        self.cert = self._own.cert

    def issue(self, *names: str) -> Identity:
        """For a server or a client. The first name is also the common name."""
        names = names or ("localhost", "127.0.0.1")
        return self._create(names[0], "-CA", str(self._own.cert), "-CAkey", str(self._own.key),
                            "-addext", "basicConstraints=CA:FALSE",
                            "-addext", "subjectAltName=" + ",".join(map(_alternative_name, names)))

    def server_context(self, *names: str, verify_client: bool = False) -> ssl.SSLContext:
        """For Receiver(tls=...). Without names, it is valid for loopback."""
        identity = self.issue(*names)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(identity.cert, identity.key)
        if verify_client:
            context.load_verify_locations(self.cert)
            context.verify_mode = ssl.CERT_REQUIRED
        return context

    def _create(self, name: str, *options: str) -> Identity:
        stem = self._directory / str(next(self._serial))
        identity = Identity(stem.with_suffix(".pem"), stem.with_suffix(".key"))
        subprocess.run(["openssl", "req", "-x509", "-noenc", "-days", "2", "-subj", f"/CN={name}",
                        "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                        "-out", identity.cert, "-keyout", identity.key, *options],
                       check=True, capture_output=True)
        return identity


def _alternative_name(name: str) -> str:
    try:
        return f"IP:{ipaddress.ip_address(name)}"
    except ValueError:
        return f"DNS:{name}"
