"""Protobuf messages as JSON Schemas, of the JSON form that protobuf itself defines."""

import re
from typing import Any

from google.api import field_behavior_pb2
from google.protobuf import descriptor_pb2
from google.protobuf.descriptor import Descriptor, EnumDescriptor, FieldDescriptor

from reach_router.catalog.grpc.descriptors import Descriptors
from reach_router.catalog.importers.imported import Json, filled

_DEEPEST_REQUEST, _DEEPEST_REPLY = 8, 4  # past these, and in a recursion, any object is let through
_MOST_FIELDS = 500  # of one schema
_NO_CHOICE = re.compile(r"(^|_)(UNSPECIFIED|UNKNOWN|UNDEFINED|INVALID)$")
_SCALARS: dict[int, Json] = {
    FieldDescriptor.CPPTYPE_BOOL: {"type": "boolean"},
    FieldDescriptor.CPPTYPE_STRING: {"type": "string"},
    FieldDescriptor.CPPTYPE_INT32: {"type": "integer"},
    FieldDescriptor.CPPTYPE_INT64: {"type": "integer"},
    FieldDescriptor.CPPTYPE_UINT32: {"type": "integer", "minimum": 0},
    FieldDescriptor.CPPTYPE_UINT64: {"type": "integer", "minimum": 0},
    FieldDescriptor.CPPTYPE_FLOAT: {"type": "number"},
    FieldDescriptor.CPPTYPE_DOUBLE: {"type": "number"},
}
# In a reply, an integer that no double holds, NaN and Infinity are strings.
_MAY_COME_AS_TEXT = (
    FieldDescriptor.CPPTYPE_INT64, FieldDescriptor.CPPTYPE_UINT64,
    FieldDescriptor.CPPTYPE_FLOAT, FieldDescriptor.CPPTYPE_DOUBLE,
)  # fmt: skip
_WELL_KNOWN: dict[str, Json] = {
    "google.protobuf.Timestamp": {"type": "string", "format": "date-time"},
    "google.protobuf.Duration": {"type": "string", "pattern": r"^-?[0-9]+(\.[0-9]+)?s$"},
    "google.protobuf.FieldMask": {"type": "string"},
    "google.protobuf.Struct": {"type": "object", "additionalProperties": True},
    "google.protobuf.Any": {"type": "object", "additionalProperties": True},
    "google.protobuf.ListValue": {"type": "array"},
    "google.protobuf.Value": {},
}


class Comments:
    """What the .proto files say of their services, methods, messages and fields, by full name."""

    def __init__(self, descriptors: Descriptors) -> None:
        self._by_name: dict[str, str] = {}
        for file in descriptors.files.values():
            for place in file.source_code_info.location:
                said = place.leading_comments.strip() or place.trailing_comments.strip()
                if said and (name := _name_at(file, list(place.path))):
                    paragraph = re.split(r"\n\s*\n", said)[0]
                    self._by_name[name] = " ".join(paragraph.split()).lstrip("*/ ")

    def of(self, part: Any) -> str:
        return self._by_name.get(part.full_name, "")


def _name_at(file: descriptor_pb2.FileDescriptorProto, path: list[int]) -> str | None:
    """A path holds pairs of a field's number and an index, from the file down."""
    part, names = file, [file.package]
    for number, index in zip(path[::2], path[1::2], strict=False):
        field = part.DESCRIPTOR.fields_by_number.get(number)
        if not (
            field and field.is_repeated and field.message_type and index < len(getattr(part, field.name))
        ):
            return None
        part = getattr(part, field.name)[index]
        names.append(str(getattr(part, "name", "")))
    return None if len(path) % 2 else ".".join(names).lstrip(".")


