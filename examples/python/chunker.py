"""The chunker cambium-lines/v1. Every offset and size is in bytes."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import identity
from canonical import Json

MAX = 1500
MAX_TITLE = 200
SPACE = b" \t"
HEADING = re.compile(rb" {0,3}(#{1,6})(?:[ \t](.*))?")
FENCE = re.compile(rb" {0,3}(?:(~{3,}).*|(`{3,})[^`]*)")


@dataclass(frozen=True)
class Piece:
    """A line, a part of one, or a run of them."""

    start: int
    end: int
    line: int


def chunks(page: bytes, body: int, object_id: str) -> Iterator[Json]:
    """Cut a page, whose body starts at the given offset, into spans with headings."""
    seen: Counter[tuple[str, ...]] = Counter()
    for span, headings in _pack(page, body):
        passage = page[span.start : span.end].decode()
        key = (passage, *headings)
        chunk_id = identity.chunk_id(object_id, passage, seen[key], headings)
        seen[key] += 1
        yield {**vars(span), "headings": headings, "chunk_id": chunk_id}


def _pack(page: bytes, body: int) -> list[tuple[Piece, list[str]]]:
    packed: list[tuple[Piece, list[str]]] = []
    titles: dict[int, str] = {}
    has_text = False  # Whether the open chunk holds a piece that is not from a heading.
    for block in _blocks(page, body):
        heading = HEADING.fullmatch(page, block[0].start, block[0].end)
        if heading:
            level = len(heading[1])
            titles = {n: title for n, title in titles.items() if n < level}
            titles[level] = _title(heading[2] or b"")
        for piece in _pieces(page, block):
            fits = packed and piece.end - packed[-1][0].start <= MAX
            if fits and not (heading and has_text):
                piece = replace(packed.pop()[0], end=piece.end)
            # No heading joins after text, so the path at the last piece will do.
            packed.append((piece, list(titles.values())))
            has_text = not heading
    return packed


def _blocks(page: bytes, body: int) -> Iterator[list[Piece]]:
    block: list[Piece] = []
    closer: re.Pattern[bytes] | None = None
    for line in _lines(page, body):
        text = page[line.start : line.end]
        if not text.strip(SPACE):
            # Blank lines make no piece, and a block's ends are never blank.
            if block and not closer:
                yield block
                block = []
        elif closer:
            block.append(line)
            if closer.fullmatch(text):
                yield block
                block, closer = [], None
        elif fence := FENCE.fullmatch(text):
            if block:
                yield block
            block = [line]
            closer = re.compile(rb" {0,3}%b+[ \t]*" % (fence[1] or fence[2]))
        elif HEADING.fullmatch(text):
            if block:
                yield block
            yield [line]
            block = []
        else:
            block.append(line)
    if block:
        yield block


def _lines(page: bytes, body: int) -> Iterator[Piece]:
    start = 0
    for number, line in enumerate(page.splitlines(keepends=True), 1):
        end = start + len(line.rstrip(b"\r\n"))
        if end >= body:
            yield Piece(max(start, body), end, number)
        start += len(line)


def _pieces(page: bytes, block: list[Piece]) -> Iterator[Piece]:
    if block[-1].end - block[0].start <= MAX:
        yield replace(block[0], end=block[-1].end)
        return
    for line in block:
        start = line.start
        while start < line.end:
            text = page[start : min(start + MAX, line.end)]
            if line.end - start > MAX:
                through_space = max(map(text.rfind, SPACE)) + 1
                text = text[:through_space] or _whole_characters(text).encode()
            if text.strip(SPACE):
                yield Piece(start, start + len(text), line.line)
            start += len(text)


def _title(text: bytes) -> str:
    text = text.strip(SPACE)
    unclosed = text.rstrip(b"#")
    if not unclosed or unclosed[-1] in SPACE:
        text = unclosed.rstrip(SPACE)
    return _whole_characters(text[:MAX_TITLE])


def _whole_characters(prefix: bytes) -> str:
    return prefix.decode(errors="ignore")
