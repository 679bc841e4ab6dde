"""A client for `cambium-retrieve serve`. It needs only the standard library.

The retrievers are in `cambium_retrieve.langchain` and `cambium_retrieve.llama_index`.
"""

from .client import JSON, Client, RefusedError

__all__ = ["JSON", "Client", "RefusedError"]
