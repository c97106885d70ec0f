"""What `reach rules suggest` proposes."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any, Literal

from reach_router.catalog.catalog import Catalog
from reach_router.catalog.lookups import by_tool
from reach_router.catalog.tables import LookupEntry, Meaning
from reach_router.catalog.tool import Example
from reach_router.curation.evidence import Observation
from reach_router.curation.schema_change import SchemaChange

Kind = Literal["synonym", "lookup", "schema", "corrected_parameter", "unrouted"]


@dataclass(frozen=True)
class Suggestion:
    """The fix is a synonym, a lookup, a change of schema or some examples. With none, see `remedy`."""

    kind: Kind
    tool: str | None
    message: str
    remedy: str
    observations: Sequence[Observation] = ()
    parameter: str | None = None
    synonym: Meaning | None = None
    examples: Sequence[Example] = ()
    doubts: list[str] = field(default_factory=list)  # why a person should look first
    lookup: dict[str, Any] | None = None  # as it is written
    schema: SchemaChange | None = None  # of `parameter`
    calls: dict[str, int] = field(default_factory=dict)  # what that would have made of past calls

    @property
    def has_fix(self) -> bool:
        return bool(self.synonym or self.examples or self.lookup or self.schema)

    @property
    def fix(self) -> dict[str, Any]:
        if self.lookup:
            return {"lookup": self.lookup}
        if self.schema:
            keyword, value = self.schema
            change = {"enum": {"add": value}} if keyword == "enum" else {keyword: value}
            return {"schema": {"parameter": self.parameter, **change}}
        if self.synonym:
            parameter, value, phrase = self.synonym
            return {
                "synonym": {"tool": self.tool, "parameter": parameter, "value": value, "phrases": [phrase]}
            }
        written = [
            example.text if example.arguments is None else example.model_dump(mode="json")
            for example in self.examples
        ]
        return {"examples": written} if written else {}

    @property
    def id(self) -> str:
        """Follows from the fix, so that `--only` never applies another than the one that was shown."""
        content = self.fix or [self.message, *(one.case.text for one in self.observations)]
        return sha256(json.dumps([self.tool, self.parameter, content]).encode()).hexdigest()[:6]

    def added_to(self, catalog: Catalog) -> Catalog:
        if self.lookup:
            added = by_tool([LookupEntry.model_validate(self.lookup)], list(catalog))
            united = {name: {**own, **catalog.lookups.get(name, {})} for name, own in added.items()}
            return replace(catalog, lookups={**catalog.lookups, **united})
        tool = catalog[self.tool or ""]
        if self.synonym:
            return with_synonym(catalog, tool.id, self.synonym)
        if self.schema:
            changed = self.schema.made_to(tool, self.parameter or "")
        else:
            changed = tool.model_copy(update={"examples": (*tool.examples, *self.examples)})
        return replace(catalog, by_id={**catalog.by_id, tool.id: changed})


def with_synonym(catalog: Catalog, tool_id: str, synonym: Meaning) -> Catalog:
    meanings = [*catalog.meanings.get(tool_id, ()), synonym]
    return replace(catalog, meanings={**catalog.meanings, tool_id: meanings})


def times(observations: Sequence[Observation]) -> int:
    return sum(observation.times for observation in observations)


def requests(observations: Sequence[Observation]) -> str:
    count = times(observations)
    return f"{count:,} request{'' if count == 1 else 's'}"
