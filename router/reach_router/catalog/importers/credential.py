"""The credential that `reach import mcp --auth` names."""

from reach_router.catalog.editing import EditedFile
from reach_router.catalog.project import SETTINGS_FILE, Project
from reach_router.errors import InputError
from reach_router.execution_settings import address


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
