"""The formulas under "Identities" in SPEC.md."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from canonical import Json, digest, digest_of


def object_id(corpus: str, path: str) -> str:
    return digest_of(["object", corpus, path])


def chunk_id(object_id: str, passage: str, n: int, headings: list[str]) -> str:
    return digest_of(["chunk", object_id, digest(passage.encode()), n, *headings])


def layout(obj: Json) -> str:
    spans = [s[k] for s in obj["spans"] for k in ("chunk_id", "start", "end", "line")]
    return digest_of(["layout", obj["path"], obj["content_hash"], *spans])


def entry(obj: Json) -> str:
    disclosed = {k: obj[k] for k in ("eligibility", "sources", "claims") if k in obj}
    return digest_of(["entry", layout(obj), digest_of(disclosed)])


def snapshot_id(objects: list[Json]) -> str:
    return _tree(["snapshot"], objects, lambda o: [o["path"], o["content_hash"]])


def manifest_id(header: Json, objects: list[Json]) -> str:
    return _tree(["manifest", digest_of(header)], objects, lambda o: [entry(o)])


def inventory_digest(objects: list[Json]) -> str:
    return _tree(["inventory"], objects, lambda o: [s["chunk_id"] for s in o["spans"]])


def permission_epoch(tenant: str, principal: str, pages: list[Json]) -> str:
    return _tree(["epoch", tenant, principal], pages, lambda p: [p["path"], p["r"]])


def link(before: str, watermark: int, manifest_id: str) -> str:
    return digest_of(["link", before, watermark, manifest_id])


def by_path(pages: list[Json]) -> list[Json]:
    """Python compares code points, which gives the byte order of UTF-8."""
    return sorted(pages, key=lambda page: page["path"])


def _tree(
    head: list[str], pages: list[Json], items: Callable[[Json], list[Any]]
) -> str:
    groups: defaultdict[str, list[Any]] = defaultdict(list)
    for page in by_path(pages):
        groups[page["object_id"].removeprefix("sha256:")[:2]] += items(page)
    return digest_of(head + [digest_of(g) for _, g in sorted(groups.items()) if g])
