"""A unary gRPC method, whose request is the arguments."""

import asyncio
import re
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import grpc
from cachetools import TTLCache
from google.protobuf import json_format
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import DecodeError, EncodeError
from pydantic import Field, field_validator

from reach_router.catalog.grpc.channel import Metadata, open_channel
from reach_router.catalog.grpc.descriptors import DescriptorError, Descriptors
from reach_router.catalog.grpc.reflection import Reflection
from reach_router.core.connection_settings import GrpcEndpoint
from reach_router.core.errors import InputError
from reach_router.execution.connectors.base import Call, Connector, Unread, bad_argument
from reach_router.execution.connectors.grpc_status import status_failure
from reach_router.execution.connectors.placeholders import as_text, fill, is_complete, names_in
from reach_router.execution.credentials import Secret
from reach_router.execution.failure import CallFailed

_REFLECTED_SECONDS = 60  # how long a server's new field may go unseen
_MOST_SETS = 256
_METADATA_NAME = re.compile(r"(?!grpc-)[a-z0-9_.-]+(?<!-bin)")
_State = grpc.ChannelConnectivity


class _GrpcOptions(GrpcEndpoint):
    method: str
    descriptors: str | None = None
    metadata: dict[str, str] = Field(default_factory=dict)

    @field_validator("method")
    @classmethod
    def _as_path(cls, method: str) -> str:
        if not (named := re.fullmatch(r"/?([\w.]+)[./](\w+)", method, re.ASCII)):
            raise ValueError("it must be like shop.Orders/GetOrder")
        return f"{named[1]}/{named[2]}"


class GrpcConnector(Connector):
    """`type: grpc`: calls one method, over a channel that the tools of its server share."""

    def __init__(self) -> None:
        self._channels: dict[object, grpc.aio.Channel] = {}
        self._users: Counter[grpc.aio.Channel] = Counter()
        self._reflected: TTLCache[tuple[str, str], Descriptors] = TTLCache(_MOST_SETS, _REFLECTED_SECONDS)

    async def send(self, call: Call) -> Any:
        options = call.options(_GrpcOptions)
        may_renew = call.tool.effect != "write"
        while True:
            with call.connecting():
                secret = await call.secret(options.url)
            try:
                return await self._once(call, options, _metadata(call, options, secret))
            except (DescriptorError, InputError) as error:
                raise call.misconfigured(str(error)) from None
            except grpc.aio.AioRpcError as error:
                rejected = error.code() == grpc.StatusCode.UNAUTHENTICATED
                if not (rejected and secret and call.vault.forget(secret) and may_renew):
                    raise status_failure(call, error) from None
                may_renew = False

    async def close(self) -> None:
        for channel in self._channels.values():
            await channel.close()

    async def _once(self, call: Call, options: _GrpcOptions, metadata: Metadata) -> Unread:
        async with self._connected(call, options) as channel:
            with call.connecting():
                descriptors = await self._descriptors(call, options, Reflection(channel, metadata))
                method = descriptors.method(options.method)
                request = _request(call, options, descriptors, method)
            end = call.attempt.timer and call.attempt.timer.when()
            left = end - asyncio.get_running_loop().time() if end else None
            reply = await channel.unary_unary(f"/{options.method}")(request, metadata=metadata, timeout=left)
        return Unread(len(reply), partial(_data, call, descriptors, method, reply))

    @asynccontextmanager
    async def _connected(self, call: Call, options: _GrpcOptions) -> AsyncIterator[grpc.aio.Channel]:
        """Connects first, since the status of a call does not say whether it left."""
        key = options.url, options.tls, call.max_bytes
        with call.connecting():
            if key not in self._channels:
                self._channels[key] = open_channel(options, call.folder, call.max_bytes)
        channel = self._channels[key]
        self._users[channel] += 1
        try:
            with call.connecting():
                while (state := channel.get_state(try_to_connect=True)) in (_State.IDLE, _State.CONNECTING):
                    await channel.wait_for_state_change(state)
                if state != _State.READY:
                    if self._channels.get(key) is channel:
                        del self._channels[key]  # it would wait out a backoff of its own
                    cause = f"cannot connect to {options.servers[0]}"
                    raise CallFailed("network", cause, detail=await _why_not(channel))
            yield channel
        finally:
            self._users[channel] -= 1
            if not self._users[channel] and self._channels.get(key) is not channel:
                del self._users[channel]
                await channel.close()

    async def _descriptors(self, call: Call, options: _GrpcOptions, reflection: Reflection) -> Descriptors:
        if options.descriptors:
            path = call.folder / options.descriptors
            try:
                return _read(path, path.stat().st_mtime_ns)
            except (OSError, DescriptorError) as error:
                cause = f"it cannot be read: {error.strerror}" if isinstance(error, OSError) else error
                raise DescriptorError(f"{options.descriptors}: {cause}") from None
        service = options.method.partition("/")[0]
        if (known := self._reflected.get((options.url, service))) is None:
            known = self._reflected[options.url, service] = await reflection.describe([service])
        return known


@lru_cache(_MOST_SETS)
def _read(path: Path, _version: int) -> Descriptors:
    return Descriptors.parse(path.read_bytes())


async def _why_not(channel: grpc.aio.Channel) -> str:
    """A channel tells why it failed only to a call, so this makes one that would be harmless."""
    try:
        await channel.unary_unary("/grpc.health.v1.Health/Check")(b"")
    except grpc.aio.AioRpcError as error:
        return str(error.details() or "").rpartition("last error: ")[2]
    return ""


def _metadata(call: Call, options: _GrpcOptions, secret: Secret | None) -> Metadata:
    def printable(name: str, value: Any) -> str:
        if not ((text := as_text(value)).isascii() and text.isprintable()):
            raise bad_argument(name, "gRPC metadata holds only printable ASCII")
        return text

    given = {name: template for name, template in options.metadata.items() if is_complete(call, template)}
    metadata = {name.lower(): fill(call, template, printable) for name, template in given.items()}
    if call.traceparent:
        metadata["traceparent"] = call.traceparent
    if secret:
        metadata[secret.header[0].lower()] = secret.header[1]
    for name, value in metadata.items():
        if not (_METADATA_NAME.fullmatch(name) and value.isascii() and value.isprintable()):
            raise call.misconfigured(f"{name!r} or its value cannot be sent as text metadata")
    return list(metadata.items())


def _request(call: Call, options: _GrpcOptions, descriptors: Descriptors, method: MethodDescriptor) -> bytes:
    only_metadata = {name for template in options.metadata.values() for name in names_in(call, template)}
    only_metadata -= set(method.input_type.fields_by_name)
    fields = {name: value for name, value in call.arguments.items() if name not in only_metadata}
    try:
        if method.input_type.file.name == "google/protobuf/wrappers.proto":  # its JSON is the bare value
            return bytes(descriptors.message(method.input_type, fields["value"]).SerializeToString())
        return bytes(descriptors.message(method.input_type, fields).SerializeToString())
    except (json_format.ParseError, EncodeError, KeyError, TypeError, ValueError) as error:
        cause = f"the arguments do not fit {method.input_type.full_name}"
        raise CallFailed("invalid_arguments", cause, detail=str(error), refused=True) from None


def _data(call: Call, descriptors: Descriptors, method: MethodDescriptor, reply: bytes) -> Any:
    try:
        return descriptors.values(method.output_type, reply, zeros=True)
    except (DecodeError, json_format.Error, TypeError, ValueError) as error:
        raise call.unusable_reply(f"is no {method.output_type.full_name}", detail=str(error)) from None
