"""The role in which an MCP client may use the imported reads, with no policy written by hand."""

from fnmatch import filter as glob_filter
from typing import Any

from reach_router.catalog.editing import EditedFile
from reach_router.catalog.importers.imported import listed, mapping
from reach_router.catalog.importers.record import ImportRecord
from reach_router.catalog.project import Project

# Its own name, so that no key which was issued before gains a tool by an import.
CLIENT_ROLE = "mcp-client"

_HEADING = (
    "# Written by `reach import mcp`: a client may use and teach the tools that only read. Edit freely.\n"
)


def grant_reads(project: Project, name: str, earlier: ImportRecord, record: ImportRecord) -> dict[str, str]:
    """The text of `rules/NAME.yaml` by its name, if it changes. What the user took away stays away."""
    assert project.folder is not None
    glob = f"{record.prefix}*"
    others = set(glob_filter(project.draft.tools, glob)) - {*earlier.tools, *record.tools}
    is_own = glob in earlier.granted or (record.prefix and not others)
    record.granted = [glob] if is_own else list(record.tools)
    before = earlier.granted if (project.folder / f"index/{name}.yaml").exists() else []
    file = EditedFile(project.folder, f"rules/{name}.yaml", _HEADING)
    entries: list[Any] = listed(mapping(file.data).get("policy"))
    terms = {"role": CLIENT_ROLE, "effect": "read"}
    entry = next(
        (one for one in entries if terms.items() <= mapping(one).items() and "deny" not in one), None
    )
    if entry is None and before:
        return {}
    if entry is None:
        entries.append(entry := {"role": CLIENT_ROLE, "tools": [], "effect": "read", "teach": True})
    kept = [tool for tool in listed(entry.get("tools")) if tool in record.granted or tool not in before]
    entry["tools"] = kept + [tool for tool in record.granted if tool not in (*before, *kept)]
    if not entry["tools"]:
        entries.remove(entry)
    file.data = mapping(file.data) | {"policy": entries}
    return {file.name: file.text()} if file.changed else {}
