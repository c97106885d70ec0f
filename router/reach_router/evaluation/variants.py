"""A project as it would be with other examples or settings. Its files are not touched."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from reach_router.catalog.catalog import Catalog
from reach_router.catalog.files import Document, Place
from reach_router.catalog.project import Project
from reach_router.catalog.tool import Tool
from reach_router.core.decision import Caller
from reach_router.core.settings import LlmSettings, RoutingSettings, TemplateSettings
from reach_router.router import Router, with_snapshot
from reach_router.routing.snapshot import Snapshot

if TYPE_CHECKING:
    from reach_router.storage.database import Database

_AIDS_OFF = {"llm": LlmSettings(), "templates": TemplateSettings(enabled=False)}


def open_router(project: Project) -> Router:
    # The constructor would let the environment override the very settings that are being tried.
    router = Router.__new__(Router)
    router._open(project, prepare=False)
    return router


def with_catalog(router: Router, catalog: Catalog) -> Router:
    """A second router, for routing only. It reuses what the first has fitted, and writes no cache."""
    old = router.project.snapshot
    return with_snapshot(router, Snapshot.build(catalog, old.settings, old.encoder, None, old))


def by_tables(router: Router) -> Router:
    """A second router, for routing only. It asks no LLM and uses nothing learned."""
    old = router.project.snapshot
    return with_snapshot(router, replace(old, settings=old.settings.model_copy(update=_AIDS_OFF), llm=None))


def learned_catalog(router: Router, caller: Caller) -> Catalog:
    """With the examples that feedback added."""
    return router.project.snapshot_for(caller).catalog


def database_of(router: Router) -> "Database | None":
    """Without creating one."""
    return router.project.database if router.project.has_database else None


def tables_only(project: Project) -> Project:
    """With no LLM and nothing learned, so that decisions follow from the files."""
    return replace(project, settings=project.settings.model_copy(update=_AIDS_OFF))


def unaided(project: Project, **cuts: float) -> Project:
    """With the default cuts, or these, in place of fitted ones."""
    settings = tables_only(project).settings
    routing = RoutingSettings(**cuts)
    return replace(project, settings=settings.model_copy(update={"routing": routing}))


def overriding_variable(section: str, key: str) -> str | None:
    wanted = (f"REACH_{section}__{key}".upper(), f"REACH_{section}".upper())
    return next((name for name, value in os.environ.items() if value and name.upper() in wanted), None)


def with_model(project: Project, model: str) -> Project:
    encoder = project.settings.encoder.model_copy(update={"model": model})
    return replace(project, settings=project.settings.model_copy(update={"encoder": encoder}))


def in_memory(project: Project, tools: Iterable[Tool]) -> Project:
    """With these tools, and cut off from the project's caches and from all that it has learnt."""
    place = Place(Document("held-out catalogue"))
    draft = replace(project.draft.copy(), tools={tool.id: (tool, place) for tool in tools})
    return replace(
        with_model(project, locate(project, project.settings.encoder.model)), folder=None, draft=draft
    )


def locate(project: Project, model: str) -> str:
    """A model's folder as an absolute path, or its name on the hub."""
    path = (project.folder or Path()) / Path(model).expanduser()
    return str(path.resolve()) if path.is_dir() else model
