"""`router.project`: what the command, the servers and curation need of a router, beside its calls."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reach_router.catalog.files import Place
from reach_router.catalog.project import Project, Stamp
from reach_router.catalog.tool import Tool
from reach_router.core.decision import Caller, Result
from reach_router.core.plan import Fault, Plan
from reach_router.core.settings import Settings
from reach_router.routing.live import LiveCatalog
from reach_router.routing.snapshot import Snapshot
from reach_router.routing.tenants import Tenants

if TYPE_CHECKING:
    from reach_router.plans.jobs.worker import Worker
    from reach_router.routing.learning.store import TemplateStore
    from reach_router.service import Service
    from reach_router.storage.database import Database


@dataclass(frozen=True)
class OpenProject:
    """The project that a router serves. It checks no role, and is for Reach's own interfaces."""

    _live: LiveCatalog
    _tenants: Tenants
    _service: Callable[[], "Service"]

    @property
    def folder(self) -> Path | None:
        """`None` for a router that lives in memory."""
        return self._live.folder

    @property
    def settings(self) -> Settings:
        return self.snapshot.settings

    @property
    def snapshot(self) -> Snapshot:
        """What is served now, without what any tenant has learned."""
        return self._live.snapshot

    def snapshot_for(self, caller: Caller) -> Snapshot:
        """With the templates and examples that the caller may use."""
        return self._tenants.snapshot(caller.tenant, caller.agent)

    @property
    def source(self) -> Project:
        """The files as they were last read, and the registered tools."""
        return self._live.project

    @property
    def stamp(self) -> Stamp:
        """Of the files that are being served."""
        return self._live.stamp

    def file_of(self, tool_id: str) -> Place | None:
        """Where a file, here or in etcd, defines the tool, if one does."""
        return self._live.file_of(tool_id)

    @property
    def database(self) -> "Database":
        """Created on first use."""
        return self._live.database

    @property
    def has_database(self) -> bool:
        return self._live.has_database

    def check_storage(self) -> None:
        """Raises now what would fail a later call: a missing driver, database or encryption key."""
        _ = self._live.redis
        self.database.require_key()

    def sync(self) -> None:
        """Take in what other processes have registered or removed, and from now on follow etcd."""
        self._live.sync()

    def read_tool(self, definition: Mapping[str, Any] | Tool) -> Tool:
        """As `register` would, without registering it."""
        return self._live.parse(definition)

    def test_call(self, snapshot: Snapshot, tool_id: str, arguments: object, caller: Caller) -> Result:
        """Run a tool that only this snapshot holds, as any call is run."""
        return self._service().test_call(snapshot, tool_id, arguments, caller)

    def read_plan(
        self, plan: Any, inputs: Any, now: datetime | None, caller: Caller
    ) -> tuple[Plan | None, list[Fault]]:
        """The faults that `check_plan` gives, and the plan too if it could be read."""
        return self._service().checked(plan, inputs, now, caller)

    def editing_templates(self, tenant: str) -> AbstractContextManager["TemplateStore"]:
        """One durable transaction, whose changes routing then uses at once."""
        return self._service().teacher.editing(tenant, durable=True)

    @property
    def worker(self) -> "Worker":
        """What runs jobs in this process."""
        return self._service().worker
