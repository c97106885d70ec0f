"""A loaded project, together with where each of its parts was written."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, Self

from reach_router.catalog.catalog import Catalog
from reach_router.catalog.draft import Draft
from reach_router.catalog.files import Document, Place
from reach_router.catalog.project import Project, read_project
from reach_router.catalog.tables import Rule
from reach_router.core.errors import InputError
from reach_router.evaluation.variants import by_tables, open_router, tables_only, with_catalog
from reach_router.language.request import Request
from reach_router.language.text import Text
from reach_router.matching.arguments.profile import Profile
from reach_router.matching.arguments.rule_slots import arguments_or_objection
from reach_router.matching.rules import Rules
from reach_router.router import Router
from reach_router.routing.intake import clock_at

REGISTERED = Place(Document("registered tool"))


class RuleAttempt(NamedTuple):
    """A rule whose words fit a request: with its arguments, or else with why it yields."""

    rule: Rule
    source: str  # the sentence or regex
    arguments: dict[str, Any] | None
    objection: str | None


def with_registered(draft: Draft, catalog: Catalog) -> Draft:
    """A draft of the files, and the catalogue's tools that no file holds."""
    larger = replace(draft.copy(), problems=list(draft.problems), broken_tools=set(draft.broken_tools))
    for tool in catalog:
        if tool.id not in draft.tools:
            larger.add_tool(tool, REGISTERED)
    return larger


class Workspace:
    """A router that goes by the files alone, and where each tool and rule was written."""

    def __init__(self, router: Router, project: Path | Project) -> None:
        self.router = router
        self.catalog = router.tools
        self.project = project if isinstance(project, Project) else read_project(project)
        self.draft = self.project.draft
        self._rules = Rules([rule for rule, _ in self.draft.rules])
        self._rule_places = {id(rule): place for rule, place in self.draft.rules}
        self._profiles: dict[str, Profile] = {}

    @classmethod
    def open(cls, folder: Path) -> Self:
        """It routes by the files alone: no LLM is asked, and nothing learned is used."""
        return cls(open_router(tables_only(read_project(folder))), folder)

    @classmethod
    def beside(cls, router: Router) -> Self:
        """The same for a router that is serving, from what it has loaded."""
        return cls(by_tables(router), router.project.source)

    @classmethod
    def for_editing(cls, router: Router) -> Self:
        """With the files as they are now, which a router that is serving may not have seen."""
        if router.project.folder is None:
            raise InputError("this router has no project folder, and so no tables to edit")
        project = read_project(router.project.folder)
        catalog = with_registered(project.draft, router.tools).finish()
        return cls(with_catalog(by_tables(router), catalog), project)

    def with_catalog(self, catalog: Catalog, draft: Draft | None = None) -> Self:
        """For trying other synonyms or examples. Without a `draft`, places stay those of the files."""
        if draft:
            return type(self)(with_catalog(self.router, catalog), replace(self.project, draft=draft))
        other = copy(self)
        other.router, other.catalog = with_catalog(self.router, catalog), catalog
        other._profiles = {}  # noqa: SLF001
        return other

    def tool_place(self, tool_id: str) -> Place:
        return self.draft.tools[tool_id][1] if tool_id in self.draft.tools else REGISTERED

    def rule_place(self, rule: Rule) -> Place:
        return self._rule_places[id(rule)]

    def profile(self, tool_id: str) -> Profile:
        if tool_id not in self._profiles:
            self._profiles[tool_id] = Profile(self.catalog[tool_id], self.catalog.meanings.get(tool_id, ()))
        return self._profiles[tool_id]

    def attempts(self, text: str, now: datetime | None = None) -> Iterator[RuleAttempt]:
        """In the order in which routing tries them."""
        request = Request(Text(text), clock_at(self.project.settings, now))
        for match in self._rules.matches(request.text):
            outcome = arguments_or_objection(self.profile(match.rule.tool), match, request)
            if isinstance(outcome, str):
                yield RuleAttempt(match.rule, match.source, None, outcome)
            else:
                yield RuleAttempt(match.rule, match.source, outcome, None)

    def deciding_rule(self, text: str, now: datetime | None = None) -> Rule | None:
        """The rule that decides a request."""
        return next((attempt.rule for attempt in self.attempts(text, now) if not attempt.objection), None)
