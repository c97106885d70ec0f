"""The gRPC listener. It hands each call to the HTTP application, so that both pass the same gate."""

import asyncio
import json
from functools import partial
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.rpc import error_details_pb2
from grpc_reflection.v1alpha import reflection, reflection_pb2
from starlette.types import ASGIApp, Message, Scope

from reach_router.catalog.grpc.descriptors import Descriptors
from reach_router.catalog.grpc.reflection import REFLECTION_SERVICES
from reach_router.core.errors import InputError
from reach_router.execution import memory_budget
from reach_router.interfaces.server.gate import TRANSPORT
from reach_router.interfaces.server.grpc.messages import SERVICE, TYPES, reply_message, request_body
from reach_router.interfaces.server.grpc.statuses import status_for
from reach_router.interfaces.server.state import Server

ROUTES = {
    "Route": "/v1/route",
    "Ask": "/v1/ask",
    "Execute": "/v1/tools/execute",
    "Search": "/v1/tools/search",
    "Fetch": "/v1/references/fetch",
    "Renew": "/v1/references/renew",
}

_SMALL_BYTES = 16_384  # a larger message is converted off the event loop
_HEADROOM = 4  # times `limits.body_bytes`, within which the gate refuses, and a reload may raise the limit
_LAST_WORDS_SECONDS = 2  # for the answer to a request that the shutdown has cut off


class GrpcListener:
    """Serves reach.proto and reflection on a port of its own. Made and used on the server's event loop."""

    def __init__(self, app: ASGIApp, server: Server, requests: set["asyncio.Task[None]"]) -> None:
        self._app = app
        self._server = server
        self._requests = requests  # those that a shutdown waits for
        most = min(_HEADROOM * server.settings.limits.body_bytes, 2**31 - 1)
        # By default a second server would silently share the port.
        options = [("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", most)]
        # As streams, which is the same on the wire, so that no message is read before its key is checked.
        methods = {
            method.name: grpc.stream_unary_rpc_method_handler(partial(self._serve, method))
            for method in SERVICE.methods
        }
        handlers = [grpc.method_handlers_generic_handler(SERVICE.full_name, methods), *_reflection()]
        self._grpc = grpc.aio.server(handlers=handlers, options=options)

    def listen(self, host: str, port: int) -> str:
        """Gives the URL."""
        host = f"[{host}]" if ":" in host else host
        try:
            return f"grpc://{host}:{self._grpc.add_insecure_port(f'{host}:{port}')}"
        except RuntimeError:
            raise InputError(f"cannot listen for gRPC on {host}, port {port}; it may be in use") from None

    async def start(self) -> None:
        await self._grpc.start()

    async def stop(self, seconds: float) -> None:
        """Takes no further call, and ends once those in progress have."""
        await self._grpc.stop(seconds + _LAST_WORDS_SECONDS)

    async def _serve(self, method: MethodDescriptor, _: object, context: grpc.aio.ServicerContext) -> bytes:
        response: dict[str, Any] = {"body": b""}

        async def receive() -> Message:
            if context.done() or (content := await context.read()) is grpc.aio.EOF:
                return {"type": "http.disconnect"}
            if len(content) > self._server.settings.limits.body_bytes:
                return {"type": "http.request", "body": content}  # which the gate refuses
            convert = partial(request_body, method.input_type, content)
            body = convert() if len(content) <= _SMALL_BYTES else await self._server.run(convert)
            return {"type": "http.request", "body": body}

        async def send(message: Message) -> None:
            response.update(message, body=response["body"] + message.get("body", b""))

        # As over HTTP, a request whose client has left runs to its end, and counts as load until then.
        request = asyncio.ensure_future(self._app(_scope(method, context), receive, send))
        self._requests.add(request)
        request.add_done_callback(self._requests.discard)
        await asyncio.shield(request)
        if "status" not in response:
            await context.abort(grpc.StatusCode.INVALID_ARGUMENT, "invalid_request: there is no message")
        named = [("x-request-id", dict(response["headers"])[b"x-request-id"].decode())]
        await context.send_initial_metadata(named)
        convert = partial(self._converted, method, response["status"], response["body"])
        reply = convert() if len(response["body"]) <= _SMALL_BYTES else await asyncio.to_thread(convert)
        if not isinstance(reply, bytes):
            await context.abort(*reply)
        assert isinstance(reply, bytes)
        return reply

    def _converted(self, method: MethodDescriptor, status: int, body: bytes) -> bytes | tuple[Any, ...]:
        with memory_budget.scope():
            memory_budget.unpacking(len(body), self._server.settings.limits.response_bytes)
            outcome = json.loads(body)
            # A status has no room for the steps of a plan, of which some may be done.
            if status < 300 or outcome.get("steps") or outcome.get("faults"):
                return reply_message(method.output_type, outcome)
            return status_for(status, outcome)


def _scope(method: MethodDescriptor, context: grpc.aio.ServicerContext) -> Scope:
    metadata = [(name, value) for name, value in context.invocation_metadata() if isinstance(value, str)]
    headers = [(name.encode(), value.encode(errors="replace")) for name, value in metadata]
    return {
        "type": "http",
        "asgi": {"version": "3.0"},
        "http_version": "2",
        "method": "POST",
        "scheme": "http",
        "path": ROUTES[method.name],
        "query_string": b"",
        "headers": [header for header in headers if not header[0].startswith(b"content-")],
        TRANSPORT: "GRPC",
    }


def _reflection() -> list[grpc.GenericRpcHandler]:
    """Without a key, since it tells only what reach.proto does."""
    advice = FileDescriptorProto.FromString(
        error_details_pb2.DESCRIPTOR.serialized_pb
    )  # for a status's details
    servicer = reflection.aio.ReflectionServicer(
        [SERVICE.full_name], Descriptors([*TYPES.files.values(), advice]).pool
    )
    info = grpc.stream_stream_rpc_method_handler(
        servicer.ServerReflectionInfo,
        reflection_pb2.ServerReflectionRequest.FromString,
        reflection_pb2.ServerReflectionResponse.SerializeToString,
    )
    return [
        grpc.method_handlers_generic_handler(service, {"ServerReflectionInfo": info})
        for service in REFLECTION_SERVICES
    ]
