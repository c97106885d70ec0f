"""A body as XML, laid out by the `xml` keyword of OpenAPI's schemas."""

import re
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element, tostring

from reach_router.catalog.schema import Schema, resolve
from reach_router.core.errors import QUOTED_TEXT
from reach_router.execution.connectors.base import Call, bad_argument
from reach_router.execution.connectors.placeholders import as_text

_NAME = re.compile(r"[^\W\d][\w.:-]*")
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def as_xml(call: Call, value: Any, argument: str | None) -> str:
    """`argument` names the one that is the whole body, if one is."""
    root = call.tool.parameters
    schema = resolve(root, root)
    if argument:
        schema = resolve(schema.get("properties", {}).get(argument), root)
    if not _hints(schema).get("name"):
        raise call.misconfigured(
            "an XML body needs its root's name in its schema, as in `xml: {name: order}`"
        )
    [element] = _elements("", value, schema | {"xml": _hints(schema) | {"wrapped": True}}, root)
    # A parser would read a bare carriage return as a line feed.
    return tostring(element, encoding="unicode").replace("\r", "&#13;")


def _elements(name: str, value: Any, schema: Schema, root: Schema) -> Iterator[Element]:
    hints = _hints(schema)
    if isinstance(value, list):
        name = hints.get("name", name) if hints.get("wrapped") else name
        item_schema = resolve(schema.get("items"), root)
        items = [one for item in value for one in _elements(name, item, item_schema, root)]
        if not hints.get("wrapped"):
            yield from items
            return
    element = Element(_qualified(name, hints), _namespace(hints))
    if isinstance(value, list):
        element.extend(items)
    elif isinstance(value, dict):
        for key, inner in value.items():
            if inner is not None:
                _add_field(element, key, inner, resolve(schema.get("properties", {}).get(key), root), root)
    elif value is not None:
        element.text = _text(name, value)
    yield element


def _add_field(parent: Element, name: str, value: Any, schema: Schema, root: Schema) -> None:
    hints = _hints(schema)
    if hints.get("attribute"):
        parent.attrib |= _namespace(hints) if hints.get("prefix") else {}
        parent.set(_qualified(name, hints), _text(name, value))
    else:
        parent.extend(list(_elements(name, value, schema, root)))


def _hints(schema: Schema) -> dict[str, Any]:
    hints = schema.get("xml")
    return hints if isinstance(hints, dict) else {}


def _qualified(name: str, hints: dict[str, Any]) -> str:
    qualified = ":".join(map(str, filter(None, [hints.get("prefix"), hints.get("name", name)])))
    if not _NAME.fullmatch(qualified):  # the library writes any name as it is
        raise bad_argument(name[:QUOTED_TEXT], "it cannot be the name of an XML element")
    return qualified


def _namespace(hints: dict[str, Any]) -> dict[str, str]:
    key = f"xmlns:{hints['prefix']}" if hints.get("prefix") else "xmlns"
    return {key: str(hints["namespace"])} if hints.get("namespace") else {}


def _text(name: str, value: Any) -> str:
    if _UNWRITABLE.search(text := as_text(value)):
        raise bad_argument(name, "XML cannot hold a control character")
    return text
