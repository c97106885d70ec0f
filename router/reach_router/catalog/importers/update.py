"""Bringing a project's files up to date with an imported source."""

import json
import re
from collections import Counter
from pathlib import Path

from reach_router.catalog.draft import Draft
from reach_router.catalog.importers.client_role import grant_reads
from reach_router.catalog.importers.credential import wanted
from reach_router.catalog.importers.imported import Imported, Json, check_server_url, mapping
from reach_router.catalog.importers.merger import Merger, Update
from reach_router.catalog.importers.record import (
    ImportRecord,
    choose_name,
    read_records,
    record_file,
    source_of,
)
from reach_router.catalog.layout import inline
from reach_router.catalog.lookups import by_tool, proposed_lookups
from reach_router.catalog.project import Project, read_project
from reach_router.catalog.servers import SERVER_NAME
from reach_router.core.errors import InputError, ProjectError

_MOST_LOOKUPS_SHOWN = 5


def open_project(folder: Path) -> Project:
    """A folder that is no project yet counts as an empty one."""
    project = read_project(folder, pending={})
    if project.draft.problems:
        raise ProjectError(project.draft.problems)
    return project


def plan_update(
    imported: Imported,
    project: Project,
    *,
    name: str | None = None,
    prefix: str | None = None,
    base_url: str | None = None,
) -> Update:
    """`prefix` and `base_url` stay as an earlier import had them, unless they are given."""
    if not imported.tools and not imported.synonyms:
        raise InputError("\n".join([*imported.skipped, f"{imported.source}: there is nothing to import"]))
    if re.search(
        "[\ud800-\udfff]", json.dumps([imported.title, imported.tools, imported.synonyms], ensure_ascii=False)
    ):
        raise InputError(
            f"{imported.source}: an escape such as \\ud800 stands for half a character; remove it"
        )
    if name is not None and not SERVER_NAME.fullmatch(name):
        raise InputError(f"--name takes letters, digits and . _ -, not {name!r}")
    if prefix and not re.fullmatch(r"[\w.:/@-]{1,40}", prefix):
        raise InputError(f"--prefix takes up to 40 letters, digits and . _ - : / @, not {prefix!r}")
    if base_url:
        check_server_url(base_url)
    folder = project.folder or Path()
    records = read_records(folder)
    name = name or choose_name(imported, records, project, folder)
    blank = ImportRecord(kind=imported.kind, source=source_of(imported.source, folder), title=imported.title)
    blank.prefix = imported.prefix
    earlier = records.get(name, blank)
    if earlier.kind != imported.kind:
        raise InputError(f"{name} was imported from {earlier.kind}; give this import another --name")
    record = blank.model_copy(deep=True)
    record.prefix = earlier.prefix if prefix is None else prefix
    record.base_url = earlier.base_url if base_url is None else base_url
    update = Update(name, skipped=list(imported.skipped), notes=list(imported.notes))
    record.ids = _chosen_ids(imported, records.get(name), record.prefix, project, f"index/{name}.yaml")
    _fill(record, imported, update)
    Merger(project, folder, earlier, record, update).run(imported.server)
    update.tools = list(record.tools)
    if imported.server:
        update.texts |= grant_reads(project, name, earlier, record)
    if imported.paths:
        update.notes += wanted((mapping(tool.get("execution")) for tool in record.tools.values()), project)
    update.notes += _shared_credentials(record, earlier, project)
    if record != records.get(name):
        empty = {key for key in ("ids", "server", "granted") if not getattr(record, key)}
        update.texts[record_file(name)] = record.model_dump_json(indent=1, exclude=empty) + "\n"
    after = check_change(update.texts, project, "the import")
    update.notes += _lookups_to_add(after, record) if after else ()
    return update


