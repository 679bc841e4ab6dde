"""Time one peer's ingestion of a folder of Markdown: first, and again with no change.

Each peer is set up to be as fast as it can fairly be. It reads the files, splits them by
heading and hands the pieces to a store that does nothing. It parses no frontmatter, runs no
policy and embeds nothing; its state stays in memory, and its imports are not timed.
"""

import json
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

HEADING = re.compile(r"^(?=#{1,6} )", re.MULTILINE)


def pages(folder: Path) -> Iterator[tuple[str, str]]:
    for path in folder.rglob("*.md"):
        yield str(path), path.read_text(encoding="utf-8")


def langchain(folder: Path) -> Callable[[], int]:
    """Return a run of LangChain's index() with full cleanup, which says how much it wrote."""
    from langchain_core.documents import Document
    from langchain_core.indexing import InMemoryRecordManager, index
    from langchain_core.vectorstores import VectorStore

    class Store(VectorStore):
        def add_documents(self, documents: list[Document], **kwargs: Any) -> list[str]:
            return list(kwargs["ids"])

        def delete(self, ids: list[str] | None = None, **kwargs: Any) -> bool:
            return True

        def similarity_search(
            self, query: str, k: int = 4, **kwargs: Any
        ) -> list[Document]:
            return []

        @classmethod
        def from_texts(cls, *args: Any, **kwargs: Any) -> "Store":
            return cls()

    records, store = InMemoryRecordManager("bench"), Store()

    def run() -> int:
        documents = (
            Document(piece, metadata={"source": path})
            for path, text in pages(folder)
            for piece in HEADING.split(text)
        )
        done = index(
            documents,
            records,
            store,
            cleanup="full",
            source_id_key="source",
            key_encoder="sha256",
            batch_size=1000,
        )
        return done["num_added"]

    return run


def llamaindex(folder: Path) -> Callable[[], int]:
    """Return a run of LlamaIndex's IngestionPipeline with a docstore, which says how much it wrote."""
    from llama_index.core import Document
    from llama_index.core.ingestion import DocstoreStrategy, IngestionPipeline
    from llama_index.core.node_parser import MarkdownNodeParser
    from llama_index.core.schema import BaseNode
    from llama_index.core.storage.docstore import SimpleDocumentStore
    from llama_index.core.vector_stores import SimpleVectorStore

    class Store(SimpleVectorStore):
        def add(self, nodes: Sequence[BaseNode], **add_kwargs: Any) -> list[str]:
            return []

    pipeline = IngestionPipeline(
        transformations=[MarkdownNodeParser()],
        docstore=SimpleDocumentStore(),
        docstore_strategy=DocstoreStrategy.UPSERTS_AND_DELETE,
        vector_store=Store(),
        disable_cache=True,
    )

    def run() -> int:
        documents = [Document(id_=path, text=text) for path, text in pages(folder)]
        return len(pipeline.run(documents=documents, store_doc_text=False))

    return run


def main() -> None:
    peer, folder = sys.argv[1:]
    run = {"langchain": langchain, "llamaindex": llamaindex}[peer](Path(folder))
    seconds, written = [], []
    for _ in range(3):
        start = time.perf_counter()
        written.append(run())
        seconds.append(time.perf_counter() - start)
    if written[0] == 0 or any(written[1:]):
        sys.exit(
            f"{peer} wrote {written} pieces in three runs: it is not set up as intended"
        )
    print(json.dumps({"first": seconds[0], "again": min(seconds[1:])}))


if __name__ == "__main__":
    main()
