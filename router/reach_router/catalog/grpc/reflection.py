"""Asking a gRPC server for its services and their types."""

from typing import Any

import grpc
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message import DecodeError
from grpc_reflection.v1alpha.reflection_pb2 import ServerReflectionRequest, ServerReflectionResponse

from reach_router.catalog.grpc.channel import Metadata
from reach_router.catalog.grpc.descriptors import DescriptorError, Descriptors, unmet_imports
from reach_router.core.errors import QUOTED_TEXT

# Their messages are the same. Servers offer either or both.
REFLECTION_SERVICES = ("grpc.reflection.v1.ServerReflection", "grpc.reflection.v1alpha.ServerReflection")
_MOST_FILES = 5_000


class Reflection:
    """A client of server reflection. Its methods raise `DescriptorError` and `grpc.RpcError`."""

    def __init__(self, channel: grpc.aio.Channel, metadata: Metadata) -> None:
        self._channel = channel
        self._metadata = metadata
        self._versions = list(REFLECTION_SERVICES)

    async def services(self) -> list[str]:
        reply = await self._ask(list_services="*")
        return sorted({service.name for service in reply.list_services_response.service})

    async def describe(self, services: list[str]) -> Descriptors:
        files: dict[str, FileDescriptorProto] = {}
        for service in services:
            files |= await self._files(file_containing_symbol=service)
        asked: set[str] = set()
        while lacking := [name for name in unmet_imports(files) if name not in asked]:
            if len(files) > _MOST_FILES:
                raise DescriptorError(f"the server describes more than {_MOST_FILES:,} files")
            asked.add(lacking[0])
            files |= await self._files(file_by_filename=lacking[0])
        return Descriptors(files.values())

    async def _files(self, **question: str) -> dict[str, FileDescriptorProto]:
        """None where the server does not know the name."""
        reply = await self._ask(**question)
        try:
            files = list(
                map(FileDescriptorProto.FromString, reply.file_descriptor_response.file_descriptor_proto)
            )
        except DecodeError as error:
            raise DescriptorError(f"the server's types cannot be read: {str(error)[:QUOTED_TEXT]}") from None
        return {file.name: file for file in files}

    async def _ask(self, **question: str) -> Any:
        while self._versions:
            ask = self._channel.unary_stream(  # a stream of one question is the same on the wire
                f"/{self._versions[0]}/ServerReflectionInfo",
                ServerReflectionRequest.SerializeToString,
                ServerReflectionResponse.FromString,
            )
            call = ask(ServerReflectionRequest(**question), metadata=self._metadata)
            try:
                return await call.read() or ServerReflectionResponse()
            except grpc.aio.AioRpcError as error:
                if error.code() != grpc.StatusCode.UNIMPLEMENTED:
                    raise
                del self._versions[0]
            finally:
                call.cancel()
        raise DescriptorError("the server does not offer reflection, so a descriptor set is needed")
