"""Between the messages of reach.proto and the JSON bodies of the HTTP routes."""

from importlib.resources import files
from typing import Any

from google.protobuf import json_format
from google.protobuf.descriptor import Descriptor
from google.protobuf.message import DecodeError
from pydantic_core import to_json

from reach_router.catalog.grpc.descriptors import Descriptors
from reach_router.interfaces.server.replies import Refusal

TYPES = Descriptors.parse(files(__package__).joinpath("reach.protoset").read_bytes())
SERVICE = TYPES.pool.FindServiceByName("reach.v1.Reach")

_EXACT = 2**53  # from here on, a double stands for several integers
_DEEPEST = 30  # an object is three messages deep, and protobuf's parsers stop at 100


def request_body(kind: Descriptor, content: bytes) -> bytes:
    try:
        fields = TYPES.values(kind, content, zeros=False)
    except (DecodeError, json_format.Error, ValueError) as error:
        raise Refusal("invalid_request", f"the message is no usable {kind.name}: {error}") from None
    if isinstance(fields.get("after"), dict):  # whose zeros and empty strings are values
        fields["after"] = TYPES.values(kind, content, zeros=True)["after"]
    return to_json(_with_integers(fields))


def reply_message(kind: Descriptor, body: dict[str, Any]) -> bytes:
    return bytes(TYPES.message(kind, _portable(body, 0), lenient=True).SerializeToString())


def _with_integers(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_integers(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_with_integers, value))
    if isinstance(value, int | float) and abs(value) >= _EXACT:
        # An id that was rounded on its way is another thing's id.
        raise Refusal("invalid_request", "a number of 2^53 or more may have lost digits; send it as a string")
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _portable(value: Any, depth: int) -> Any:
    """What a `Struct` cannot hold becomes JSON text."""
    if isinstance(value, dict | list) and depth >= _DEEPEST:
        return to_json(value).decode()
    if isinstance(value, dict):
        return {key: _portable(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, list):
        return [_portable(item, depth + 1) for item in value]
    return str(value) if isinstance(value, int) and abs(value) >= _EXACT else value
