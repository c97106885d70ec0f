"""Merging concurrent reads into their tool's batch form."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from reach_router.catalog.handling import Batch
from reach_router.catalog.tool import Execution, Tool
from reach_router.execution.connectors.base import Call
from reach_router.execution.connectors.placeholders import as_text
from reach_router.execution.failure import CallFailed
from reach_router.execution.memory_budget import LARGE
from reach_router.execution.replies import PartialJson, encode
from reach_router.execution.threads import in_thread

Deliver = Callable[[Call], Awaitable[bytes]]


@dataclass
class _Group:
    values: list[Any] = field(default_factory=list)
    full: asyncio.Event = field(default_factory=asyncio.Event)
    rows: "asyncio.Task[list[Any] | None]" = field(init=False)


class Batcher:
    """Gathers concurrent reads for a moment, and sends them as one."""

    def __init__(self) -> None:
        self._gathering: dict[Hashable, _Group] = {}

    async def send(self, call: Call, batch: Batch, audience: Hashable, deliver: Deliver) -> bytes:
        value = call.arguments.get(batch.each)
        if value is None:
            return await deliver(call)
        others = {name: given for name, given in call.arguments.items() if name != batch.each}
        key = audience, id(call.tool), json.dumps(others, sort_keys=True)
        group = self._gathering.get(key)
        if group is None or group.full.is_set():
            group = self._gathering[key] = _Group()
            merged = replace(call, tool=_batch_form(call.tool, batch), arguments=others)
            group.rows = asyncio.create_task(self._flush(key, group, merged, batch, deliver))
        group.values.append(value)
        if len(group.values) >= batch.max_size:
            group.full.set()
        rows = await asyncio.shield(group.rows)
        if rows is None:
            return await deliver(call)
        own = [row for row in rows if as_text(row[batch.key]) == as_text(value)]
        if call.execution.type == "sql" if batch.many is None else batch.many:
            return encode(own, call)
        # Only the single form knows what this tool answers when there is no such row.
        return encode(own[0], call) if own else await deliver(call)

    async def _flush(
        self, key: Hashable, group: _Group, call: Call, batch: Batch, deliver: Deliver
    ) -> list[Any] | None:
        """The rows, or `None` where each call is to be sent alone."""
        with suppress(TimeoutError):
            await asyncio.wait_for(group.full.wait(), batch.window_ms / 1000)
        if self._gathering.get(key) is group:
            del self._gathering[key]
        if len(group.values) == 1:
            return None
        try:
            encoded = await deliver(replace(call, arguments=call.arguments | {batch.into: group.values}))
        except CallFailed as failure:
            # One bad value must not fail the others, nor the open circuit of the caller who came first.
            erred = failure.code == "network" and not failure.refused
            if erred or failure.code in ("business", "invalid_arguments", "circuit_open"):
                return None
            failure.detail = ""  # it may quote another caller's value
            raise
        if isinstance(encoded, PartialJson):
            return None  # there is no telling whose rows are lacking
        reply = json.loads(encoded) if len(encoded) <= LARGE else await in_thread(lambda: json.loads(encoded))
        rows = reply.get(batch.rows) if batch.rows and isinstance(reply, dict) else reply
        if not isinstance(rows, list) or not all(isinstance(row, dict) and batch.key in row for row in rows):
            cause = f"the batch reply of {call.tool.id} is not a list of rows that have {batch.key!r}"
            raise CallFailed("protocol", cause)
        return rows


def _batch_form(tool: Tool, batch: Batch) -> Tool:
    assert tool.execution is not None
    written = tool.execution.model_dump(exclude={"batch"}, exclude_none=True) | batch.execution
    properties = tool.parameters.get("properties", {}) | {batch.into: {"type": "array"}}
    return Tool.model_validate(
        {
            "tool": tool.id,
            "description": tool.description,
            "effect": "read",
            "parameters": tool.parameters | {"properties": properties},
            "execution": Execution.model_validate(written),
        }
    )
