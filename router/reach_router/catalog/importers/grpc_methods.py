"""The unary methods of gRPC services, as tools."""

from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase

from google.api import annotations_pb2
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.descriptor_pb2 import MethodOptions

from reach_router.catalog.grpc.descriptors import DescriptorError, Descriptors
from reach_router.catalog.importers.grpc_schemas import Comments, MessageSchema
from reach_router.catalog.importers.imported import Imported, Json, UnusableError, as_words, filled
from reach_router.core.errors import InputError
from reach_router.core.settings import Limits
from reach_router.language.words import split_name

_LEVELS = {MethodOptions.NO_SIDE_EFFECTS: "read", MethodOptions.IDEMPOTENT: "idempotent"}
_OWN_SERVICES = ("grpc.reflection.", "grpc.health.", "grpc.channelz.")  # of gRPC itself


def is_plumbing(service: str) -> bool:
    return service.startswith(_OWN_SERVICES)


def services_in(descriptors: Descriptors) -> list[str]:
    names = (f"{file.package}.{one.name}" for file in descriptors.files.values() for one in file.service)
    return [name.lstrip(".") for name in names if not is_plumbing(name)]


def add_methods(
    imported: Imported, descriptors: Descriptors, names: Sequence[str], reads: Sequence[str], limits: Limits
) -> None:
    """Each `execution` has only its type and method. `reads` are globs of methods that change nothing."""
    services: list[ServiceDescriptor] = []
    for name in names:
        try:
            services.append(descriptors.pool.FindServiceByName(name))
        except KeyError:
            imported.skipped.append(f"{name}: the server lists it, and does not describe it")
    methods = [method for service in services for method in service.methods]
    for pattern in reads:
        if not any(_matches(method, pattern) for method in methods):
            raise InputError(f"--read {pattern!r} matches no method; it takes a glob such as 'Get*'")
    comments, namesakes, undeclared = Comments(descriptors), Counter(one.name for one in services), 0
    for method in methods:
        service = method.containing_service
        tool_id = method.full_name if namesakes[service.name] > 1 else f"{service.name}.{method.name}"
        effect = "read" if any(_matches(method, one) for one in reads) else _declared_effect(method)
        try:
            descriptors.method(_path(method))
            _add(imported, method, tool_id, effect or "write", comments, limits)
            undeclared += effect is None
        except (DescriptorError, UnusableError) as error:
            imported.skipped.append(f"{tool_id}: {error}")
    if undeclared and not reads:
        imported.notes.append(
            f"{undeclared} of the methods do not say what they change, and count as writes; "
            "name those that only read, as in --read 'Get*'"
        )


def _add(
    imported: Imported,
    method: MethodDescriptor,
    tool_id: str,
    effect: str,
    comments: Comments,
    limits: Limits,
) -> None:
    request = MessageSchema(comments, of_reply=False)
    parameters = request.of(method.input_type)
    if subjects := [name for name in _subject_ids(method) if name in parameters.get("properties", ())]:
        parameters["required"] = list(dict.fromkeys([*parameters.get("required", ()), *subjects]))
    tool: Json = {
        "tool": tool_id,
        "description": comments.of(method) or as_words(method.name),
        "effect": effect,
        "parameters": parameters,
        "outputSchema": MessageSchema(comments, of_reply=True).of(method.output_type),
        "sensitive": request.sensitive,
        "execution": {"type": "grpc", "method": _path(method)},
    }
    imported.add(filled(tool), limits)


def _subject_ids(method: MethodDescriptor) -> list[str]:
    """proto3 requires nothing, so "cancel the order" would call CancelOrder with no order_id."""
    verb, *nouns = split_name(method.name).lower().split() or [""]
    nouns = nouns or split_name(method.containing_service.name).lower().split()
    if verb == "create" or (method.input_type is method.output_type and verb != "update"):
        return []  # the server may choose the id
    named = {"id", *(f"{noun}id" for noun in nouns), f"{''.join(nouns)}id"}
    fields = [field for field in method.input_type.fields if not field.has_presence and not field.is_repeated]
    return [field.name for field in fields if field.name.replace("_", "").lower() in named]


def _declared_effect(method: MethodDescriptor) -> str | None:
    options = MethodOptions.FromString(method.GetOptions().SerializeToString())
    verb = options.Extensions[annotations_pb2.http].WhichOneof("pattern")
    return _LEVELS.get(options.idempotency_level) or (verb and ("read" if verb == "get" else "write"))


def _matches(method: MethodDescriptor, pattern: str) -> bool:
    spellings = (
        method.name,
        f"{method.containing_service.name}.{method.name}",
        method.full_name,
        _path(method),
    )
    return any(fnmatchcase(spelling, pattern) for spelling in spellings)


def _path(method: MethodDescriptor) -> str:
    return f"{method.containing_service.full_name}/{method.name}"
