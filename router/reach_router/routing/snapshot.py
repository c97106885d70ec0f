"""Everything that routing reads. A change builds the next snapshot, and never touches this one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from reach_router.catalog.catalog import Catalog
from reach_router.catalog.export import export_names
from reach_router.catalog.files import Place
from reach_router.catalog.grants import Grant
from reach_router.core.settings import Settings
from reach_router.matching.arguments.binder import Binder
from reach_router.matching.retrieval.encoding import Encoder
from reach_router.matching.retrieval.retriever import Retriever
from reach_router.matching.rules import Rules
from reach_router.policy.access import Policy
from reach_router.routing import blas
from reach_router.routing.learning.matching import Templates
from reach_router.routing.llm.client import Client
from reach_router.routing.plans import check_named_plans


@dataclass(frozen=True)
class Snapshot:
    """A catalogue with its settings, index, binder, policy and templates."""

    catalog: Catalog
    settings: Settings
    encoder: Encoder
    rules: Rules
    retriever: Retriever
    binder: Binder
    policy: Policy
    llm: Client | None = None
    templates: Templates | None = None
    # By tool, the texts of the examples that feedback added, and the agent whose request each was.
    taught_by: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    @classmethod
    def build(
        cls,
        catalog: Catalog,
        settings: Settings,
        encoder: Encoder,
        cache_dir: Path | None,
        previous: Self | None,
    ) -> Self:
        reusable = previous if previous and previous.encoder is encoder else None
        with blas.one_thread:  # the encoder has the cores
            retriever = Retriever.build(catalog, encoder, cache_dir, reusable.retriever if reusable else None)
        binder = Binder(catalog, encoder, cache_dir, reusable.binder if reusable else None)
        # The client outlives a snapshot, or each change would reset its limit on concurrent calls.
        llm = previous.llm if previous and previous.settings.llm == settings.llm else None
        llm = llm or (Client(settings.llm) if settings.llm.model else None)
        policy = Policy(catalog)
        check_named_plans(catalog, binder, policy, settings.limits)
        same_rules = previous and list(previous.catalog.rules) == list(catalog.rules)
        rules = previous.rules if previous and same_rules else Rules(catalog.rules)
        return cls(catalog, settings, encoder, rules, retriever, binder, policy, llm)

    def with_policy(self, policy: Sequence[tuple[Grant, Place]]) -> Self:
        catalog = replace(self.catalog, policy=tuple(policy))
        return replace(self, catalog=catalog, policy=Policy(catalog))

    @cached_property
    def pinned(self) -> list[str]:
        return [tool.id for tool in self.catalog if tool.pinned]

    @cached_property
    def exported_names(self) -> dict[str, str]:
        return export_names(self.catalog.by_id)

    def tool_id(self, name: str) -> str | None:
        """The tool that an id or an exported name stands for."""
        if name in self.catalog:
            return name
        return self._ids_by_exported_name.get(name)

    @cached_property
    def _ids_by_exported_name(self) -> dict[str, str]:
        return {name: tool_id for tool_id, name in self.exported_names.items()}
