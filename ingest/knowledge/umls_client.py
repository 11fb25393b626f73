"""A paged, rate-limited and cached client of the content part of the UMLS REST API."""

import json
import logging
import os
import time
from pathlib import Path
from typing import Any, Self

import httpx

from wardgraph.support.errors import InputError, UnreachableError
from wardgraph.support.hash_store import HashStore

KEY_VARIABLE = "UMLS_API_KEY"
SECONDS_APART = 1 / 15  # the terms of service allow 20 requests a second
PAGE_SIZE = 200
ATTEMPTS = 4
LONGEST_WAIT = 60


def _holds_no_key(record: logging.LogRecord) -> bool:
    return "apiKey=" not in record.getMessage()


# httpx logs each address, and the API takes the key nowhere else.
logging.getLogger("httpx").addFilter(_holds_no_key)


class UmlsClient:
    def __init__(self, url: str, release: str, cache: Path) -> None:
        self._base = f"{url.rstrip('/')}/content/{release}"
        self._store = HashStore(cache, "umls-api", "1")
        self._http = httpx.Client(timeout=60)
        self._next_request = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def one(self, path: str) -> dict[str, Any]:
        """Empty if there is none."""
        return self._page(path, {}).get("result", {})

    def all(self, path: str, **filters: str) -> list[dict[str, Any]]:
        results, number, pages = [], 1, 1
        while number <= pages:
            page = self._page(path, filters | {"pageSize": str(PAGE_SIZE), "pageNumber": str(number)})
            results += page.get("result", [])
            number, pages = number + 1, page.get("pageCount", 0)
        return results

    def _page(self, path: str, parameters: dict[str, str]) -> dict[str, Any]:
        url = httpx.URL(
            f"{self._base}/{path}", params={name: value for name, value in parameters.items() if value}
        )
        if (content := self._store.get([str(url)])[0]) is None:
            content = json.dumps(self._request(url)).encode()
            self._store.add({str(url): content})
        return json.loads(content)

    def _request(self, url: httpx.URL) -> dict[str, Any]:
        if not (key := os.environ.get(KEY_VARIABLE)):
            raise InputError(f"The UMLS API needs a key. Set {KEY_VARIABLE} to the one in your UTS profile.")
        for attempt in range(ATTEMPTS):
            time.sleep(max(self._next_request - time.monotonic(), 0))
            self._next_request = time.monotonic() + SECONDS_APART
            wait = 2**attempt
            try:
                response = self._http.get(url.copy_add_param("apiKey", key))
                if response.status_code in (401, 403):
                    raise InputError(f"The UMLS API refused the key. Check {KEY_VARIABLE} and your licence.")
                if response.status_code == 404:  # also the answer for an empty list
                    return {}
                if response.is_success:
                    return dict(response.json())
                cause = f"status {response.status_code}"
                if (asked := response.headers.get("Retry-After", "")).isdecimal():
                    wait = min(int(asked), LONGEST_WAIT)
            except (httpx.HTTPError, ValueError) as error:
                cause = type(error).__name__  # its message may hold the key
            self._next_request += wait
        raise UnreachableError(
            f"The UMLS API at {url.host} does not answer ({cause}). "
            "Run again later; the answers so far are kept."
        )
