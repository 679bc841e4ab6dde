"""Verify the wire formats of SPEC.md. As a command, verify a file of envelopes.

Each read_ function returns the document that it checked, or raises Rejected.
"""

import argparse
import codecs
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import load_pem_public_key

import identity
import shapes
from canonical import Json, Rejected, canonical, digest, parse, require

Keys = Sequence[Ed25519PublicKey]

AUTHENTIC = "authentic"
ENTRY_TYPE = "application/vnd.cambium.record+json"
ANCHOR_TYPE = "application/vnd.cambium.anchor+json"
URL_SAFE = str.maketrans("-_", "+/")  # DSSE allows either alphabet of base64.


def read_manifest(data: bytes) -> Json:
    manifest = shapes.read(data, shapes.MANIFEST)
    _check_manifest(manifest)
    return manifest


def read_conformance(data: bytes) -> Json:
    return shapes.read(data, shapes.CONFORMANCE)


def read_feed(data: bytes) -> Json:
    """FEED-4."""
    feed = shapes.read(data, shapes.FEED)
    _check_header(feed["header"])
    _check_events(feed["events"], feed["header"]["corpus"])
    since, watermark, previous = feed["since"], feed["watermark"], feed["previous"]
    require(
        watermark >= 1 and 0 <= since <= watermark,
        "since or the watermark is out of range",
    )
    restarts = (
        since == 0 or {"kind": "reindex", "scope": "everything"} in feed["events"]
    )
    for name in ("from_manifest_id", "previous"):
        require((feed[name] is None) == restarts, f"{name} is null only on a restart")

    if watermark == 1:
        first = identity.link(feed["stream"], 1, feed["to_manifest_id"])
        require(feed["link"] == first, "the first link is wrong")
    if previous and watermark == since:
        require(feed["link"] == previous, "the link moved with no change")
    if previous and watermark == since + 1:
        following = identity.link(previous, watermark, feed["to_manifest_id"])
        require(feed["link"] == following, "the link does not follow previous")
    return feed


def apply_feed(feed: Json, held: Json | None) -> Json:
    """Return the manifest that a feed makes of the one held (FEED-5)."""
    objects = {}
    if feed["from_manifest_id"] is not None:
        if held is None or held["manifest_id"] != feed["from_manifest_id"]:
            raise Rejected("mismatch", "the feed starts from another manifest")
        objects = {obj["object_id"]: obj for obj in held["objects"]}
    for event in feed["events"]:
        if event["kind"] == "reindex":
            continue
        absent = objects.pop(event["object_id"], None) is None
        if absent != (event["kind"] == "add"):
            raise Rejected("mismatch", f"cannot {event['kind']} {event['object_id']}")
        if "object" in event:
            objects[event["object_id"]] = event["object"]
    manifest: Json = feed["header"] | {
        "format": "cambium-manifest/v1",
        "manifest_id": feed["to_manifest_id"],
        "objects": identity.by_path(list(objects.values())),
    }
    try:
        _check_manifest(manifest)
    except Rejected as err:
        raise Rejected("mismatch", f"the result is {err}") from err
    return manifest


def read_envelope(data: bytes, trusted: Keys) -> Json:
    """ENV-1 to ENV-3. Whether the citation still holds takes a workspace to say."""
    envelope = shapes.read(data, shapes.ENVELOPE)
    signature = shapes.unbase64(envelope["signature"])
    require(len(signature) == 64, "the signature is not 64 bytes")
    key = next((k for k in trusted if key_id(k) == envelope["key_id"]), None)
    if key is None:
        raise Rejected("untrusted", "key_id names no trusted key")
    signed = canonical({k: v for k, v in envelope.items() if k != "signature"})
    if not _holds(key, signature, signed):
        raise Rejected("altered", "the signature does not hold")

    span = envelope["span"]
    _check_header(envelope)
    _check_page(envelope, [span], envelope["corpus"])
    size = len(envelope["passage"].encode())
    require(span["end"] - span["start"] == size, "the span does not fit the passage")
    current = envelope["retrieval_snapshot_status"] == "current"
    require(current != bool(envelope["reasons"]), "the reasons do not fit the status")
    if current:
        index = envelope.get("index", {})
        require(
            "attestation" in index
            and index.get("applied_manifest_id") == envelope["manifest_id"]
            and index["watermark"] == envelope["watermark"],
            "it is current with no attestation of its own view",
        )
    return envelope