class MessageSchema:
    """Makes the schema of one request or reply. That of a reply states only types, and loosely."""

    def __init__(self, comments: Comments, *, of_reply: bool) -> None:
        self._comments = comments
        self._of_reply = of_reply
        self._fields = 0
        self.sensitive: list[str] = []

    def of(self, message: Descriptor) -> Json:
        wraps = message.file.name == "google/protobuf/wrappers.proto"
        if wraps and not self._of_reply:  # arguments are always an object
            return self._object(message, "", ()) | {"required": ["value"]}
        return self._message(message, "", ())

    def _message(self, message: Descriptor, path: str | None, within: tuple[str, ...]) -> Json:
        if message.full_name in _WELL_KNOWN:
            return dict(_WELL_KNOWN[message.full_name])
        if message.file.name == "google/protobuf/wrappers.proto":
            return self._item(message.fields[0], path, within)
        deepest = _DEEPEST_REPLY if self._of_reply else _DEEPEST_REQUEST
        if message.full_name in within or len(within) >= deepest or self._fields > _MOST_FIELDS:
            return {"type": "object"}
        return self._object(message, path, (*within, message.full_name))

    def _object(self, message: Descriptor, path: str | None, within: tuple[str, ...]) -> Json:
        """`path` is `None` within a list or a map, where a field is no parameter of its own."""
        self._fields += len(message.fields)
        fields = [one for one in message.fields if self._of_reply or "OUTPUT_ONLY" not in _behaviors(one)]
        properties = {
            field.name: self._field(
                field, None if path is None else f"{path}.{field.name}".lstrip("."), within
            )
            for field in fields
        }
        required = [] if self._of_reply else [field.name for field in fields if self._is_required(field)]
        return {"type": "object", "properties": properties} | filled({"required": required})

    def _field(self, field: FieldDescriptor, path: str | None, within: tuple[str, ...]) -> Json:
        if path and field.GetOptions().debug_redact:
            self.sensitive.append(path)
        if field.message_type and field.message_type.GetOptions().map_entry:
            value = self._item(field.message_type.fields_by_name["value"], None, within)
            schema: Json = {"type": "object", "additionalProperties": value}
        elif field.is_repeated:
            schema = {
                "type": "array",
                "items": self._item(field, None if field.message_type else path, within),
            }
        else:
            schema = self._item(field, path, within)
        return schema if self._of_reply else schema | filled({"description": self._comments.of(field)})

    def _item(self, field: FieldDescriptor, path: str | None, within: tuple[str, ...]) -> Json:
        if field.message_type:
            return self._message(field.message_type, path, within)
        if enum := field.enum_type:
            if enum.full_name == "google.protobuf.NullValue":
                return {"type": "null"}
            if self._of_reply:
                return {"type": ["string", "integer"]}  # a member that is newer than the import is a number
            return {"type": "string", "enum": _choices(enum)}
        schema = dict(_SCALARS[field.cpp_type])
        if self._of_reply:
            return {
                "type": [schema["type"], "string"] if field.cpp_type in _MAY_COME_AS_TEXT else schema["type"]
            }
        return schema | ({"contentEncoding": "base64"} if field.type == FieldDescriptor.TYPE_BYTES else {})

    def _is_required(self, field: FieldDescriptor) -> bool:
        said = re.match(r"required[.:]", self._comments.of(field), re.IGNORECASE)
        return bool(field.is_required or said or "REQUIRED" in _behaviors(field))


def _choices(enum: EnumDescriptor) -> list[str]:
    """Without the zero that only stands for "not set"."""
    chosen = [member.name for member in enum.values if member.number or not _NO_CHOICE.search(member.name)]
    return chosen or [member.name for member in enum.values]


def _behaviors(field: FieldDescriptor) -> list[str]:
    # Parsed again, since options from before the extension's import hold it as an unknown field.
    options = descriptor_pb2.FieldOptions.FromString(field.GetOptions().SerializeToString())
    stated = options.Extensions[field_behavior_pb2.field_behavior]
    return [name for name, number in field_behavior_pb2.FieldBehavior.items() if number in stated]
