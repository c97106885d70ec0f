"""The `_bulk` and index template APIs, which Elasticsearch and OpenSearch share."""

import asyncio
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any

import httpx2
from sqlalchemy import Row

from reach_router.core.errors import QUOTED_NAME, StorageError
from reach_router.core.settings import Settings
from reach_router.execution.audit.ecs import as_ecs
from reach_router.execution.audit.record import AuditRecord
from reach_router.execution.audit.shipping.template import index_template
from reach_router.execution.credentials import Vault
from reach_router.execution.failure import CallFailed
from reach_router.storage.remote import open_client

_ANSWER_SECONDS = 30
# These come with a 400, and are no fault of the document: a closed index, and too many shards.
_PASSING = ("index_closed_exception", "validation_exception")


@dataclass(frozen=True)
class Rejection:
    """Why a document was not stored."""

    cause: str
    is_final: bool


class SearchCluster:
    """The cluster of `audit.shipping`. Its errors are `StorageError`s, and quote no document."""

    def __init__(self, settings: Settings, folder: Path) -> None:
        self._settings, self._shipping = settings, settings.audit.shipping
        self._vault = Vault(folder)
        self._client = open_client(self._shipping, "audit.shipping", folder, _ANSWER_SECONDS)

    def install_template(self) -> bool:
        """One that is there is left, since its owner may have added to it. False without the right to."""
        index = self._shipping.index
        path, body = f"_index_template/{index}?create=true", json.dumps(index_template(index))
        response = self._request("PUT", path, body, "application/json")
        if response.status_code == HTTPStatus.FORBIDDEN:
            return False
        if not response.is_success and "already exists" not in response.text:
            raise self._unusable(f"the index template was answered with {_described(response)}")
        return True

    def send(self, rows: Sequence[Row[Any]], continued: Mapping[int, Row[Any]]) -> dict[int, Rejection]:
        """By position, the rows that were not stored. Each also marks the record that it has `continued`."""
        documents = [(row.position, row) for row in rows]
        documents += [(row.position, continued[row.position]) for row in rows if row.position in continued]
        body = "".join(json.dumps(line) + "\n" for one in documents for line in self._lines(*one))
        response = self._request("POST", "_bulk", body, "application/x-ndjson")
        if response.status_code == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            if half := len(rows) // 2:
                return self.send(rows[:half], continued) | self.send(rows[half:], continued)
            return {rows[0].position: Rejection("413, too large for the cluster or its proxy", is_final=True)}
        if not response.is_success:
            raise self._unusable(f"it answered {_described(response)}")
        try:
            items = zip(documents, response.json()["items"], strict=True)
            return {position: found for (position, _), item in items if (found := _rejection(item["index"]))}
        except (ValueError, KeyError, TypeError):
            raise self._unusable("its answer is not that of _bulk") from None

    def close(self) -> None:
        self._client.close()

    def _lines(self, position: int, row: Row[Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """Index and id never change for a row, and an older version that arrives late replaces no newer."""
        record = AuditRecord.from_row(row)
        action = {
            "_index": f"{self._shipping.index}-{record.created_at:%Y.%m}",
            # A decision that is handed back twice has the same request id.
            "_id": f"{record.request_id}-{record.created_at:%Y%m%d%H%M%S%f}",
            "version": position,
            "version_type": "external_gte",
        }
        document = as_ecs(record)
        if position != row.position:
            document["reach"]["continued"] = True
        return {"index": action}, document

    def _request(self, method: str, path: str, body: str, media_type: str) -> httpx2.Response:
        url, headers = f"{self._shipping.url}/{path}", {"Content-Type": media_type}
        try:
            if self._shipping.auth:
                secret = asyncio.run(self._vault.secret(self._shipping.auth, url, self._settings))
                headers |= [secret.header]
            return self._client.request(method, url, content=body, headers=headers)
        except (CallFailed, httpx2.RequestError) as error:
            raise self._unusable(self._vault.scrub(str(error)) or type(error).__name__) from None
        except UnicodeError:
            raise self._unusable("its credential is not ASCII") from None

    def _unusable(self, cause: str) -> StorageError:
        return StorageError(f"the audit trail cannot be shipped to {self._shipping.url}: {cause}")


def _rejection(item: dict[str, Any]) -> Rejection | None:
    status = item["status"]
    if status < HTTPStatus.MULTIPLE_CHOICES or status == HTTPStatus.CONFLICT:  # a newer version is there
        return None
    cause = f"{status}{_cause(item.get('error'))}"
    return Rejection(cause, status == HTTPStatus.BAD_REQUEST and not any(one in cause for one in _PASSING))


def _described(response: httpx2.Response) -> str:
    try:
        return f"{response.status_code}{_cause(response.json()['error'])}"
    except (ValueError, KeyError, TypeError):
        return str(response.status_code)


def _cause(error: Any) -> str:
    """Its type and field alone, since a reason quotes the document's values."""
    if not isinstance(error, dict):
        return ""
    field = re.search(r"(?:field|mapping for|mapper) \[([\w.@]+)\]", str(error.get("reason")))
    return f" {str(error.get('type'))[:QUOTED_NAME]}" + (f" in the field {field[1]}" if field else "")