def read_attestation(data: bytes, trusted: Keys) -> Json:
    """Return the statement in a DSSE envelope (ATT-4)."""
    payload = _open_dsse(data, "application/vnd.in-toto+json", trusted)
    statement = shapes.read(payload, shapes.STATEMENT)
    view = statement["predicate"]
    _check_header(view)
    sha256 = view["manifest_id"].removeprefix("sha256:")
    subject = {"name": view["corpus"], "digest": {"sha256": sha256}}
    require(statement["subject"] == [subject], "the subject is not the manifest")
    return statement


def read_anchor(line: bytes, trusted: Keys) -> Json:
    return shapes.read(_open_dsse(line, ANCHOR_TYPE, trusted), shapes.ANCHOR)


def read_export(data: bytes, trusted: Keys, kept: Sequence[Json] = ()) -> list[Json]:
    """Return the entries of an export of the operator's record (REC-1, REC-2)."""
    entries: list[Json] = []
    digests: list[str] = []  # The stream's, and then each entry's.
    anchor = None
    for line in filter(bytes.strip, data.removeprefix(codecs.BOM_UTF8).splitlines()):
        payload_type = shapes.read(line, shapes.DSSE)["payloadType"]
        _whole(anchor is None, "something follows the anchor")
        if payload_type == ANCHOR_TYPE:
            anchor = read_anchor(line, trusted)
            continue
        payload = _open_dsse(line, ENTRY_TYPE, trusted)
        entry = shapes.read(payload, shapes.ENTRY)
        require(
            ("read_back" in entry) != ("issue" in entry), "an entry is of no one kind"
        )
        digests = digests or [entry["previous"]]
        follows = (entry["number"], entry["previous"]) == (len(digests), digests[-1])
        _whole(follows, f"entry {entry['number']} does not follow the one before")
        _check_issue(entry.get("issue", {}), digests[0], trusted)
        entries.append(entry)
        digests.append(digest(payload))

    if anchor is None:
        raise Rejected("broken", "there is no anchor")
    _whole(anchor["number"] == len(entries), "the anchor is not at the last entry")
    ends = dict(enumerate(digests or [anchor["stream"]]))
    for a in (anchor, *kept):
        agrees = (a["stream"], a["digest"]) == (ends[0], ends.get(a["number"]))
        _whole(agrees, f"the anchor at {a['number']} is of some other record")
    return entries


def read_keys(pem: bytes) -> Keys:
    """Return every key in a PEM file, which has several after a rotation."""
    keys = []
    for block in re.findall(rb"-----BEGIN [^-]+-----[^-]+-----END [^-]+-----", pem):
        try:
            key = load_pem_public_key(block)
        except (ValueError, UnsupportedAlgorithm) as err:
            raise Rejected("malformed", "a block is not a public key") from err
        if not isinstance(key, Ed25519PublicKey):
            raise Rejected("malformed", "a key is not Ed25519")
        keys.append(key)
    require(keys, "there is no PEM block")
    return keys


def key_id(key: Ed25519PublicKey) -> str:
    return digest(key.public_bytes_raw())


def _open_dsse(data: bytes, payload_type: str, trusted: Keys) -> bytes:
    dsse = shapes.read(data, shapes.DSSE)
    require(dsse["payloadType"] == payload_type, f"payloadType is not {payload_type}")
    kind = payload_type.encode()
    payload = shapes.unbase64(dsse["payload"].translate(URL_SAFE))
    signed = b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)
    for signature in dsse["signatures"]:
        with suppress(Rejected):  # One that is not base64 just does not hold.
            sig = shapes.unbase64(signature["sig"].translate(URL_SAFE))
            if any(_holds(key, sig, signed) for key in trusted):
                return payload
    raise Rejected("untrusted", "no trusted key signed it")


def _holds(key: Ed25519PublicKey, signature: bytes, message: bytes) -> bool:
    try:
        key.verify(signature, message)
    except InvalidSignature:
        return False
    return True


