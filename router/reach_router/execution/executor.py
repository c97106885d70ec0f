"""Every call's path: authorize, normalize, validate, record, run, project."""

import json
import logging
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from threading import Thread
from typing import Any

from pydantic_core import PydanticSerializationError, to_json

from reach_router.arguments.normalizer import normalize
from reach_router.arguments.profile import Profile
from reach_router.arguments.validation import check, reversed_ranges
from reach_router.catalog.catalog import Catalog
from reach_router.catalog.tool import Tool
from reach_router.decision import ADMIN, Caller, Decision, Failure, Result, new_request_id
from reach_router.errors import StorageError, no_such_tool
from reach_router.execution.audit import AuditEntry
from reach_router.execution.connectors.base import Call, CallFailed, Connector
from reach_router.execution.connectors.python import run_python
from reach_router.execution.connectors.sql import run_sql
from reach_router.execution.projection import project
from reach_router.language.clock import Clock
from reach_router.settings import Limits
from reach_router.storage.database import Database

_CONNECTORS: dict[str, Connector] = {"sql": run_sql, "python": run_python}

logger = logging.getLogger("reach_router")


@dataclass(frozen=True)
class Executor:
    catalog: Catalog
    profile_of: Callable[[str], Profile]
    database: Database
    folder: Path
    limits: Limits

    def execute(
        self,
        tool_id: str | None,
        arguments: Any,
        caller: Caller,
        clock: Clock,
        decision: Decision | None = None,
        lesson: dict[str, Any] | None = None,
    ) -> Result:
        request_id = decision.request_id if decision else new_request_id()
        entry = AuditEntry(self.database, self.catalog, request_id, caller, decision, lesson)
        try:
            tool = self._permitted_tool(tool_id, caller, decision, entry)
            arguments = self._valid_arguments(tool, arguments, clock, entry)
            data, total, truncated = project(self._run(tool, arguments, entry), tool.result)
            result = Result(
                request_id=request_id, ok=True, data=data, total=total, truncated=truncated, decision=decision
            )
        except CallFailed as failure:
            error = Failure(code=failure.code, message=str(failure).encode(errors="replace").decode())
            result = Result(request_id=request_id, ok=False, error=error, decision=decision)
        try:
            entry.finish(result)
        except StorageError:
            if not entry.is_recorded:
                raise
            # The write has run. Raising now would invite the caller to send it again.
            logger.exception("the outcome of request %s could not be recorded", request_id)
        return result

    def _permitted_tool(
        self, tool_id: str | None, caller: Caller, decision: Decision | None, entry: AuditEntry
    ) -> Tool:
        if tool_id is not None:
            entry.note_call(tool_id)
        if ADMIN not in caller.roles:
            raise CallFailed("forbidden", "none of the caller's roles is granted this tool")
        if decision is not None and decision.status != "ready":
            reason = decision.question or " ".join(issue.message for issue in decision.issues)
            raise CallFailed("not_routed", reason or "no tool fits the request")
        if tool_id is None or tool_id not in self.catalog:
            raise CallFailed("unknown_tool", no_such_tool(tool_id, self.catalog.by_id))
        return self.catalog[tool_id]

    def _valid_arguments(self, tool: Tool, given: Any, clock: Clock, entry: AuditEntry) -> dict[str, Any]:
        if not isinstance(given, Mapping):
            raise CallFailed("invalid_arguments", "the arguments must be a JSON object")
        profile = self.profile_of(tool.id)
        try:
            plain = json.loads(to_json(dict(given)), parse_constant=_refuse_constant)
        except (PydanticSerializationError, ValueError, RecursionError) as error:
            raise CallFailed("invalid_arguments", f"the arguments are not JSON values: {error}") from error
        arguments = normalize(profile, plain, clock)
        entry.note_call(tool.id, tool, arguments)
        missing, errors = check(profile, arguments, hidden=bool(tool.sensitive))
        faults = [f"{name} is required" for name in missing]
        faults += [f"{name}: {message}" if name else message for name, message in errors]
        faults += [
            f"{high.name} is less than {low.name}" for low, high in reversed_ranges(profile, arguments)
        ]
        if faults:
            raise CallFailed("invalid_arguments", "; ".join(faults))
        return _with_defaults(tool, arguments)

    def _run(self, tool: Tool, arguments: dict[str, Any], entry: AuditEntry) -> Any:
        execution = tool.execution
        if execution is None:
            raise CallFailed("protocol", f"{tool.id} has no `execution`, so it can be routed but not run")
        if execution.type not in _CONNECTORS:
            raise CallFailed(
                "protocol",
                f"this version has no {execution.type!r} connector; it has {' and '.join(_CONNECTORS)}",
            )
        if execution.auth:
            raise CallFailed("protocol", f"the credential {execution.auth!r} is not configured")
        call = Call(tool, arguments, self.folder, self.limits)
        if tool.writes:
            entry.begin_write()
        reply = _within_time(_CONNECTORS[execution.type], call, execution.timeout_ms)
        try:
            encoded = to_json(reply, bytes_mode="base64", inf_nan_mode="null", fallback=str)
        except PydanticSerializationError as error:
            raise CallFailed("protocol", f"the reply of {tool.id} is not JSON: {error}") from error
        if len(encoded) > self.limits.response_bytes:
            raise call.too_large()
        return json.loads(encoded)


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is no number")


def _with_defaults(tool: Tool, arguments: dict[str, Any]) -> dict[str, Any]:
    arguments = deepcopy(arguments)
    for leaf in tool.leaves.values():
        holder: Any = arguments
        for key in leaf.path[:-1]:
            holder = holder.get(key) if isinstance(holder, dict) else None
        schema = leaf.array or leaf.schema
        if isinstance(holder, dict) and "default" in schema:
            holder.setdefault(leaf.path[-1], deepcopy(schema["default"]))
    return arguments


def _within_time(connector: Connector, call: Call, timeout_ms: int | None) -> Any:
    if timeout_ms is None:
        return connector(call)
    future: Future[Any] = Future()

    def work() -> None:
        try:
            future.set_result(connector(call))
        except BaseException as error:
            future.set_exception(error)

    # Python cannot stop a thread. As a daemon, one that hangs at least lets the process end.
    Thread(target=work, daemon=True).start()
    try:
        return future.result(timeout_ms / 1000)
    except TimeoutError:
        call.abandoned.set()
        late = f"{call.tool.id} did not answer within {timeout_ms} ms"
        if call.tool.writes:
            raise CallFailed("outcome_unknown", f"{late}, and may still take effect") from None
        raise CallFailed("timeout", late) from None
