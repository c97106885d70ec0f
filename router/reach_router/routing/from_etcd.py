"""Joining etcd's values to a project's files, with the last good one in place of each that is broken."""

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path

from reach_router.catalog.draft import Draft
from reach_router.catalog.files import Place, decoded
from reach_router.catalog.grants import Grant
from reach_router.catalog.project import Project, add_file, is_project_file
from reach_router.catalog.tool import Tool
from reach_router.core.errors import Problem, ProjectError, ReachError
from reach_router.core.settings import Limits
from reach_router.policy.registration import OutOfReach, check_reach
from reach_router.routing.snapshot import Snapshot
from reach_router.storage.etcd.layout import ORIGIN, REGISTERED, Stored, Values, registered_key
from reach_router.storage.etcd.mirror import EtcdMirror

_UNREAD = "not read: a key is named as a file of index/ or rules/ is, such as rules/policy.yaml"


@dataclass(frozen=True)
class Joined:
    """A snapshot, and what of etcd went into it."""

    draft: Draft
    snapshot: Snapshot
    wanted: Values
    served: Values
    denials: list[tuple[Grant, Place]]  # of wanted values that are not served
    problems: list[Problem]

    @staticmethod
    def is_registration(place: Place) -> bool:
        return place.document.name.startswith(ORIGIN + REGISTERED)


class Joiner:
    """Joins values to a project. It reads a file of tools once, since parsing is most of the work."""

    def __init__(self) -> None:
        self._parsed: dict[tuple[str, bytes, Limits], Draft] = {}

    def join(
        self,
        mirror: EtcdMirror,
        project: Project,
        add_registered: Callable[[Draft], None],
        build: Callable[[Draft], Snapshot],
        previous: Joined | None,
    ) -> Joined:
        wanted = mirror.values
        values, problems = wanted, list[Problem]()
        while True:
            try:
                draft, notices = self.draft(project, values, add_registered)
                snapshot = build(draft)
                break
            except ProjectError as error:
                problems = list(dict.fromkeys([*problems, *error.problems]))
                earlier = _step_back(mirror, values, error.problems, previous.served if previous else None)
                if earlier == values:
                    raise ProjectError(problems) from None
                values = earlier
        # A mistake elsewhere must not delay a `deny`.
        held = [name for name in wanted if name.startswith("rules/") and wanted[name] != values.get(name)]
        trial = Draft(draft.limits, tools=dict(draft.tools))
        _add_rules(trial, wanted, held)
        places = {ORIGIN + name for name in held}
        kept = [one for one in previous.denials if one[1].document.name in places] if previous else []
        denials = {one[0].model_dump_json(): one for one in (*kept, *trial.policy) if one[0].deny}
        if denials:
            draft.policy += denials.values()
            snapshot = snapshot.with_policy(draft.policy)
        return Joined(draft, snapshot, wanted, values, list(denials.values()), problems + notices)

    def draft(
        self, project: Project, values: Values, add_registered: Callable[[Draft], None]
    ) -> tuple[Draft, list[Problem]]:
        """With notices of what was passed over. A file outranks etcd, and etcd the database."""
        files = project.draft
        draft = replace(files, **{one.name: copy(getattr(files, one.name)) for one in fields(files)})
        names = sorted(name for name in values if is_project_file(name) or name.startswith(REGISTERED))
        notices = [Problem(ORIGIN + name, None, _UNREAD) for name in sorted(values.keys() - names)]
        keys = [(name, values[name].content, draft.limits) for name in names if not name.startswith("rules/")]
        self._parsed = {key: self._parsed.get(key) or _tools_in(*key) for key in keys}
        for (name, *_), parsed in self._parsed.items():
            draft.problems += parsed.problems
            draft.broken_tools |= parsed.broken_tools
            draft.tools_incomplete |= parsed.tools_incomplete
            for tool, place in parsed.tools.values():
                if tool.id not in draft.tools:
                    draft.problems += limit_problems(tool, place, project)
                    draft.tools[tool.id] = tool, place
                elif not name.startswith(REGISTERED) and (first := draft.tools[tool.id])[0] != tool:
                    cause = f"{tool.id} is also defined at {first[1]}"
                    if tool.id in files.tools:
                        notices.append(place.problem(f"{cause}, and that file outranks etcd"))
                    else:
                        draft.problems.append(place.problem(cause))
            if len(draft.tools) > draft.limits.tools:
                cause = f"more than the limit of {draft.limits.tools:,} tools (limits.tools)"
                raise ProjectError([Problem(ORIGIN + name, None, cause)])
        add_registered(draft)
        draft.plans = {}
        _add_rules(draft, values, (name for name in names if name.startswith("rules/")))
        for name, (plan, place) in draft.plans.items():
            if name in files.plans and files.plans[name][0] != plan:
                cause = f"{name} is also defined at {files.plans[name][1]}, and that file outranks etcd"
                notices.append(place.problem(cause))
        draft.plans |= files.plans
        return draft, notices


def limit_problems(tool: Tool, place: Place, project: Project) -> list[Problem]:
    try:
        check_reach(tool, project.settings.registration, project.folder or Path())
    except OutOfReach as error:
        return [place.at("execution").problem(f"{tool.id}: {error}")]
    return []


def _step_back(
    mirror: EtcdMirror, values: Values, problems: Iterable[Problem], served: Values | None
) -> Values:
    """A value that was written alone goes back alone. Else all files do, so no push is served in part."""
    named = {problem.file for problem in problems}
    alone = [name for name, value in values.items() if value.alone and ORIGIN + name in named]
    if served is None:
        return _with(values, {name: _before(mirror, name, values[name]) for name in alone})
    differing = [name for name in {*values, *served} if values.get(name) != served.get(name)]
    undone = (
        [name for name in alone if name in differing]
        or [name for name in differing if not name.startswith(REGISTERED)]
        or differing
    )
    return _with(values, {name: served.get(name) for name in undone})


def _before(mirror: EtcdMirror, name: str, value: Stored) -> Stored | None:
    """For a process that starts while a value is broken."""
    try:
        return mirror.before(name, value)
    except ReachError:  # tools can be done without, but rules may have held a `deny`
        return value if name.startswith("rules/") else None


def _tools_in(name: str, content: bytes, limits: Limits) -> Draft:
    draft = Draft(limits)
    add_file(draft, name, partial(decoded, content, ORIGIN + name), ORIGIN)
    if name.startswith(REGISTERED) and not draft.problems and [*map(registered_key, draft.tools)] != [name]:
        cause = f"a key under {REGISTERED} is named ID.json, and holds the one tool of that id"
        draft.problems.append(Problem(ORIGIN + name, None, cause))
    return draft


def _add_rules(draft: Draft, values: Values, names: Iterable[str]) -> None:
    for name in names:
        add_file(draft, name, partial(decoded, values[name].content, ORIGIN + name), ORIGIN)


def _with(values: Values, changes: dict[str, Stored | None]) -> Values:
    return {name: value for name, value in {**values, **changes}.items() if value}
