"""Run the examples against the vectors and against the real CLI."""

import base64
import json
import os
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

import chunker
import identity
import verify
from canonical import Rejected, canonical, digest, digest_of, parse

HERE = Path(__file__).resolve().parent
FIXTURES = HERE.parents[1] / "fixtures"
ADAPTER = [sys.executable, str(HERE / "adapter.py")]
HOST = [sys.executable, str(HERE / "host.py")]
VECTORS = {
    file.stem: {vector["name"]: vector for vector in json.loads(file.read_bytes())}
    for file in (FIXTURES / "vectors").glob("*.json")
}


def data(vector):
    if "input_base64" in vector:
        return base64.b64decode(vector["input_base64"])
    return vector["input"].encode()


def public_key(text):
    return Ed25519PublicKey.from_public_bytes(base64.b64decode(text))


def trusted(vector):
    return [public_key(text) for text in vector["trusted"]]


def manifest(name):
    return verify.read_manifest(data(VECTORS["manifests"][name]))


def run_canonical(vector):
    value = parse(data(vector))
    return {"output": canonical(value).decode(), "digest": digest_of(value)}


def run_identity(vector):
    formulas = {
        "content_hash": lambda text: digest(text.encode()),
        "key_id": lambda key: verify.key_id(public_key(key)),
        "layout": lambda object: identity.layout(object),
        "entry": lambda object: identity.entry(object),
    }
    name = vector["identity"]
    return {
        "digest": (formulas.get(name) or getattr(identity, name))(**vector["given"])
    }


def run_chunks(vector):
    return {
        "chunks": list(
            chunker.chunks(data(vector), vector["body"], vector["object_id"])
        )
    }


def run_feed(vector):
    feed = verify.read_feed(data(vector))
    result = verify.apply_feed(
        feed, manifest(vector["from"]) if "from" in vector else None
    )
    assert canonical(result) == canonical(manifest(vector["to"]))
    return {"digest": digest_of(feed)}


def run_export(vector):
    keys = trusted(vector)
    kept = [verify.read_anchor(line.encode(), keys) for line in vector.get("kept", [])]
    return {"digest": digest_of(verify.read_export(data(vector), keys, kept))}


RUNNERS = {
    "canonical": run_canonical,
    "identities": run_identity,
    "chunks": run_chunks,
    "feeds": run_feed,
    "exports": run_export,
    "manifests": lambda v: {"digest": digest_of(verify.read_manifest(data(v)))},
    "conformance": lambda v: {"digest": digest_of(verify.read_conformance(data(v)))},
    "envelopes": lambda v: {
        "digest": digest_of(verify.read_envelope(data(v), trusted(v)))
    },
    "attestations": lambda v: {
        "digest": digest_of(verify.read_attestation(data(v), trusted(v)))
    },
}


def test_every_file_of_vectors_has_a_runner():
    assert VECTORS.keys() == RUNNERS.keys()


@pytest.mark.parametrize(
    ("file", "name"), [(f, n) for f in sorted(VECTORS) for n in VECTORS[f]]
)
def test_vector(file, name):
    vector = VECTORS[file][name]
    try:
        got = RUNNERS[file](vector)
    except Rejected as err:
        assert err.code == vector.get("error"), err
    else:
        assert "error" not in vector
        assert got == {member: vector[member] for member in got}


def test_one_good_signature_in_either_alphabet_is_enough():
    vector = VECTORS["attestations"]["a full read-back"]
    dsse = parse(data(vector))
    (good,) = dsse["signatures"]
    url_safe = good | {"sig": good["sig"].replace("/", "_")}
    assert url_safe != good
    dsse["signatures"] = [good | {"sig": "!"}, url_safe]
    statement = verify.read_attestation(canonical(dsse), trusted(vector))
    assert digest_of(statement) == vector["digest"]


def cli(*args):
    command = os.environ.get("CAMBIUM_RETRIEVE")
    assert command, "set CAMBIUM_RETRIEVE to the path of a built cambium-retrieve"
    done = subprocess.run([command, *args], capture_output=True, check=False)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return done.stdout


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    """The adapter's conformance record, which only a passing run writes."""
    file = tmp_path_factory.mktemp("suite") / "conformance.json"
    cli("conformance", "--timeout", "5m", "--record", file, "--", *ADAPTER)
    return file


@pytest.fixture
def handbook(tmp_path, record):
    """Run the CLI as alice on a copy of the handbook, synced through the adapter."""
    workspace = shutil.copytree(FIXTURES / "handbook", tmp_path / "handbook")
    flags = ["-C", workspace, "--state", tmp_path / "state", "--as", "alice"]
    flags += ["--index", shlex.join(ADAPTER), "--scoped"]
    flags += ["--conformance-record", record]
    cli(*flags, "sync")
    return lambda *args: cli(*flags, *args)


