"""Compiled .proto files, from a descriptor set or a server."""

from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter
from importlib import import_module
from typing import Any, Self

from google.protobuf import descriptor_pool, json_format, message_factory
from google.protobuf.descriptor import Descriptor, MethodDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.message import DecodeError, Message

from reach_router.core.errors import QUOTED_TEXT, suggestion

HOW_TO_COMPILE = "protoc --include_imports --include_source_info --descriptor_set_out=api.protoset api.proto"


class DescriptorError(Exception):
    """Descriptors cannot be read, or lack what is asked of them."""


class Descriptors:
    """Some files and all that they import, in a pool of their own, so that two servers' names never clash."""

    def __init__(self, files: Iterable[FileDescriptorProto]) -> None:
        self.files = {file.name: file for file in files}
        while lacking := unmet_imports(self.files):
            self.files[lacking[0]] = _well_known(lacking[0])
        self.pool = descriptor_pool.DescriptorPool()
        imports = {name: list(file.dependency) for name, file in self.files.items()}
        try:
            for name in TopologicalSorter(imports).static_order():
                self.pool.Add(self.files[name])
        except (CycleError, TypeError) as error:
            raise DescriptorError(f"its types are not valid: {str(error)[:QUOTED_TEXT]}") from None

    @classmethod
    def parse(cls, content: bytes) -> Self:
        try:
            files = FileDescriptorSet.FromString(content).file
        except DecodeError:
            files = None
        if not files or not all(file.name for file in files):
            raise DescriptorError(f"it is not a descriptor set; make one with `{HOW_TO_COMPILE}`")
        return cls(files)

    def serialized(self) -> bytes:
        """Without comments, and the same for the same types."""
        whole = FileDescriptorSet(file=[self.files[name] for name in sorted(self.files)])
        for file in whole.file:
            file.ClearField("source_code_info")
        return bytes(whole.SerializeToString(deterministic=True))

    def method(self, path: str) -> MethodDescriptor:
        """A unary one, by `package.Service/Method`."""
        service, _, name = path.partition("/")
        try:
            method = self.pool.FindServiceByName(service).methods_by_name[name]
        except KeyError:
            known = [
                f"{file.package}.{one.name}/{method.name}".lstrip(".")
                for file in self.files.values()
                for one in file.service
                for method in one.method
            ]
            raise DescriptorError(f"there is no method {path!r}{suggestion(path, known)}") from None
        if method.client_streaming or method.server_streaming:
            raise DescriptorError(f"{path} streams, and only a unary method can be a tool")
        return method

    def message(self, kind: Descriptor, values: dict[str, Any], *, lenient: bool = False) -> Message:
        """Raises `json_format.ParseError`. A `lenient` one leaves out the fields that it does not have."""
        return json_format.ParseDict(values, message_factory.GetMessageClass(kind)(), lenient, self.pool)

    def values(self, kind: Descriptor, content: bytes, *, zeros: bool) -> Any:
        """Under the names of the .proto. With `zeros`, also the 0, false and "" that the wire leaves out."""
        return json_format.MessageToDict(
            message_factory.GetMessageClass(kind).FromString(content),
            always_print_fields_with_no_presence=zeros,
            preserving_proto_field_name=True,
            descriptor_pool=self.pool,
            unquote_int64_if_possible=True,
        )


def unmet_imports(files: dict[str, FileDescriptorProto]) -> list[str]:
    return sorted({name for file in files.values() for name in file.dependency} - files.keys())


def _well_known(name: str) -> FileDescriptorProto:
    """Google's own types, which a set that was made without `--include_imports` lacks."""
    module = name.removesuffix(".proto").replace("/", ".") + "_pb2"
    try:
        if name.startswith(("google/protobuf/", "google/api/", "google/rpc/", "google/type/")):
            return FileDescriptorProto.FromString(import_module(module).DESCRIPTOR.serialized_pb)
    except ImportError:
        pass
    raise DescriptorError(f"it lacks the import {name[:QUOTED_TEXT]}; compile it with --include_imports")