def _whole(holds: bool, fault: str) -> None:
    if not holds:
        raise Rejected("broken", fault)


def _check_issue(issue: Json, stream: str, trusted: Keys) -> None:
    if "attestation" in issue:
        view = read_attestation(canonical(issue["attestation"]), trusted)["predicate"]
        same = all(view[name] == issue[name] for name in ("manifest_id", "watermark"))
        require(same and view["stream"] == stream, "an attestation is of another view")


def _check_header(header: Json) -> None:
    """MAN-3."""
    bounded = header["enforcement_mode"] == "pre-bounded"
    require(("principal" in header) != bounded, "the principal does not fit the mode")
    require(("boundary" in header) == bounded, "the boundary does not fit the mode")
    require(all(header.get("boundary", {}).values()), "the boundary is incomplete")


def _check_page(page: Json, spans: list[Json], corpus: str) -> None:
    path = page["path"]
    require({"", ".", ".."}.isdisjoint(path.split("/")), "a path is invalid")
    require(page["object_id"] == identity.object_id(corpus, path), "wrong object_id")
    end = 0
    for span in spans:
        require(end <= span["start"] < span["end"], "a span is empty or out of place")
        require(span["line"] >= 1, "a line is below 1")
        end = span["end"]


def _check_manifest(manifest: Json) -> None:
    """MAN-2."""
    _check_header(manifest)
    objects = manifest["objects"]
    for obj in objects:
        _check_page(obj, obj["spans"], manifest["corpus"])
    ordered = all(a["path"] < b["path"] for a, b in pairwise(objects))
    require(ordered, "paths are repeated or out of order")
    require(
        manifest["snapshot_id"] == identity.snapshot_id(objects), "wrong snapshot_id"
    )
    header = {
        k: manifest[k] for k in manifest.keys() - {"format", "manifest_id", "objects"}
    }
    expected = identity.manifest_id(header, objects)
    require(manifest["manifest_id"] == expected, "wrong manifest_id")


def _check_events(events: list[Json], corpus: str) -> None:
    kinds = list(shapes.EVENTS)
    for event in events:
        shapes.check(event.get("kind"), set(kinds), "kind")
        shapes.check(event, {"kind": str} | shapes.EVENTS[event["kind"]], "event")
        if obj := event.get("object"):
            require(
                obj["object_id"] == event["object_id"], "an event has another object"
            )
            _check_page(obj, obj["spans"], corpus)
    order = [(kinds.index(e["kind"]), e.get("object_id", "")) for e in events]
    require(order == sorted(order), "events are out of order")
    require(
        len({object_id for _, object_id in order}) == len(order), "an event is repeated"
    )


def verdicts(line: bytes, trusted: Keys) -> Iterator[str]:
    """Judge a line that is one envelope, or the output of `search --json`."""
    try:
        value = parse(line)
    except Rejected as err:
        yield str(err)
        return
    is_search = isinstance(value, dict) and isinstance(value.get("results"), list)
    for envelope in (
        value["results"] if is_search and "format" not in value else [value]
    ):
        try:
            read_envelope(canonical(envelope), trusted)
            yield AUTHENTIC
        except Rejected as err:
            yield str(err)


def main() -> int:
    parser = argparse.ArgumentParser(description="Check that citations are authentic.")
    parser.add_argument("--key", type=Path, required=True, help="trusted keys, as PEM")
    parser.add_argument("file", type=Path, help="envelopes or searches, one to a line")
    args = parser.parse_args()
    try:
        trusted = read_keys(args.key.read_bytes())
        lines = args.file.read_bytes().removeprefix(codecs.BOM_UTF8).splitlines()
    except OSError as err:
        parser.error(str(err))
    except Rejected as err:
        parser.error(f"{args.key}: {err}; use the output of `cambium-retrieve key`")

    seen = set()
    for number, line in enumerate(lines, 1):
        for verdict in verdicts(line, trusted) if line.strip() else ():
            print(f"{args.file}:{number}: {verdict}")
            seen.add(verdict)
    if not seen:
        print(f"{args.file}: there is no envelope", file=sys.stderr)
    return 0 if seen == {AUTHENTIC} else 1


if __name__ == "__main__":
    sys.exit(main())
