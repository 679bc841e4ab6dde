"""A LlamaIndex retriever."""

import asyncio

from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode

from .client import JSON, Client, metadata


class CambiumRetriever(BaseRetriever):
    """Retrieves as the client's principal. `metadata["envelope"]` is the citation."""

    def __init__(
        self, client: Client, similarity_top_k: int = 5, require_current: bool = False
    ) -> None:
        super().__init__()
        self.client = client
        self.similarity_top_k = similarity_top_k
        self.require_current = require_current

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        found = self.client.passages(
            query_bundle.query_str,
            self.similarity_top_k,
            require_current=self.require_current,
        )
        return [NodeWithScore(node=_node(e), score=e["score"]) for e in found]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)


def _node(envelope: JSON) -> TextNode:
    # LlamaIndex puts metadata in the prompt unless it is told otherwise.
    return TextNode(
        id_=envelope["span"]["chunk_id"],
        text=envelope["passage"],
        metadata=metadata(envelope),
        excluded_llm_metadata_keys=["envelope", "score"],
        excluded_embed_metadata_keys=list(metadata(envelope)),
    )
