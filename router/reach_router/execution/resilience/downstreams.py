"""The breakers and bulkheads before a downstream. One tool or caller must not shut out the rest."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from hashlib import sha256

from cachetools import LRUCache

from reach_router.core.decision import Caller
from reach_router.execution.connectors.base import Attempt, Call
from reach_router.execution.resilience.breaker import Circuit
from reach_router.execution.resilience.bulkhead import Bulkhead
from reach_router.storage.redis import Redis

# The faults of fewer callers than this may come from their arguments, and pause only themselves.
_WITNESSES = 3
_CALLERS_REMEMBERED = 10_000


@dataclass(frozen=True)
class CallGuards:
    """What one caller's call of one tool passes."""

    tenant: str
    caller: str  # a digest
    own_circuit: Circuit
    tool_circuit: Circuit
    tool_gate: Bulkhead  # its limit falls when this tool is pushed back
    shared_gate: Bulkhead  # of all the downstream's tools

    @asynccontextmanager
    async def passed(self, call: Call, attempt: Attempt) -> AsyncIterator[None]:
        settings = call.settings.execution
        if not (self.tool_gate.has_room(self.tenant) and self.shared_gate.has_room(self.tenant)):
            for circuit in (self.own_circuit, self.tool_circuit):
                await circuit.check()  # before the call waits in vain
        place = self.tenant, settings.tenant_weights.get(self.tenant, 1.0), attempt.deadline
        trial = lambda: attempt.left, settings.connect_timeout_ms + call.timeout_ms, self.caller
        async with (
            self.tool_gate.slot(*place),
            self.shared_gate.slot(*place),
            self.own_circuit.attempt(*trial),
            self.tool_circuit.attempt(*trial),
        ):
            yield


class Downstreams:
    """The breakers and bulkheads of all downstreams, which outlive a call."""

    def __init__(self, redis: Redis | None) -> None:
        self._redis = redis
        self._gates: dict[str, Bulkhead] = {}
        self._tools: dict[str, tuple[Circuit, Bulkhead]] = {}
        self._guards: LRUCache[tuple[str, str, str], CallGuards] = LRUCache(_CALLERS_REMEMBERED)

    def guards(self, downstream: str, call: Call, caller: Caller) -> CallGuards:
        settings = call.settings.execution.protection(downstream)
        name = downstream if downstream == call.tool.id else f"{call.tool.id} at {downstream}"
        if downstream not in self._gates:
            self._gates[downstream] = Bulkhead(downstream, settings, adapts=False)
        if name not in self._tools:
            circuit = Circuit(name, settings, self._redis, witnesses=_WITNESSES)
            self._tools[name] = circuit, Bulkhead(name, settings)
        key = name, caller.tenant, caller.agent
        if key not in self._guards:
            digest = sha256(json.dumps(key).encode()).hexdigest()[:32]
            own = Circuit(name, settings, self._redis, owner=digest)
            self._guards[key] = CallGuards(
                caller.tenant, digest, own, *self._tools[name], self._gates[downstream]
            )
        found = self._guards[key]
        for part in (found.own_circuit.local, found.tool_circuit.local, found.tool_gate, found.shared_gate):
            part.settings = settings  # a reload may change them
        return found
