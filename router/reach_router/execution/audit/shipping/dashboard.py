"""The dashboard, as the saved objects that Kibana and OpenSearch Dashboards import.

They are in the form of Kibana 7.10, from which both descend and which both upgrade.
"""

import json
from typing import Any

from reach_router.execution.audit.shipping.template import FIELDS, index_pattern
from reach_router.execution.audit.stats import REFUSALS

# The records that `reach audit stats` reads.
_ONCE = "NOT reach.continued:true"
_CALLS = f"event.action:(ask OR call) AND {_ONCE} AND _exists_:reach.tool.id AND NOT error.code:unknown_tool"
_TRIED = f"{_CALLS} AND NOT error.code:({' OR '.join(REFUSALS)})"
_ERRORS = f"event.action:(ask OR call) AND {_ONCE} AND _exists_:error.code"
# The run of a held call has no stage, so there the first record counts.
_ANSWERED = "reach.continued:true AND error.code:not_routed"
_ROUTED = f"event.action:ask AND _exists_:reach.decision.stage AND NOT ({_ANSWERED})"

_KINDS = {"keyword": "string", "text": "string", "long": "number", "float": "number"}
_INDEX_REFERENCE = "kibanaSavedObjectMeta.searchSourceJSON.index"
_WIDTH, _HEIGHT = 24, 15  # of a panel, in a grid 48 wide

Aggregation = tuple[str, str, dict[str, Any]]  # its part in the chart, its type and its parameters

_COUNT: Aggregation = ("metric", "count", {})
_P95: Aggregation = ("metric", "percentiles", {"field": "event.duration", "percents": [95]})
_OVER_TIME: Aggregation = ("segment", "date_histogram", {"field": "@timestamp", "interval": "auto"})


def _by(part: str, field: str, size: int = 20) -> Aggregation:
    return part, "terms", {"field": field, "size": size, "order": "desc", "orderBy": "1"}


_PANELS: dict[str, tuple[str, str, str, list[Aggregation]]] = {
    "calls": ("Calls", "histogram", _CALLS, [_COUNT, _OVER_TIME, _by("group", "event.outcome")]),
    "errors": ("Errors", "histogram", _ERRORS, [_COUNT, _OVER_TIME, _by("group", "error.code")]),
    "p95": ("P95 by tool, in ms", "table", _TRIED, [_COUNT, _P95, _by("bucket", "reach.tool.id", 100)]),
    "stages": ("Share by stage", "pie", _ROUTED, [_COUNT, _by("segment", "reach.decision.stage")]),
}


def saved_objects(index: str) -> list[dict[str, Any]]:
    """Each is a line of the file to import."""
    return [_fields(index), *(_visualization(index, name) for name in _PANELS), _dashboard(index)]


def _fields(index: str) -> dict[str, Any]:
    fields = [
        {"name": name, "type": _KINDS.get(kind, kind), "esTypes": [kind], "searchable": True}
        | dict.fromkeys(["aggregatable", "readFromDocValues"], kind != "text")
        for name, kind in FIELDS.items()
    ]
    in_ms = {"inputFormat": "nanoseconds", "outputFormat": "asMilliseconds", "outputPrecision": 1}
    attributes = {
        "title": index_pattern(index),
        "timeFieldName": "@timestamp",
        "fields": json.dumps(fields),
        "fieldFormatMap": json.dumps({"event.duration": {"id": "duration", "params": in_ms}}),
    }
    return _saved("index-pattern", index, "7.6.0", attributes, [])


def _visualization(index: str, name: str) -> dict[str, Any]:
    title, chart, query, aggregations = _PANELS[name]
    aggs = [
        {"id": str(number), "enabled": True, "schema": part, "type": kind, "params": params}
        for number, (part, kind, params) in enumerate(aggregations, 1)
    ]
    attributes = {
        "title": title,
        "visState": json.dumps({"title": title, "type": chart, "params": {}, "aggs": aggs}),
        "uiStateJSON": "{}",
        **_search(query, indexRefName=_INDEX_REFERENCE),
    }
    references = [{"name": _INDEX_REFERENCE, "type": "index-pattern", "id": index}]
    return _saved("visualization", f"{index}-{name}", "7.10.0", attributes, references)


def _dashboard(index: str) -> dict[str, Any]:
    panels, references = [], []
    for number, name in enumerate(_PANELS):
        grid = {"x": number % 2 * _WIDTH, "y": number // 2 * _HEIGHT, "w": _WIDTH, "h": _HEIGHT, "i": name}
        panel = {"panelIndex": name, "panelRefName": f"panel_{number}", "gridData": grid}
        panels.append(panel | {"version": "7.10.0", "embeddableConfig": {}})
        references.append({"name": f"panel_{number}", "type": "visualization", "id": f"{index}-{name}"})
    attributes = {
        "title": f"Reach: {index}",
        "panelsJSON": json.dumps(panels),
        "optionsJSON": json.dumps({"useMargins": True, "hidePanelTitles": False}),
        "timeRestore": True,
        "timeFrom": "now-24h",
        "timeTo": "now",
        **_search(""),
    }
    return _saved("dashboard", f"{index}-dashboard", "7.9.3", attributes, references)


def _search(query: str, **more: str) -> dict[str, Any]:
    source = {"query": {"language": "lucene", "query": query}, "filter": [], **more}
    return {"kibanaSavedObjectMeta": {"searchSourceJSON": json.dumps(source)}}


def _saved(
    kind: str, name: str, version: str, attributes: dict[str, Any], references: list[dict[str, str]]
) -> dict[str, Any]:
    return {
        "type": kind,
        "id": name,
        "migrationVersion": {kind: version},
        "attributes": attributes,
        "references": references,
    }
