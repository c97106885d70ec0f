"""The four calls that Reach makes to etcd, through the JSON gateway of its v3 API.

Of the Python clients, etcd3gw cannot log in or fail over, and aetcd has no TLS.
"""

import json
from base64 import b64decode, b64encode
from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple

import httpx2

from reach_router.core.errors import QUOTED_TEXT, StorageError
from reach_router.core.execution_settings import read_credential
from reach_router.core.settings import Settings
from reach_router.storage.remote import open_client

Operation = dict[str, Any]

_ANSWER_SECONDS = 10  # etcd gives up on a request after 7
_KEYS_A_PAGE = 2_048
_SMALL_PAGE_BYTES = 500_000
_QUIET_SECONDS = 3  # after which a watch is made anew, since a dead connection is quiet too
# A member that is cut off from the others then refuses, where it would wait or serve an old watch.
_WITH_LEADER = {"Grpc-Metadata-Hasleader": "true"}


class _TooLarge(StorageError):
    """The gateway of etcd 3.4 passes no answer of more than 4 MB."""


class Pair(NamedTuple):
    """A key's value, and the revision that wrote it."""

    value: bytes
    revision: int


class EtcdClient:
    """Reads, writes and watches the keys under `etcd.prefix`, which its callers leave out."""

    def __init__(self, settings: Settings, folder: Path) -> None:
        self._settings, self._credentials, self._folder = settings.etcd, settings.credentials, folder
        self._prefix = settings.etcd.prefix.encode()
        self._endpoint = settings.etcd.endpoints[0]  # the last that answered
        self._tokens: dict[str, str] = {}
        self._http: httpx2.Client | None = None

    def read(self, revision: int = 0) -> tuple[int, dict[str, Pair]]:
        """A revision, by default the newest, and every key as it was then."""
        pairs: dict[str, Pair] = {}
        query, limit = self._under(""), _KEYS_A_PAGE
        while True:
            try:
                reply = self._post("kv/range", query | {"revision": revision, "limit": limit})
            except _TooLarge:
                if limit == 1:
                    raise
                limit = max(1, limit // 8)
                continue
            revision, size = revision or int(reply["header"]["revision"]), 0
            for one in reply.get("kvs", ()):
                key, value = b64decode(one["key"]), b64decode(one.get("value", ""))
                name = key.removeprefix(self._prefix).decode(errors="surrogateescape")
                pairs[name], size = Pair(value, int(one["mod_revision"])), size + len(value)
            if not reply.get("more"):
                return revision, pairs
            query["key"] = self._key(name + "\0")
            limit *= 4 if size < _SMALL_PAGE_BYTES else 1

    def put(self, key: str, value: bytes) -> Operation:
        return {"request_put": {"key": self._key(key), "value": b64encode(value).decode()}}

    def delete(self, key: str) -> Operation:
        return {"request_delete_range": {"key": self._key(key)}}

    def delete_under(self, start: str) -> Operation:
        return {"request_delete_range": self._under(start)}

    def commit(self, operations: Sequence[Operation], unchanged: tuple[str, int] | None = None) -> bool:
        """All at one revision. False if the key of `unchanged` is no longer of that revision."""
        body: dict[str, Any] = {"success": operations}
        if unchanged:
            body["compare"] = [
                {"key": self._key(unchanged[0]), "target": "MOD", "mod_revision": unchanged[1]}
            ]
        return bool(self._post("kv/txn", body).get("succeeded"))

    def has_changed(self, since: int) -> bool:
        """Watches until a key changes, or for a few seconds. Also true if the watch was lost."""
        body = {"create_request": self._under("") | {"start_revision": since + 1}}
        url, headers, is_created = f"{self._endpoint}/v3/watch", self._headers(self._endpoint), False
        try:
            with self._client.stream(
                "POST", url, json=body, headers=headers, timeout=_QUIET_SECONDS
            ) as reply:
                for line in reply.iter_lines():
                    result = json.loads(line)["result"]
                    # An older revision is of a cluster that was restored from a backup.
                    if (
                        result.get("events")
                        or result.get("canceled")
                        or int(result["header"]["revision"]) < since
                    ):
                        return True
                    is_created = True
        except httpx2.ReadTimeout:
            if is_created:
                return False
            members = self._settings.endpoints  # this one hangs, so the read tries the next first
            self._endpoint = members[(members.index(self._endpoint) + 1) % len(members)]
        except (httpx2.RequestError, ValueError, KeyError, TypeError):
            pass  # the read that follows names the cause
        return True

    def close(self) -> None:
        if self._http:
            self._http.close()
            self._http = None

    @property
    def _client(self) -> httpx2.Client:
        self._http = self._http or open_client(self._settings, "etcd", self._folder, _ANSWER_SECONDS)
        return self._http

    def _post(self, path: str, body: dict[str, Any]) -> dict[str, Any]:
        """To each member in turn. All that Reach sends can safely arrive twice."""
        causes = []
        for endpoint in dict.fromkeys([self._endpoint, *self._settings.endpoints]):
            try:
                reply = self._send(endpoint, path, body)
            except (httpx2.RequestError, ValueError) as error:
                causes.append(f"{endpoint}: {str(error) or type(error).__name__}")
            else:
                self._endpoint = endpoint
                return reply
        if self._settings.ca_file or self._settings.cert_file:
            self._http = None  # so that renewed ones are read
        raise StorageError(f"etcd cannot be used: {'; '.join(causes)}")

    def _send(self, endpoint: str, path: str, body: dict[str, Any]) -> dict[str, Any]:
        url = f"{endpoint}/v3/{path}"
        if endpoint in self._tokens:
            with suppress(ValueError):  # a token expires, and ends with a restart or a change of rights
                return _answer(self._client.post(url, json=body, headers=self._headers(endpoint)))
        if self._settings.auth:
            self._tokens[endpoint] = self._log_in(endpoint, self._settings.auth)
        return _answer(self._client.post(url, json=body, headers=self._headers(endpoint)))

    def _log_in(self, endpoint: str, name: str) -> str:
        credential, password = read_credential(name, endpoint, self._credentials, self._folder)
        if credential.type != "basic":
            raise ValueError(f"the credential {name!r} must be of type basic, with etcd's `username`")
        login = {"name": credential.username, "password": password}
        return str(_answer(self._client.post(f"{endpoint}/v3/auth/authenticate", json=login)).get("token"))

    def _headers(self, endpoint: str) -> dict[str, str]:
        return _WITH_LEADER | ({"Authorization": self._tokens[endpoint]} if endpoint in self._tokens else {})

    def _key(self, key: str) -> str:
        return b64encode(self._prefix + key.encode(errors="surrogateescape")).decode()

    def _under(self, start: str) -> dict[str, Any]:
        """`start` is empty or ends in a slash, as the prefix does, and `0` is the byte after that."""
        end = (self._prefix + start.encode(errors="surrogateescape"))[:-1] + b"0"
        return {"key": self._key(start), "range_end": b64encode(end).decode()}


def _answer(response: httpx2.Response) -> dict[str, Any]:
    try:
        reply = dict(response.json())
    except (ValueError, TypeError):
        reply = {}
    if response.status_code == HTTPStatus.OK and "header" in reply:
        return reply
    if "received message larger than max" in response.text:
        raise _TooLarge(f"etcd cannot be used: {reply.get('message')}")
    said = " ".join(response.text.split())[:QUOTED_TEXT]
    raise ValueError(reply.get("message") or f"the answer is not etcd's: {response.status_code} {said}")
