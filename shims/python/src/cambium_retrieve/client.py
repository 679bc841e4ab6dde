"""The HTTP API. Answers are plain JSON, so an envelope keeps its signature."""

import http.client
import ipaddress
import json
import ssl
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from typing import Any
from urllib.parse import quote, urlsplit

JSON = dict[str, Any]


class RefusedError(Exception):
    """The server's refusal. docs/serving.md lists the codes."""

    def __init__(self, status: int, body: JSON) -> None:
        super().__init__(status, body)
        self.status = status
        self.code: str = body["error"]
        self.reasons: list[str] = body.get("reasons", [])

    def __str__(self) -> str:
        because = f" ({', '.join(self.reasons)})" if self.reasons else ""
        return f"{self.code}: {self.args[1].get('message')}{because}"


class Client:
    """A server as one principal sees it: the one whom the token names.

    The token may be a function, which is called for each request, so that it can
    be renewed. A client follows no redirect, and is safe to share between threads.
    """

    def __init__(
        self,
        url: str,
        token: str | Callable[[], str],
        *,
        timeout: float = 60,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self._url = urlsplit(url.strip().rstrip("/"))
        if self._url.scheme not in ("http", "https") or not self._url.hostname:
            raise ValueError("write the URL as http://HOST:PORT or https://HOST:PORT")
        if "@" in self._url.netloc:
            raise ValueError("the URL holds a user or password; give only the token")
        if self._url.scheme == "http" and not _is_loopback(self._url.hostname):
            raise ValueError("the token would cross the network in clear; use https")
        if not token:
            raise ValueError('there is no token; run "cambium-retrieve token"')
        if self._url.scheme == "https":
            tls = tls or ssl.create_default_context()
        self._token, self._timeout, self._tls = token, timeout, tls

    def search(self, query: str, k: int = 5, *, require_current: bool = False) -> JSON:
        """Return the snapshot's status, and each passage's envelope in `results`."""
        body = {"query": query, "k": k, "require_current": require_current}
        return self._call("search", body)

    def passages(
        self, query: str, k: int = 5, *, require_current: bool = False
    ) -> list[JSON]:
        """Return a search's envelopes alone.

        An empty list has nowhere to carry a status, so it is returned only from a
        current snapshot. From any other, finding nothing raises `not-current`.
        """
        answer = self.search(query, k, require_current=require_current)
        if not answer["results"] and answer["retrieval_snapshot_status"] != "current":
            answer = self.search(query, k, require_current=True)
        return list(answer["results"])

    def fetch(self, chunk_id: str) -> JSON:
        """Return a new envelope for one passage."""
        return self._call("passages/" + quote(chunk_id, safe=""))

    def gate(self, hits: Iterable[tuple[str, float]]) -> JSON:
        """Cite those of another retriever's (chunk ID, score) hits that may be seen."""
        scored = [{"chunk_id": id_, "score": float(score)} for id_, score in hits]
        return self._call("gate", {"hits": scored})

    def verify(self, envelope: JSON) -> JSON:
        """Return whether an envelope is `authentic`, and its `citation_status` now."""
        return self._call("verify", envelope)

    def status(self) -> JSON:
        """Return whether the index holds the principal's present view."""
        return self._call("status")

    def manifest(self) -> JSON:
        """Return what the principal may retrieve."""
        return self._call("manifest")

    def feed(self, since: int = 0, *, wait: int = 0, passages: bool = False) -> JSON:
        """Return the changes since a watermark, waiting up to `wait` seconds for one.

        With `passages`, the answer has the `feed` and its envelopes in `results`.
        """
        query = f"since={since:d}&wait={wait:d}&passages={passages:d}"
        return self._call("feed?" + query, wait=wait)

    def _call(self, path: str, body: JSON | None = None, wait: float = 0) -> JSON:
        token = (self._token() if callable(self._token) else self._token).strip()
        if not (token.isascii() and token.isprintable()):  # http.client would quote it
            raise ValueError("the token holds a stray character; copy it again")
        with closing(self._connect(self._timeout + wait)) as connection:
            connection.request(
                "GET" if body is None else "POST",
                f"{self._url.path}/v1/{path}",
                None if body is None else json.dumps(body).encode(),
                {
                    "Authorization": "Bearer " + token,
                    "Content-Type": "application/json",
                },
            )
            response = connection.getresponse()
            data = response.read()
        if response.status == http.HTTPStatus.OK:
            return dict(json.loads(data))
        refusal = {"error": "http", "message": f"{response.status} {response.reason}"}
        with suppress(ValueError, TypeError):  # a proxy's answer need not be JSON
            refusal.update(json.loads(data))
        raise RefusedError(response.status, refusal)

    def _connect(self, timeout: float) -> http.client.HTTPConnection:
        address = self._url.netloc
        if self._url.scheme == "http":
            return http.client.HTTPConnection(address, timeout=timeout)
        return http.client.HTTPSConnection(address, timeout=timeout, context=self._tls)


def metadata(envelope: JSON) -> JSON:
    """Return what a retriever keeps beside a passage: the envelope, and its gist."""
    gist = ("path", "score", "citation_status", "retrieval_snapshot_status")
    return {name: envelope[name] for name in gist} | {
        "line": envelope["span"]["line"],
        "envelope": envelope,
    }


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