def _chosen_ids(
    imported: Imported, earlier: ImportRecord | None, prefix: str, project: Project, own_file: str
) -> dict[str, str]:
    """An id never changes. A project that has generated ids keeps to them, as its policy's globs may."""
    tools = project.draft.tools
    known = earlier.ids if earlier else {}
    if not known and any(prefix + key in (earlier.tools if earlier else tools) for key in imported.readable):
        return {}
    chosen = {key: known[key] for key in imported.readable if key in known}
    taken = {*imported.tools, *known.values()}
    taken |= {
        key.removeprefix(prefix) for key, (_, place) in tools.items() if place.document.name != own_file
    }
    claims = Counter(imported.readable.values())
    for key, shorter in imported.readable.items():
        chosen.setdefault(key, shorter if claims[shorter] == 1 and shorter not in taken else key)
    return chosen


def _fill(record: ImportRecord, imported: Imported, update: Update) -> None:
    homeless = 0
    for tool_id, written in imported.tools.items():
        own_id = record.prefix + record.ids.get(tool_id, tool_id)
        tool = record.tools[own_id] = written | {"tool": own_id}
        if imported.server:
            tool["execution"] = {"type": "mcp", "server": update.name} | tool["execution"]
        if path := imported.paths.get(tool_id):
            tool["execution"] = _http_execution(tool["execution"], path, record)
            homeless += not re.match(r"https?://[^{}]+$", tool["execution"]["url"].removesuffix(path))
    notes = (note.partition(": ") for note in update.notes)
    update.notes = [record.ids.get(about, about) + colon + rest for about, colon, rest in notes]
    record.synonyms = [entry | {"tool": record.prefix + entry["tool"]} for entry in imported.synonyms]
    if homeless:
        update.notes.append("the document gives no full server URL; to run its tools, import with --base-url")


def _http_execution(written: Json, path: str, record: ImportRecord) -> Json:
    """Credentials take the prefix too, since many APIs call theirs `api_key`."""
    execution = dict(written)
    if record.base_url:
        execution["url"] = record.base_url.rstrip("/") + path
    if "auth" in execution:
        execution["auth"] = record.prefix + execution["auth"]
    if "credentials" in execution:
        execution["credentials"] = {record.prefix + name: way for name, way in written["credentials"].items()}
    return execution


def _shared_credentials(record: ImportRecord, earlier: ImportRecord, project: Project) -> list[str]:
    """One API's key must not be sent to another unnoticed."""
    names = {mapping(tool.get("execution")).get("auth") for tool in record.tools.values()} - {None}
    users = {
        tool.execution.auth: tool.id
        for tool, _ in project.draft.tools.values()
        if tool.execution and tool.execution.auth in names and tool.id not in earlier.tools
    }
    return [
        f"the credential {name!r} is also that of {user}; --prefix tells them apart"
        for name, user in users.items()
    ]


def _lookups_to_add(draft: Draft, record: ImportRecord) -> list[str]:
    tools = [tool for tool, _ in draft.tools.values()]
    known = by_tool((lookup for lookup, _ in draft.lookups), tools)
    entries = [inline(one) for one in proposed_lookups(tools, known) if one["from"] in record.tools]
    if not entries:
        return []
    shown = entries[:_MOST_LOOKUPS_SHOWN] + ["…"] * (len(entries) > _MOST_LOOKUPS_SHOWN)
    return [
        "names can stand for ids once `reach rules suggest --apply` adds these lookups: " + ", ".join(shown)
    ]


def check_change(texts: dict[str, str], before: Project, what: str) -> Draft | None:
    """Problems that were there before are not the change's: a rule may name a registered tool."""
    if not texts:
        return None
    after = read_project(before.folder or Path(), pending=texts).draft
    known = {(problem.file, problem.cause.partition(";")[0]) for problem in before.draft.all_problems()}
    problems = [
        str(problem)
        for problem in after.all_problems()
        if (problem.file, problem.cause.partition(";")[0]) not in known
    ]
    if problems:
        raise InputError("\n".join([f"{what} would break the project, so nothing was written:", *problems]))
    return after
