"""Each tenant's snapshot: the project's, plus the templates and examples that the tenant taught."""

import logging
from collections import defaultdict
from dataclasses import dataclass, field, replace
from threading import Lock
from time import monotonic
from typing import TYPE_CHECKING

from reach_router.catalog.tool import Example
from reach_router.core.errors import StorageError
from reach_router.matching.retrieval.store import digest
from reach_router.routing.learning.matching import Templates
from reach_router.routing.learning.template import Template, schema_digest
from reach_router.routing.live import LiveCatalog
from reach_router.routing.snapshot import Snapshot

if TYPE_CHECKING:
    from reach_router.routing.learning.store import LearnedExample, TemplateStore

POLL_SECONDS = 1.0  # how long a change by another process may go unseen
_TENANTS_IN_MEMORY = 64

logger = logging.getLogger("reach_router")


@dataclass
class _Tenant:
    lock: Lock = field(default_factory=Lock)
    revision: int = 0
    due: float = 0.0
    templates: dict[str, Template] = field(default_factory=dict)
    examples: list["LearnedExample"] | None = field(default_factory=list)  # `None`: to be read again
    base: Snapshot | None = None  # what the two below were built from
    fitted: Snapshot | None = None  # with the examples
    current: Snapshot | None = None  # and with the templates
    own: dict[str, Snapshot] = field(default_factory=dict)  # and, by agent, with those that only it has


class Tenants:
    """Gives the snapshot for a tenant and agent, and follows what they learn."""

    def __init__(self, live: LiveCatalog) -> None:
        self._live = live
        self._tenants: dict[str, _Tenant] = {}  # the least recently used first
        self._lock = Lock()

    def snapshot(self, name: str, agent: str) -> Snapshot:
        base = self._live.snapshot
        if not base.settings.templates.enabled:
            return base
        tenant = self._tenant(name)
        with tenant.lock:
            if tenant.base is not base or tenant.examples is None or monotonic() >= tenant.due:
                self._refresh(name, tenant, base)
            if tenant.current is None:
                suited = [one for one in tenant.templates.values() if one.suits(base.catalog)]
                fitted = tenant.fitted or base
                tenant.current = replace(fitted, templates=Templates(suited)) if suited else fitted
                tenant.own = {}
            templates = tenant.current.templates
            if templates is None or agent not in templates.agents:
                return tenant.current
            if agent not in tenant.own:
                tenant.own[agent] = replace(tenant.current, templates=templates.seen_by(agent))
            return tenant.own[agent]

    def apply(self, name: str, edit: "TemplateStore") -> None:
        """Take in this process's own committed edit, without reading everything again."""
        if not (edit.changes or edit.examples_changed):
            return
        if redis := self._live.redis:
            redis.announce("lesson", name)
        tenant = self._tenant(name)
        with tenant.lock:
            if edit.revision != tenant.revision + 1:
                tenant.due = 0.0
                return
            merged = tenant.templates | edit.changes
            tenant.templates = {key: template for key, template in merged.items() if template}
            tenant.examples = None if edit.examples_changed else tenant.examples
            tenant.revision, tenant.current = edit.revision, None

    def on_notice(self, name: str | None) -> None:
        """Another process has changed what this tenant, or any, has learned."""
        with self._lock:
            for known, tenant in self._tenants.items():
                if name in (known, None):
                    tenant.due = 0.0

    def _tenant(self, name: str) -> _Tenant:
        with self._lock:
            tenant = self._tenants.pop(name) if name in self._tenants else _Tenant()
            self._tenants[name] = tenant
            if len(self._tenants) > _TENANTS_IN_MEMORY:
                del self._tenants[next(iter(self._tenants))]
            return tenant

    def _refresh(self, name: str, tenant: _Tenant, base: Snapshot) -> None:
        known = tenant.examples
        try:
            if self._live.has_database:
                self._read(name, tenant, base.settings.templates.max_examples)
        except StorageError as error:
            logger.warning("routing goes on with what was already learned: %s", error)
        if tenant.base is not base or tenant.examples != known:
            # Should the build fail, the next request tries it again.
            tenant.base = tenant.current = None
            tenant.fitted = self._fit(name, base, tenant.examples or [], tenant.fitted)
            tenant.base = base
        tenant.due = monotonic() + POLL_SECONDS

    def _read(self, name: str, tenant: _Tenant, most_examples: int) -> None:
        from reach_router.routing.learning.store import reading  # imports SQLAlchemy

        with reading(self._live.database, name) as store:
            if store.revision != tenant.revision or tenant.examples is None:
                tenant.examples = store.examples(most_examples)
            if store.revision != tenant.revision:
                tenant.templates = {one.template.id: one.template for one in store.records(state="active")}
                tenant.revision, tenant.current = store.revision, None

    def _fit(
        self, name: str, base: Snapshot, learned: list["LearnedExample"], previous: Snapshot | None
    ) -> Snapshot | None:
        catalog = base.catalog
        digests = {
            tool: schema_digest(catalog[tool]) for tool in {one.tool for one in learned} if tool in catalog
        }
        added: dict[str, list[Example]] = defaultdict(list)
        taught_by: dict[str, dict[str, str]] = defaultdict(dict)
        for one in learned:
            if digests.get(one.tool) == one.schema_digest:
                added[one.tool].append(one.example)
                taught_by[one.tool][one.example.text] = one.agent
        if not added:
            return None
        tools = {
            tool: catalog[tool].model_copy(update={"examples": (*catalog[tool].examples, *examples)})
            for tool, examples in added.items()
        }
        cache_dir = self._live.cache_dir and self._live.cache_dir / "tenants" / digest(name)
        larger = replace(catalog, by_id={**catalog.by_id, **tools})
        built = Snapshot.build(larger, base.settings, base.encoder, cache_dir, previous or base)
        return replace(built, llm=base.llm, taught_by=dict(taught_by))
