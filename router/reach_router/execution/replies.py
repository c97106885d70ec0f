"""What a connector returns, made into JSON that is within the limit, fits the schema and holds no secret."""

import json
from typing import Any

from pydantic_core import PydanticSerializationError, to_json

from reach_router.execution.connectors.base import Call
from reach_router.execution.failure import CallFailed


def encode(reply: Any, call: Call) -> bytes:
    try:
        return to_json(reply, bytes_mode="base64", inf_nan_mode="null", fallback=str)
    except (PydanticSerializationError, ValueError) as error:
        raise CallFailed("protocol", f"the reply of {call.tool.id} is not JSON", detail=str(error)) from error


def within_limit(reply: Any, call: Call) -> bytes:
    encoded = encode(reply, call)
    if len(encoded) > call.max_bytes:
        raise call.too_large()
    return encoded


def decode(encoded: bytes, call: Call) -> Any:
    """Each caller gets a copy of its own."""
    reply = json.loads(encoded)
    validator = call.tool.output_validator
    if validator and (error := next(validator.iter_errors(reply), None)):
        # By the schema's path and not the reply's, whose keys are data too.
        place = "/".join(map(str, error.schema_path))
        cause = f"the reply of {call.tool.id} breaks its outputSchema at {place or 'the root'}"
        raise CallFailed("protocol", cause, detail=error.message)
    return call.vault.scrub(reply)
