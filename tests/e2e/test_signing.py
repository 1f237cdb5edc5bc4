"""Signatures, checked by other people's code: MinIO, and the Standard Webhooks library."""

import base64
import json
import subprocess
import urllib.error
import urllib.request
from urllib.parse import quote

import pytest

from harness import conda, eventually, npm, reserve_port, spawn
from harness.process import environment
from harness.recipes import recipe

VERIFY = """
const { Webhook } = require("standardwebhooks");
const [secret, body, headers] = JSON.parse(process.argv[1]);
try { new Webhook(secret).verify(body, headers); console.log("valid"); }
catch (error) { console.log(error.message); }
"""
NEW, OLD, OTHER = ("whsec_" + base64.b64encode(bytes([n]) * 32).decode() for n in (0, 1, 2))


def verify(request, secret):
    return subprocess.run(
        ["node", "-e", VERIFY, json.dumps([secret, request.body.decode(), request.headers])],
        env=environment({"NODE_PATH": str(npm("standardwebhooks@1.4.2"))}),
        check=True, capture_output=True, text=True).stdout.strip()


def test_the_webhook_recipe_and_its_rotation(db, receiver, start_relay):
    hooks = recipe("Signed webhooks", {"https://partner.example.com": receiver.url})
    receiver.script(500, 200)
    relay = start_relay(db, hooks.endpoints, defaults={"retry": {"first": "2s"}},
                        env={"PARTNER_SECRET": NEW, "PARTNER_OLD_SECRET": OLD})
    db.execute(hooks.sql)
    first, retry = receiver.wait_for(2)
    assert first.headers["webhook-id"] == retry.headers["webhook-id"] == first.key
    assert first.headers["webhook-timestamp"] < retry.headers["webhook-timestamp"]
    assert (verify(retry, NEW), verify(retry, OLD)) == ("valid", "valid")

    relay.config["endpoints"]["partner"] |= {"signing_secrets": [OTHER], "batch": 10}
    relay.reload()
    db.enqueue("partner", "é")
    batch = receiver.wait_for(3)[2]
    assert (verify(batch, OTHER), verify(batch, OLD)) == ("valid", "No matching signature found")


def fetch(url):
    """The status, body and headers."""
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
            return response.status, response.read(), response.headers
    except urllib.error.HTTPError as error:
        return error.code, error.read(), error.headers
    except OSError:
        return None, None, None


@pytest.fixture
def minio(tmp_path):
    port = reserve_port()
    server = spawn([conda("minio-server=2025.01.20.14.49.07") / "minio", "server", "--quiet",
                    "--address", f"127.0.0.1:{port}", tmp_path / "objects"],
                   env=environment({"MINIO_ROOT_USER": "test-access", "HOME": str(tmp_path),
                                    "MINIO_ROOT_PASSWORD": "test/secret+key",
                                    "MINIO_REGION": "eu-west-1", "MINIO_BROWSER": "off",
                                    "MINIO_UPDATE": "off"}))
    try:
        eventually(lambda: fetch(f"http://127.0.0.1:{port}/minio/health/cluster")[0], 200)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()


def test_the_object_store_recipe(db, minio, start_relay):
    def send(**arguments):
        id = db.enqueue("files", **arguments)
        eventually(lambda: db.state(id) in (None, "dead", "retrying"))
        return db.message(id)

    files = recipe("Object stores", {"https://s3.eu-west-1.amazonaws.com": minio})
    relay = start_relay(db, files.endpoints, env={"AWS_ACCESS_KEY_ID": "test-access",
                                                  "AWS_SECRET_ACCESS_KEY": "test/secret+key"})
    assert send() is None  # makes the bucket, which anyone may then read
    assert send(path="?policy", payload={"Version": "2012-10-17", "Statement": [{
        "Effect": "Allow", "Principal": "*", "Action": "s3:GetObject",
        "Resource": "arn:aws:s3:::uploads/*"}]}) is None

    db.execute(files.sql)
    eventually(db.count, 0)
    status, body, headers = fetch(f"{minio}/uploads/2027/{quote('résumé 1+1.txt')}")
    assert (status, body, headers["Content-Type"]) == (200, b"hello", "text/plain")

    content = bytes(range(256)) * 5000
    for key, path in {"100% a&b=c?": quote("100% a&b=c?"), "a+b (1)~*": "a+b%20(1)~*",
                      "日本/%41": "日本/%2541"}.items():
        url = f"{minio}/uploads/{quote(key)}"
        assert send(path=f"{path}?z=a+b&a-b=%2f&a&x-id=é", body=content, headers={
            "X-Amz-Meta-Note": "two  spaces", "x-amz-meta-note-2": "b"}) is None
        status, body, headers = fetch(url)
        assert (status, body == content, headers["x-amz-meta-note-2"]) == (200, True, "b")
        assert send(path=path, method="DELETE") is None
        assert fetch(url)[0] == 404

    relay.config["endpoints"]["files"]["auth"]["aws"]["secret_key"] = "wrong-secret"
    relay.reload()
    assert "SignatureDoesNotMatch" in send(path="/x", body=b"x")["last_response"]
