"""The checked, immutable set of tools and tables that routing reads."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from reach_router.catalog.files import Place
from reach_router.catalog.grants import Grant
from reach_router.catalog.plans import NamedPlan
from reach_router.catalog.tables import LookupEntry, Meaning, Rule
from reach_router.catalog.tool import Tool


@dataclass(frozen=True, eq=False)
class Catalog:
    """The checked tools and tables. Iterates over its tools in order, and looks them up by id."""

    by_id: Mapping[str, Tool]
    meanings: Mapping[str, Sequence[Meaning]] = field(default_factory=dict)  # by tool id
    rules: Sequence[Rule] = ()
    policy: Sequence[tuple[Grant, Place]] = ()
    plans: Mapping[str, NamedPlan] = field(default_factory=dict)
    lookups: Mapping[str, Mapping[str, LookupEntry]] = field(default_factory=dict)  # by tool id and parameter

    @cached_property
    def has_sensitive(self) -> bool:
        return any(tool.sensitive for tool in self)

    def unchanged_since(self, earlier: "Catalog") -> set[str]:
        """The ids of the tools that are as they were, synonyms included."""
        return {
            tool_id
            for tool_id, tool in self.by_id.items()
            if ((was := earlier.by_id.get(tool_id)) is tool or was == tool)
            and self.meanings.get(tool_id) == earlier.meanings.get(tool_id)
        }

    def __iter__(self) -> Iterator[Tool]:
        return iter(self.by_id.values())

    def __len__(self) -> int:
        return len(self.by_id)

    def __contains__(self, tool: object) -> bool:
        return (tool.id if isinstance(tool, Tool) else tool) in self.by_id

    def __getitem__(self, tool_id: str) -> Tool:
        """A named plan's name gives the tool that it is to a rule."""
        return self.by_id.get(tool_id) or self.plans[tool_id].as_tool
