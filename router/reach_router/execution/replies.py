"""What a connector returns, made into JSON that is within the limit, fits the schema and holds no secret."""

import json
import logging
from typing import Any

from pydantic_core import PydanticSerializationError, to_json

from reach_router.execution.connectors.base import Call, Partial
from reach_router.execution.failure import CallFailed

logger = logging.getLogger("reach_router")


class PartialJson(bytes):
    """A `Partial`, as replies are shared and cached."""


def encode(reply: Any, call: Call) -> bytes:
    if isinstance(reply, Partial):
        return PartialJson(encode(reply.data, call))
    try:
        return to_json(reply, bytes_mode="base64", inf_nan_mode="null", fallback=str)
    except (PydanticSerializationError, ValueError) as error:
        raise CallFailed("protocol", f"the reply of {call.tool.id} is not JSON", detail=str(error)) from error


def marked_as(encoded: bytes, reply: Any) -> Any:
    """What was made of `encoded` is partial if that was."""
    return Partial(reply) if isinstance(encoded, PartialJson) else reply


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
        if not call.tool.writes:
            raise CallFailed("protocol", cause, detail=error.message)
        logger.warning(cause)  # the write has run, and a caller who is told otherwise would repeat it
    return call.vault.scrub(reply)
