"""The policy of a project that does not load as a whole."""

from contextlib import suppress
from pathlib import Path

from reach_router.catalog.catalog import Catalog
from reach_router.catalog.files import Place
from reach_router.catalog.grants import Grant, grant_faults
from reach_router.catalog.project import rule_documents
from reach_router.catalog.spelling import entry_of
from reach_router.core.errors import ProjectError, suggestion

Entries = list[tuple[Grant, Place]]


def salvaged_policy(folder: Path, served: Catalog) -> Entries:
    """Each file's own, if that is sound. Of any other, the entries that are served and each sound `deny`."""
    policy: Entries = []
    broken: set[str] = set()
    may_deny = False
    for file, name, parse in rule_documents(folder):
        entries: Entries = []
        is_sound = False
        with suppress(ProjectError):
            entries, is_sound = _entries(*parse(), served)
        policy += [entry for entry in entries if is_sound or entry[0].deny]
        if not is_sound:
            broken.add(name)
            with suppress(OSError):
                may_deny |= b"deny" in file.read_bytes().replace(b"\0", b"")  # in UTF-16 too
    known = {grant.model_dump_json() for grant, _ in policy}
    # A `deny` that has left a sound file may have moved to a broken one.
    return policy + [
        (grant, place)
        for grant, place in served.policy
        if (place.document.name in broken or (may_deny and grant.deny))
        and grant.model_dump_json() not in known
    ]


def _entries(data: object, place: Place, served: Catalog) -> tuple[Entries, bool]:
    """A file's sound entries, and whether they are all that it has."""
    if not isinstance(data, dict):
        return [], data is None
    written = data.get("policy") or []
    if not isinstance(written, list):
        return [], False
    places = [place.at("policy", index) for index in range(len(written))]
    grants = [
        (entry_of(Grant, one, where, {}, []), where) for one, where in zip(written, places, strict=True)
    ]
    tools = list(served)
    sound = [(grant, where) for grant, where in grants if grant and not any(grant_faults(grant, tools))]
    misnamed = any(key != "policy" and suggestion(key, ["policy"]) for key in data)
    return sound, len(sound) == len(written) and not misnamed
