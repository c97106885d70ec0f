"""From a step and the results that it reads to the calls that it makes."""

import re
from typing import Any

from reach_router.catalog.expressions import ExpressionFailed
from reach_router.core.errors import QUOTED_NAME
from reach_router.execution.failure import CallFailed
from reach_router.plans.check.calls import too_many_items
from reach_router.plans.check.expressions import LoopScope
from reach_router.plans.check.node import StepNode, inputs_scope, step_of
from reach_router.plans.run.calls import Calls
from reach_router.plans.run.ledger import ONLY, TIMED_OUT, CallRecord

Expanded = dict[int, dict[str, Any]]  # each call's arguments, by its place
_FLAGS = {"hasmore", "hasnext", "hasnextpage", "more", "moreavailable", "truncated", "istruncated"}
_NEXT = re.compile(r"(odata)?next(page|cursor|token|pagetoken|link|url|pageurl|offset|recordsurl)?")
_TOTALS = {"total", "totalcount", "totalitems", "totalresults", "totalelements", "totalrecords", "totalrows"}
_HOLDERS = {"meta", "pagination", "paging", "pageinfo", "links", "responsemetadata", "data", "result"}


def expand(node: StepNode, calls: Calls, done: dict[str, list[CallRecord]]) -> Expanded | None:
    """`None` if the step's condition is false. Raises `CallFailed`, before any of its calls is made."""
    step, tool = node.step, calls.tool(node.step.id)
    if tool is None:
        raise CallFailed("unknown_tool", f"the tool {step.tool} is no longer in the catalogue")
    results = {name: _result(name, calls, done[name]) for name in node.reads}
    scope = inputs_scope(node.plan) | {name: one["data"] for name, one in results.items()}
    scope["steps"] = results

    def own(place: int) -> dict[str, Any]:
        return {"callback": calls.ledger.callback((step.id, place))} if step.callback else {}

    where = ""
    try:
        if node.loops and not step.allow_partial:
            _refuse_first_page(node, calls, done)
        if not node.tests_each_item and not node.holds(scope | own(ONLY)):
            return None
        if not node.loops:
            return {ONLY: node.arguments(scope | own(ONLY), tool)}
        items, limits, expanded = (
            node.items(scope | _mcp_rows(node, calls, scope)),
            calls.executor().settings.limits,
            {},
        )
        if len(items) > limits.plan_fan_out:
            raise CallFailed("invalid_arguments", too_many_items(len(items), limits))
        inner = LoopScope(scope) if node.expressions else scope
        for place, item in enumerate(items):
            if calls.ledger.halted == "timeout" and not calls.ledger.parks:  # its caller is waiting
                raise CallFailed("timeout", TIMED_OUT.message)
            where = f"item {place}: "
            inner.update(own(place) | {step.item: item})
            if not node.tests_each_item or node.holds(inner):
                expanded[place] = node.arguments(inner, tool)
        return expanded
    except ExpressionFailed as failure:
        raise CallFailed("invalid_arguments", f"{where}{failure}") from None


def _result(name: str, calls: Calls, records: list[CallRecord]) -> dict[str, Any]:
    view = calls.view(name)
    if any(record.view != view for record in records):
        raise CallFailed(
            "expired", f"the caller's grants have changed since {name} ran, so it cannot be read"
        )
    if any(record.truncated and record.whole is None for record in records):
        raise CallFailed("expired", f"the result of {name} is truncated, and its other rows are not kept")
    data = [record.whole if record.truncated else record.data for record in records]
    if calls.nodes[name].loops:
        return {"data": data, "total": len(data)}
    return {"data": data[0], "total": records[0].total}


def _mcp_rows(node: StepNode, calls: Calls, scope: dict[str, Any]) -> dict[str, Any]:
    """MCP sends a list of one as that row and an empty one as nothing. A loop shows that it is one."""
    name = node.sources[0].source if isinstance(node.step.for_each, str) else ""
    tool = calls.tool(name) if name in node.reads else None
    if not (tool and tool.execution and tool.execution.type == "mcp") or isinstance(scope[name], list):
        return {}
    value = scope[name]
    # Text may say "nothing found", and an object that holds a list may be an envelope.
    is_row = isinstance(value, dict) and not any(isinstance(inner, list) for inner in value.values())
    return {name: []} if value is None else {name: [value]} if is_row else {}


def _refuse_first_page(node: StepNode, calls: Calls, done: dict[str, list[CallRecord]]) -> None:
    named = {step_of(path, calls.nodes) for source in node.sources for path in source.paths}
    remedy = "narrow the query, or set `allowPartial` to loop over the rows that came"
    for name in sorted(filter(None, named)):
        for record in done[name]:
            if record.partial:
                raise CallFailed("protocol", f"{name} gave only some of its rows; {remedy}")
            if sign := sign_of_more(record.whole if record.truncated else record.data):
                raise CallFailed(
                    "protocol", f"{name} gave only a first page, by its {sign[:QUOTED_NAME]!r}; {remedy}"
                )


def sign_of_more(data: Any) -> str | None:
    """The field of a reply which says that more rows exist."""
    if not isinstance(data, dict):
        return None
    parts = [data, *(v for k, v in data.items() if _plain(k) in _HOLDERS and isinstance(v, dict))]
    rows = max((len(v) for part in parts for v in part.values() if isinstance(v, list)), default=None)
    # In a record such as an order, `total` is a sum of money.
    is_record = any(re.search(r"(^id|_id|Id)$", str(key)) and _plain(key) != "requestid" for key in data)
    for key, value in (pair for part in parts for pair in part.items()):
        name = _plain(key)
        counts = name in _TOTALS and type(value) is int and not (is_record and name == "total")
        if (
            (name in _FLAGS and value is True)
            or (_NEXT.fullmatch(name) and value)
            or (counts and rows is not None and value > rows)
        ):
            return str(key)
    return None


def _plain(key: object) -> str:
    return re.sub("[^a-z]", "", str(key).lower())
