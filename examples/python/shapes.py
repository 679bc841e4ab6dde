"""The members and types of each format (ENC-3, ENC-4).

A shape is a dict of members, of which a name that ends in "?" is optional; a
list of the one shape of its items; a set of the strings allowed; a type; or a
predicate.
"""

import base64
import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

from canonical import Json, Rejected, parse, require

Predicate = Callable[[Any], object]


def read(data: bytes, shape: Json) -> Json:
    """Parse a document, and check it against a shape."""
    document: Json = parse(data)
    check(document, shape)
    return document


def check(value: Any, shape: Any, where: str = "$") -> None:
    match shape:
        case dict():
            check(value, dict, where)
            unknown = value.keys() - {name.rstrip("?") for name in shape}
            require(not unknown, f"{where} has unknown members {sorted(unknown)!a}")
            for spelt, member in shape.items():
                name = spelt.rstrip("?")
                optional = name != spelt
                if name in value:
                    require(value[name] or not optional, f"{where}.{name} is empty")
                    check(value[name], member, f"{where}.{name}")
                else:
                    require(optional, f"{where}.{name} is missing")
        case list():
            check(value, list, where)
            for i, item in enumerate(value):
                check(item, shape[0], f"{where}[{i}]")
        case set():
            known = type(value) is str and value in shape
            require(known, f"{where} is not one of {sorted(shape)}")
        case type():
            require(type(value) is shape, f"{where} is not of type {shape.__name__}")
        case _:
            require(shape(value), f"{where} is ill-typed")


def unbase64(text: str) -> bytes:
    """Decode base64, which has one spelling for given bytes."""
    try:
        data = base64.b64decode(text)
    except ValueError as err:
        raise Rejected("malformed", f"not base64: {err}") from err
    require(base64.b64encode(data).decode() == text, "base64 is misspelt")
    return data


def _digest(value: Any) -> object:
    return type(value) is str and re.fullmatch("sha256:[0-9a-f]{64}", value)


def _digest_or_null(value: Any) -> object:
    return value is None or _digest(value)


def _score(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e9


def _fact(value: Any) -> bool:
    if type(value) is list:
        return all(type(item) is str for item in value)
    return type(value) in (str, bool, int)


def _object_of(member: Predicate) -> Predicate:
    return lambda value: type(value) is dict and all(map(member, value.values()))


def _moment(spell: Callable[[datetime], str]) -> Predicate:
    def holds(value: Any) -> object:
        try:
            return spell(datetime.fromisoformat(value).replace(tzinfo=None)) == value
        except (TypeError, ValueError):
            return False

    return holds


DATE = _moment(lambda t: t.date().isoformat())
TIME = _moment(lambda t: t.isoformat(timespec="seconds") + "Z")
MODE = {"filtered", "scoped", "pre-bounded"}
METHOD = {"full", "incremental"}
STATUS = {"current", "stale", "unverified", "unsupported"}
COMPONENT = {"name": str, "version": str}
SPAN = {"chunk_id": _digest, "start": int, "end": int, "line": int}
VIEW = {"manifest_id": _digest, "stream": _digest, "watermark": int}

HEADER: Json = {
    "corpus": str,
    "tenant": str,
    "enforcement_mode": MODE,
    "principal?": str,
    "boundary?": {"name": str, "evidence": str},
    "host": COMPONENT,
    "permission_epoch": _digest,
    "snapshot_id": _digest,
    "standards": {"adopted": bool, "version?": str, "revision?": str},
    "profile?": {"id": str, "snapshot?": _digest, "covers_policy": bool},
    "policy": _digest,
    "chunker": str,
    "embedder?": str,
}

PAGE: Json = {
    "object_id": _digest,
    "path": str,
    "content_hash": _digest,
    "eligibility?": {"reason": str, "rule": str, "facts": _object_of(_fact)},
    "sources?": [str],
    "claims?": [str],
}
OBJECT = PAGE | {"spans": [SPAN]}

MANIFEST = HEADER | {
    "format": {"cambium-manifest/v1"},
    "manifest_id": _digest,
    "objects": [OBJECT],
}

# The other members of each kind of event, with the kinds in their order.
EVENTS: dict[str, Json] = {
    "reindex": {"scope": {"everything", "content", "governance"}},
    "revoke": {"object_id": _digest},
    "remove": {"object_id": _digest},
    "invalidate": {"object_id": _digest},
    "add": {"object_id": _digest, "object": OBJECT},
    "replace": {"object_id": _digest, "object": OBJECT},
}

FEED = {
    "format": {"cambium-feed/v1"},
    "stream": _digest,
    "since": int,
    "watermark": int,
    "from_manifest_id": _digest_or_null,
    "previous": _digest_or_null,
    "to_manifest_id": _digest,
    "link": _digest,
    "header": HEADER,
    "events": [dict],
}

ENVELOPE = {
    **HEADER,
    **PAGE,
    **VIEW,
    "format": {"cambium-envelope/v1"},
    "passage": str,
    "headings?": [str],
    "span": SPAN,
    "score": _score,
    "trace?": [{"layer": str, "identity": str}],
    "citation_status": STATUS,
    "retrieval_snapshot_status": STATUS,
    "reasons": [str],
    "index?": {
        "index_id": _digest,
        "adapter": COMPONENT,
        "applied_manifest_id?": _digest,
        "watermark": int,
        "attestation?": _digest,
    },
    "as_of": DATE,
    "issued_at": TIME,
    "permission_expires_at?": TIME,
    "key_id": _digest,
    "signature": str,
}

CONFORMANCE = {
    "format": {"cambium-conformance/v1"},
    "suite": str,
    "fixtures": _digest,
    "role": {"retriever", "host"},
    "component": COMPONENT,
    "modes": [MODE],
}

DSSE = {"payloadType": str, "payload": str, "signatures": [{"keyid": str, "sig": str}]}

STATEMENT = {
    "_type": {"https://in-toto.io/Statement/v1"},
    "subject": [{"name": str, "digest": {"sha256": str}}],
    "predicateType": {"https://github.com/cambium-retrieve/retrieve/applied-view/v1"},
    "predicate": {
        **HEADER,
        **VIEW,
        "index_id": _digest,
        "layers": _object_of(lambda value: type(value) is str),
        "inventory_digest": _digest,
        "chunks": int,
        "method": METHOD,
        "observed_at": TIME,
        "expires_at": TIME,
        "evidence": _digest,
        "adapter_conformance": CONFORMANCE,
        "host_conformance": CONFORMANCE,
    },
}

ENTRY = {
    "format": {"cambium-record/v1"},
    "number": int,
    "previous": _digest,
    "time": TIME,
    "corpus": {"name": str, "files": _digest, "commit?": str, "tree?": str},
    "read_back?": {
        "id": _digest,
        "index_id": _digest,
        "method": METHOD,
        "chunks": int,
        "mismatches": int,
    },
    "issue?": {
        "principal?": str,
        "watermark": int,
        "manifest_id": _digest,
        "snapshot_id": _digest,
        "attestation?": DSSE,
    },
}

ANCHOR = {
    "format": {"cambium-anchor/v1"},
    "stream": _digest,
    "time": TIME,
    "number": int,
    "digest": _digest,
}
