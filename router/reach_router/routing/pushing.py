"""Pushing a project to etcd, if servers would take it."""

import logging
from contextlib import closing
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from reach_router.catalog.files import read_text
from reach_router.catalog.project import project_files, project_folder, read_project
from reach_router.core.errors import InputError, Problem, ProjectError
from reach_router.matching.retrieval.encoders import load_encoder
from reach_router.routing.from_etcd import Joiner, limit_problems
from reach_router.routing.snapshot import Snapshot
from reach_router.storage.etcd import layout
from reach_router.storage.etcd.client import EtcdClient

_SKIP = "to give each server this file itself, leave it out with --skip"

logger = logging.getLogger("reach_router")


def push_project(path: Path, skipped: list[str], *, dry_run: bool = False) -> dict[str, str]:
    """Says of each file that differed how it did."""
    folder = project_folder(path)
    texts = {name: read_text(file, name) for file, name in project_files(folder)}
    project = read_project(folder, texts)  # what is checked is what is sent
    if not project.settings.etcd.endpoints:
        raise ProjectError(
            project.draft.problems
            or [Problem("reach.yaml", None, "pushing needs the setting etcd.endpoints")]
        )
    for notice in project.draft.passed_over:
        logger.warning("%s", notice)
    for glob in skipped:
        if not any(fnmatchcase(name, glob) for name in texts):
            raise InputError(f"--skip {glob} names no file; it is like index/local.yaml or 'index/*'")
    files = {
        name: text.encode()
        for name, text in texts.items()
        if not any(fnmatchcase(name, glob) for glob in skipped)
    }
    if not files:
        raise InputError("index/ and rules/ have no file to push, and pushing none would empty etcd's")
    refused = [
        replace(problem, cause=f"{problem.cause.partition(';')[0]}; {_SKIP}")
        for tool, place in project.draft.tools.values()
        if place.document.name in files
        for problem in limit_problems(tool, place, project)
    ]
    if refused:
        raise ProjectError([*project.draft.problems, *refused])
    with closing(EtcdClient(project.settings, folder)) as client:
        # Rules may name a registered tool.
        pairs = {name: pair for name, pair in client.read()[1].items() if name.startswith(layout.REGISTERED)}
        draft = Joiner().draft(project, layout.values_in(pairs), lambda _: None)[0]
        # A broken registration is no fault of the push.
        draft.problems = [one for one in draft.problems if not one.file.startswith(layout.ORIGIN)]
        catalog = draft.finish()
        if catalog.plans:  # only a snapshot checks them against their tools
            encoder = load_encoder(project.settings.encoder, folder)
            Snapshot.build(
                catalog, project.settings, encoder, project.state and project.state / "cache", None
            )
        return layout.push(client, files, dry_run=dry_run)
