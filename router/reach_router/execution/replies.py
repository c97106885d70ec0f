"""What a connector returns, made into JSON that is within the limit, fits the schema and holds no secret."""

import json
import logging
from typing import Any

from pydantic_core import PydanticSerializationError, to_json

from reach_router.execution import memory_budget
from reach_router.execution.connectors.base import Call, Partial, Unread
from reach_router.execution.failure import CallFailed
from reach_router.execution.threads import in_thread

_MOST_LOOKED_AT = 1_000

logger = logging.getLogger("reach_router")


class PartialJson(bytes):
    """A `Partial`, as replies are shared and cached."""


def encode(reply: Any, call: Call) -> bytes:
    if isinstance(reply, Partial):
        return PartialJson(encode(reply.data, call))
    try:
        return to_json(reply, bytes_mode="base64", inf_nan_mode="null", fallback=str)
    except (PydanticSerializationError, ValueError) as error:
        raise call.unusable_reply("is not JSON", detail=str(error)) from error


def marked_as(encoded: bytes, reply: Any) -> Any:
    """What was made of `encoded` is partial if that was."""
    return Partial(reply) if isinstance(encoded, PartialJson) else reply


async def packed(reply: Any, call: Call) -> bytes:
    """On the event loop, which a large reply must not hold up."""

    def pack() -> bytes:
        with memory_budget.scope():
            if isinstance(reply, Unread):
                memory_budget.unpacking(reply.size, call.max_bytes)
            encoded = encode(_read(reply, call), call)
        if len(encoded) > call.max_bytes:
            raise call.too_large()
        return encoded

    return pack() if _is_small(reply) else await in_thread(pack)


def _read(reply: Any, call: Call) -> Any:
    try:
        return reply.read() if isinstance(reply, Unread) else reply
    except CallFailed as failure:
        if failure.code == "protocol" and call.tool.writes:
            raise call.unusable_reply("cannot be read", detail=str(failure)) from None
        raise


def _is_small(reply: Any) -> bool:
    """By a short look, which costs less than a thread."""
    if isinstance(reply, Unread):
        return reply.size <= memory_budget.LARGE
    values, size = [reply.data if isinstance(reply, Partial) else reply], 0
    for value in values:
        if isinstance(value, dict | list | tuple):
            if len(values) + len(value) > _MOST_LOOKED_AT:
                return False
            values += value.values() if isinstance(value, dict) else value
        elif isinstance(value, str | bytes):
            size += len(value)
    return size <= memory_budget.LARGE


def unpacked(encoded: bytes, call: Call) -> Any:
    """Each caller gets a copy of its own."""
    memory_budget.unpacking(len(encoded), call.max_bytes)
    return json.loads(encoded)


def decode(encoded: bytes, call: Call) -> Any:
    reply = unpacked(encoded, call)
    validator = call.tool.output_validator
    if validator and (error := next(validator.iter_errors(reply), None)):
        # By the schema's path and not the reply's, whose keys are data too.
        place = "/".join(map(str, error.schema_path))
        cause = f"the reply of {call.tool.id} breaks its outputSchema at {place or 'the root'}"
        if not call.tool.writes:
            raise CallFailed("protocol", cause, detail=error.message)
        logger.warning(cause)  # the write has run, and a caller who is told otherwise would repeat it
    return call.vault.scrub(reply)