@pytest.fixture
def run_verify(tmp_path):
    """Run verify.py on the contents of two files, for its status and verdicts."""

    def run(pem, log):
        (tmp_path / "keys.pem").write_bytes(pem)
        (tmp_path / "log").write_bytes(log)
        command = [sys.executable, HERE / "verify.py", "--key", "keys.pem", "log"]
        done = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, check=False
        )
        assert "Traceback" not in done.stderr
        return done.returncode, [
            line.split(": ")[1] for line in done.stdout.splitlines()
        ]

    return run


def test_adapter_conforms(record):
    got = verify.read_conformance(record.read_bytes())
    assert got["component"]["name"] == "example-fts5"
    assert set(got["modes"]) == {"scoped", "pre-bounded"}


def test_host_conforms_and_governs_a_search(tmp_path):
    record, world = tmp_path / "host.json", tmp_path / "world.json"
    modes = ["filtered", "scoped", "pre-bounded"]
    suite = ["conformance", "--timeout", "5m", "--modes", ",".join(modes)]
    cli(*suite, "--record", record, "--host", shlex.join(HOST))
    assert verify.read_conformance(record.read_bytes())["modes"] == modes

    def search(denies):
        grant = {"to": ["group:staff"], "paths": ["handbook"], "read": True}
        grants = [grant | {"fields": [], "diagnostics": "none"}]
        people = {"tenant": "acme", "principals": {"alice": ["staff"]}}
        world.write_text(json.dumps(people | {"grants": grants, "denies": denies}))
        flags = ["-C", FIXTURES / "handbook", "--state", tmp_path / "state"]
        flags += ["--host", shlex.join([*HOST, str(world)])]
        flags += ["--conformance-record", record]
        found = parse(cli(*flags, "--as=alice", "search", "--sync", "--json", "leave"))
        assert found["retrieval_snapshot_status"] == "current"
        return {envelope["path"] for envelope in found["results"]}

    page = "handbook/parental-leave.md"
    assert page in search([])
    assert page not in search([{"to": ["user:alice"], "paths": [page]}])


def test_search_is_current(handbook):
    found = parse(handbook("search", "--json", "parental leave"))
    assert found["retrieval_snapshot_status"] == "current"
    best = found["results"][0]
    assert best["path"] == "handbook/parental-leave.md"
    assert best["citation_status"] == "current"
    assert best["index"]["adapter"]["name"] == "example-fts5"


def test_fresh_envelopes_verify_unless_altered(handbook, run_verify):
    log = handbook("search", "--json", "-k", "2", "parental leave")
    pem = handbook("key")
    assert run_verify(pem, log) == (0, ["authentic", "authentic"])
    altered = log.replace(b"sixteen weeks", b"sixty weeks")
    assert run_verify(pem, altered) == (1, ["altered", "authentic"])

    lines = [canonical(envelope) for envelope in parse(log)["results"]]
    from_windows = b"\xef\xbb\xbf" + b"\r\n\r\n".join(lines)
    assert run_verify(pem, from_windows) == (0, ["authentic", "authentic"])
    assert run_verify(pem, b"{\n" + lines[0]) == (1, ["malformed", "authentic"])
    assert run_verify(pem, b"") == (1, [])
    assert run_verify(b"not a key", log) == (2, [])


def test_envelopes_verify_across_a_rotation(handbook, run_verify):
    log = handbook("search", "--json", "-k", "1", "leave")
    old, both = handbook("key"), handbook("key", "--rotate")
    log += handbook("search", "--json", "-k", "1", "leave")
    assert run_verify(both, log) == (0, ["authentic", "authentic"])
    assert run_verify(old, log) == (1, ["authentic", "untrusted"])


def test_fresh_feed_and_record_agree_with_a_citation(handbook):
    cited = parse(handbook("search", "--json", "leave"))["results"][0]
    fed = verify.apply_feed(verify.read_feed(handbook("feed")), None)
    assert fed == verify.read_manifest(handbook("manifest"))
    assert fed["manifest_id"] == cited["manifest_id"]

    keys, export = verify.read_keys(handbook("key")), handbook("record", "export")
    issues = [entry.get("issue", {}) for entry in verify.read_export(export, keys)]
    (signed,) = [issue["attestation"] for issue in issues if "attestation" in issue]
    statement = verify.read_attestation(canonical(signed), keys)
    assert digest_of(statement) == cited["index"]["attestation"]
    inventory = identity.inventory_digest(fed["objects"])
    assert statement["predicate"]["inventory_digest"] == inventory

    lines = export.splitlines()
    for lost in range(len(lines)):
        with pytest.raises(Rejected, match="broken"):
            verify.read_export(b"\n".join(lines[:lost] + lines[lost + 1 :]), keys)


def test_the_rag_example_finds_grouped_citations(monkeypatch):
    monkeypatch.syspath_prepend(HERE.parents[1] / "shims/python/src")
    cited_numbers = runpy.run_path(str(HERE.parent / "rag/ask.py"))["cited_numbers"]
    assert cited_numbers("a [1], b [2, 9] and c [4-6], 7 [x]") == [1, 2, 4, 5, 6, 9]
