"""A LangChain retriever."""

from langchain_core.callbacks import (
    AsyncCallbackManagerForRetrieverRun,
    CallbackManagerForRetrieverRun,
)
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import run_in_executor
from pydantic import ConfigDict

from .client import Client, metadata


class CambiumRetriever(BaseRetriever):
    """Retrieves as the client's principal. `metadata["envelope"]` is the citation."""

    # LangChain would ignore a filter, or a misspelt require_current.
    model_config = ConfigDict(extra="forbid")

    client: Client
    k: int = 5
    require_current: bool = False

    def _get_relevant_documents(
        self,
        query: str,
        *,
        run_manager: CallbackManagerForRetrieverRun,
        k: int | None = None,
    ) -> list[Document]:
        found = self.client.passages(
            query, self.k if k is None else k, require_current=self.require_current
        )
        return [
            Document(e["passage"], id=e["span"]["chunk_id"], metadata=metadata(e))
            for e in found
        ]

    async def _aget_relevant_documents(
        self,
        query: str,
        *,
        run_manager: AsyncCallbackManagerForRetrieverRun,
        k: int | None = None,
    ) -> list[Document]:
        # The inherited method would not take k.
        get, manager = self._get_relevant_documents, run_manager.get_sync()
        return await run_in_executor(None, get, query, run_manager=manager, k=k)
