"""A Host, served over stdio. Copy it and swap the permission system.

Here that system is the suite's world file, whose path is the last argument.
The IDs in comments are rules of SPEC.md.
"""

import hashlib
import json
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]

PROTOCOL = "cambium-host/v1"
PAGE = "page:"
DIAGNOSTICS = {
    "none": [],
    "aggregates": ["aggregates"],
    "objects": ["aggregates", "objects"],
}


class Refusal(Exception):
    """An error that the caller knows by its code."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Host:
    """The methods of the protocol. It remembers nothing between them."""

    def __init__(self, file: Path) -> None:
        self.file = file

    def open(self, params: Json) -> Json:
        if params["protocol"] != PROTOCOL:
            raise Refusal("failed", f"this Host speaks {PROTOCOL}")
        return {"protocol": PROTOCOL}

    def observe(self, _: Json) -> Json:
        try:
            text = self.file.read_text(encoding="utf-8")
            world = json.loads(text)
        except (OSError, ValueError) as err:  # No old copy will do (HST-11).
            raise Refusal("failed", f"cannot read {self.file}: {err}") from err
        evidence: Json = {
            "host": {"name": "example-world", "version": "1"},
            "tenant": world["tenant"],
            "revision": hashlib.sha256(text.encode()).hexdigest(),
            "label_revision": "paths",  # A path's label never changes (HST-9).
            # The caller hands this back, so resolve answers as of then (HST-10).
            # A large system would put the ID of a snapshot here.
            "state": text,
        }
        if "expires_at" in world:
            evidence["expires_at"] = world["expires_at"]
        if "boundary" in world:
            evidence["boundary"] = {
                key: world["boundary"][key] for key in ("name", "evidence")
            }
        return evidence

    def label(self, params: Json) -> Json:
        return {"labels": [[PAGE + path] for path in params["paths"]]}

    def resolve(self, params: Json) -> Json:
        grants, denies = rules(
            json.loads(params["evidence"]["state"]), params["principal"]
        )
        return {"rights": [rights(label, grants, denies) for label in params["labels"]]}


def rules(world: Json, principal: Json) -> tuple[list[Json], list[Json]]:
    """Return the grants and the denies that apply to a principal."""
    if "boundary" in world:  # The same for every caller (HST-13).
        return [{**world["boundary"], "read": True}], []
    name = principal["name"]
    groups = world["principals"].get(name)
    if principal.get("external"):  # Only then do the request's groups count (HST-6).
        groups = [*(groups or []), *principal.get("groups", [])]
    if groups is None:
        raise Refusal("unknown-principal", f"there is no principal {name!r}")
    subjects = {f"user:{name}", *(f"group:{group}" for group in groups)}
    return (
        [grant for grant in world["grants"] if subjects.intersection(grant["to"])],
        [deny for deny in world["denies"] if subjects.intersection(deny["to"])],
    )


def rights(label: str, grants: list[Json], denies: list[Json]) -> list[str]:
    """Return the rights under a label: none if it is not ours (HST-7) or is denied."""
    path = label.removeprefix(PAGE)
    if path == label or any(covers(deny, path) for deny in denies):
        return []
    held: set[str] = set()
    for grant in grants:
        if covers(grant, path):
            held.update(grant["fields"], DIAGNOSTICS[grant["diagnostics"]])
            if grant["read"]:
                held.add("read")
    return sorted(held)


def covers(rule: Json, path: str) -> bool:
    return any(f"{path}/".startswith(f"{each}/") for each in rule["paths"])


def serve(host: Host) -> None:
    """Answer each request, until stdin ends."""
    for line in sys.stdin.buffer:
        request = json.loads(line)
        reply = answer(host, request["method"], request["params"])
        print(json.dumps({"id": request["id"], **reply}), flush=True)


def answer(host: Host, method: str, params: Json) -> Json:
    try:
        if method not in ("open", "observe", "label", "resolve"):
            raise Refusal("failed", f"there is no method {method!r}")
        return {"result": getattr(host, method)(params)}
    except Refusal as err:
        return {"error": {"code": err.code, "message": str(err)}}


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: host.py WORLD_FILE")
    serve(Host(Path(sys.argv[1])))
