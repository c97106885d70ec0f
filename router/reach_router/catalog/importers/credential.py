"""The credentials that imported tools name."""

import json
import re
from collections.abc import Iterable

from reach_router.catalog.editing import EditedFile
from reach_router.catalog.importers.imported import Json, mapping
from reach_router.catalog.project import SETTINGS_FILE, Project
from reach_router.core.errors import InputError
from reach_router.core.execution_settings import address

_ORIGIN = re.compile(r"https?://[^/?#{}@]+(?=[/?#]|$)")


def declared(project: Project, variable: str, url: str) -> dict[str, str]:
    """The text of `reach.yaml` by its name, if the credential has to be added. It is bound to this server."""
    scheme, host, port = address(url)
    origin = f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}"
    if credential := project.settings.credentials.get(variable):
        if not credential.may_go_to(url):
            raise InputError(
                f"the credential {variable!r} may not be sent to {origin}; "
                f"add that to its `hosts` in {SETTINGS_FILE}"
            )
        return {}
    assert project.folder is not None
    file = EditedFile(project.folder, SETTINGS_FILE)
    file.data = file.data or {}
    file.data["credentials"] = (file.data.get("credentials") or {}) | {
        variable: {"env": variable, "hosts": [origin]}
    }
    return {file.name: file.text()}


def wanted(executions: Iterable[Json], project: Project) -> list[str]:
    """A note for each credential that `reach.yaml` lacks. Only the user may say where a secret goes."""
    notes: dict[str, str] = {}
    for execution in executions:
        ways = mapping(execution.get("credentials"))
        found = _ORIGIN.match(str(execution.get("url", "")))
        for name in filter(None, [execution.get("auth"), *ways]):
            if name in project.settings.credentials or name in notes:
                continue
            basic = mapping(ways.get(name)).get("scheme") == "basic"
            entry = {"type": "basic", "username": "USER"} if basic else {}
            entry["env"] = re.sub(r"[^A-Z0-9]+", "_", f"{name}_secret".upper()).lstrip("_")
            written = json.dumps(
                {name: entry | {"hosts": [found[0] if found else "HOST"]}}, ensure_ascii=False
            )
            notes[name] = (
                f"to run the tools, set {entry['env']} and add to {SETTINGS_FILE}: credentials: {written}"
            )
    return list(notes.values())
