"""outboxd check reads the TLS files, as the relay would."""

import json
import subprocess

from harness import outboxd


def test_unusable_tls_files_are_refused(ca, tmp_path):
    def check(status, **tls):
        files = {name: str(path) for name, path in tls.items()}
        config = tmp_path / "outboxd.yaml"
        config.write_text(json.dumps({"endpoints": {"a": {"url": "https://h", "tls": files}}}))
        return outboxd("check", "-c", config, status=status).stderr

    ours, other = ca.issue(), ca.issue()
    both, locked = tmp_path / "both.pem", tmp_path / "locked.key"
    both.write_text(ours.cert.read_text() + ours.key.read_text())
    subprocess.run(["openssl", "pkey", "-in", ours.key, "-aes128", "-passout", "pass:word",
                    "-out", locked], check=True)

    check(0, ca=ca.cert, cert=ours.cert, key=ours.key)
    check(0, cert=both)
    assert ":1: a: tls.ca: " in check(2, ca=ours.key)
    assert "no PEM certificate" in check(2, cert=ours.key)
    assert "name one in tls.key" in check(2, cert=ours.cert)
    assert "without a password" in check(2, cert=ours.cert, key=locked)
    assert "another certificate" in check(2, cert=ours.cert, key=other.key)
