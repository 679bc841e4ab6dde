"""Strict JSON, its canonical form (RFC 8785) and digests."""

import hashlib
import json
from typing import Any, Literal

Json = dict[str, Any]
Code = Literal["malformed", "mismatch", "untrusted", "altered", "broken"]


class Rejected(Exception):
    """A document is refused, under one of the failure codes of the vectors."""

    def __init__(self, code: Code, why: str) -> None:
        super().__init__(f"{code}: {why}")
        self.code = code


def require(holds: object, fault: str) -> None:
    """Reject the document as malformed unless the condition holds."""
    if not holds:
        raise Rejected("malformed", fault)


def parse(data: bytes) -> Any:
    """Read one JSON value. A whole number is an int, however it is spelt."""
    try:
        value = json.loads(
            data.decode(),
            object_pairs_hook=_members,
            parse_int=_number,
            parse_float=_number,
            parse_constant=_number,
        )
        canonical(value)  # A lone surrogate has no UTF-8.
    except (ValueError, RecursionError) as err:
        raise Rejected("malformed", f"not JSON in UTF-8: {err}") from err
    return value


def _members(pairs: list[tuple[str, Any]]) -> Json:
    members = dict(pairs)
    require(len(members) == len(pairs), "a member is repeated")
    return members


def _number(text: str) -> int | float:
    n = float(text)
    if n.is_integer() and abs(n) < 2**53:
        return int(n)
    require(abs(n) < 1e9 and round(n, 6) == n, f"{n} is neither an integer nor a score")
    return n


def canonical(value: Any) -> bytes:
    """Write a value whose numbers are within the limits that parse enforces."""
    match value:
        case dict():
            names = sorted(value, key=lambda name: name.encode("utf-16-be"))
            members = (
                canonical(name) + b":" + canonical(value[name]) for name in names
            )
            return b"{" + b",".join(members) + b"}"
        case list():
            return b"[" + b",".join(map(canonical, value)) + b"]"
        case float():
            return f"{value:z.6f}".rstrip("0").rstrip(".").encode()
        case _:
            return json.dumps(value, ensure_ascii=False).encode()


def digest(data: bytes) -> str:
    """The specification's bytes(x)."""
    return "sha256:" + hashlib.sha256(data).hexdigest()


def digest_of(value: Any) -> str:
    """The specification's H(x)."""
    return digest(canonical(value))
