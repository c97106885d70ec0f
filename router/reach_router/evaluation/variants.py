"""A project as it would be with other examples or settings. Its files are not touched."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from reach_router.catalog.files import Document, Place
from reach_router.catalog.project import Project
from reach_router.catalog.tool import Tool
from reach_router.router import Router
from reach_router.routing.live import LiveCatalog
from reach_router.settings import Settings


def open_router(project: Project) -> Router:
    # The constructor would let the environment override the very settings that are being tried.
    router = Router.__new__(Router)
    router._live = LiveCatalog(project)
    return router


def unaided(project: Project) -> Project:
    """With no fitted cut and no fallback, so that decisions show what the encoder does alone."""
    kept = ("timezone", "week_start", "date_order", "limits", "encoder")
    settings = Settings.model_construct(**{name: getattr(project.settings, name) for name in kept})
    return replace(project, settings=settings)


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
