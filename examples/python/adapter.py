"""A retriever adapter on SQLite FTS5, served over stdio. Copy it and swap the engine.

The IDs in comments are rules of SPEC.md.
"""

import json
import re
import sqlite3
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

Json = dict[str, Any]

PROTOCOL = "cambium-adapter/v1"
TOKENIZER = "porter unicode61 remove_diacritics 2"
SCHEMA = f"""
CREATE TABLE IF NOT EXISTS stamp (index_id TEXT, watermark INTEGER);
CREATE TABLE IF NOT EXISTS chunks (
    id INTEGER PRIMARY KEY, chunk_id TEXT UNIQUE, object_id TEXT, labels TEXT);
CREATE INDEX IF NOT EXISTS by_object ON chunks (object_id);
CREATE VIRTUAL TABLE IF NOT EXISTS words
    USING fts5 (headings, text, tokenize = '{TOKENIZER}');
"""
# A chunk counts only while a search could find it (ADP-10).
SEARCHABLE = "chunks JOIN words ON words.rowid = chunks.id"


class Refusal(Exception):
    """An error that the caller knows by its code."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Adapter:
    """One store, and the methods of the protocol."""

    file: Path

    def open(self, params: Json) -> Json:
        if params["protocol"] != PROTOCOL:
            raise Refusal("failed", f"this adapter speaks {PROTOCOL}")
        self.file = Path(params["home"]["dir"], "index.sqlite")
        return {"protocol": PROTOCOL}

    def describe(self, _: Json) -> Json:
        return {
            "name": "example-fts5",
            "version": "1",
            # Not "filtered": bm25() counts words over the whole index, so
            # hidden chunks would move the scores of visible ones (ADP-18).
            "modes": ["scoped", "pre-bounded"],
            "layers": {"tokenizer": TOKENIZER, "ranker": "bm25"},
        }

    def apply(self, batch: Json) -> Json:
        with self.transaction("IMMEDIATE") as db:
            held = stamp(db)
            if batch["index_id"] != held["index_id"]:  # A rebuild (ADP-7).
                db.execute("DELETE FROM chunks")
                db.execute("DELETE FROM words")
            elif batch["watermark"] < held["watermark"]:
                raise Refusal("out-of-order", f"the store is at {held['watermark']}")
            for chunk_id in batch["delete"]:
                delete(db, chunk_id)
            for chunk in batch["put"]:
                put(db, chunk)
            db.execute("DELETE FROM stamp")
            db.execute("INSERT INTO stamp VALUES (:index_id, :watermark)", batch)
        return {}

    def inventory(self, params: Json) -> tuple[list[Json], Json]:
        select = f"SELECT chunk_id, object_id, labels FROM {SEARCHABLE}"
        with self.transaction() as db:
            if params["all"]:
                rows = db.execute(select)
            else:
                rows = db.execute(
                    f"{select} WHERE object_id IN (SELECT value FROM json_each(?))",
                    [json.dumps(params["objects"])],
                )
            entries = [{**row, "labels": json.loads(row["labels"])} for row in rows]
            (total,) = db.execute(f"SELECT count(*) FROM {SEARCHABLE}").fetchone()
            return entries, {**stamp(db), "total": total}

    def search(self, query: Json) -> Json:
        # Quoted, no word is read as FTS5 syntax (ADP-16).
        words = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", query["text"]))
        match = " OR ".join(f'"{word}"' for word in dict.fromkeys(words)) or '""'
        labels = set(query["labels"])
        with self.transaction() as db:
            ranked = db.execute(
                f"SELECT chunk_id, labels, -bm25(words) AS score FROM {SEARCHABLE}"
                " WHERE words MATCH ? ORDER BY score DESC, chunk_id",
                [match],
            )
            # Filter before the limit, or hidden chunks crowd others out (ADP-14).
            visible = (
                {"chunk_id": row["chunk_id"], "score": row["score"]}
                for row in ranked
                if not labels.isdisjoint(json.loads(row["labels"]))
            )
            return {**stamp(db), "hits": list(islice(visible, query["limit"]))}

    def drop(self, _: Json) -> Json:
        # By file, since SQL cannot empty a damaged store (ADP-20).
        self.file.unlink(missing_ok=True)
        Path(f"{self.file}-journal").unlink(missing_ok=True)
        return {}

    @contextmanager
    def transaction(self, kind: str = "DEFERRED") -> Iterator[sqlite3.Connection]:
        """Connect afresh, since another process may have dropped the store (ADP-9)."""
        self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self.file, timeout=50)) as db, db:
                db.row_factory = sqlite3.Row
                db.executescript(f"{SCHEMA} BEGIN {kind};")
                yield db
        except sqlite3.DatabaseError as err:
            primary = getattr(err, "sqlite_errorcode", 0) & 0xFF
            if primary in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise Refusal("damaged", str(err)) from err
            raise


def stamp(db: sqlite3.Connection) -> Json:
    row = db.execute("SELECT * FROM stamp").fetchone()
    return dict(row) if row else {"index_id": None, "watermark": 0}


def delete(db: sqlite3.Connection, chunk_id: str) -> None:
    found = db.execute("DELETE FROM chunks WHERE chunk_id = ? RETURNING id", [chunk_id])
    db.executemany("DELETE FROM words WHERE rowid = ?", found.fetchall())


def put(db: sqlite3.Connection, chunk: Json) -> None:
    delete(db, chunk["chunk_id"])
    rowid = db.execute(
        "INSERT INTO chunks (chunk_id, object_id, labels) VALUES (?, ?, ?)",
        [chunk["chunk_id"], chunk["object_id"], json.dumps(chunk["labels"])],
    ).lastrowid
    db.execute(
        "INSERT OR REPLACE INTO words (rowid, headings, text) VALUES (?, ?, ?)",
        [rowid, "\n".join(chunk["headings"]), chunk["text"]],
    )


def serve(adapter: Adapter) -> None:
    """Answer each request, until stdin ends."""
    for line in sys.stdin.buffer:
        request = json.loads(line)
        for reply in answer(adapter, request["method"], request["params"]):
            print(json.dumps({"id": request["id"], **reply}), flush=True)


def answer(adapter: Adapter, method: str, params: Json) -> Iterator[Json]:
    try:
        if method == "inventory":
            entries, result = adapter.inventory(params)
            yield from ({"item": entry} for entry in entries)
        elif method in ("open", "describe", "apply", "search", "drop"):
            result = getattr(adapter, method)(params)
        else:
            raise Refusal("failed", f"there is no method {method!r}")
        yield {"result": result}
    except Refusal as err:
        yield {"error": {"code": err.code, "message": str(err)}}
    except (sqlite3.Error, OSError) as err:
        yield {"error": {"code": "failed", "message": str(err)}}


if __name__ == "__main__":
    serve(Adapter())
