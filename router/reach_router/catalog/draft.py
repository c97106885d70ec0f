"""A catalogue while it is being read: entries with their places, and what is wrong so far."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fnmatch import filter as glob_filter
from typing import Any

from reach_router.catalog.catalog import Catalog
from reach_router.catalog.checks import Fault, no_such_parameter, parameter_names, tool_faults
from reach_router.catalog.entries import Model, validate
from reach_router.catalog.files import Key, Place
from reach_router.catalog.functions import definition_of
from reach_router.catalog.grants import Grant, grant_faults
from reach_router.catalog.lookups import by_tool, lookup_faults
from reach_router.catalog.older_schemas import modernized
from reach_router.catalog.plans import NamedPlan, named_plan
from reach_router.catalog.schema import Parameter
from reach_router.catalog.sentences import compile_regex, compile_sentence
from reach_router.catalog.servers import McpServer
from reach_router.catalog.spelling import Tools, as_meant, entry_of, respelled
from reach_router.catalog.tables import LookupEntry, Meaning, Rule, RuleTest, Synonym
from reach_router.catalog.tool import Tool
from reach_router.core.errors import Problem, ProjectError, no_such_tool, suggestion
from reach_router.core.plan import Plan
from reach_router.core.settings import Limits
from reach_router.language.text import fold


@dataclass
class Draft:
    """A catalogue that is still being read, and the problems found so far."""

    limits: Limits
    tools: dict[str, tuple[Tool, Place]] = field(default_factory=dict)
    servers: dict[str, tuple[McpServer | None, Place]] = field(default_factory=dict)
    synonyms: list[tuple[Synonym, Place]] = field(default_factory=list)
    lookups: list[tuple[LookupEntry, Place]] = field(default_factory=list)
    rules: list[tuple[Rule, Place]] = field(default_factory=list)
    tests: list[tuple[RuleTest, Place]] = field(default_factory=list)  # those that stand under no rule
    policy: list[tuple[Grant, Place]] = field(default_factory=list)
    plans: dict[str, tuple[Plan, Place]] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    passed_over: list[Problem] = field(default_factory=list)  # files and columns, which are no faults
    # Tables that name a tool which could not be read are not at fault themselves.
    broken_tools: set[str] = field(default_factory=set)
    tools_incomplete: bool = False

    def copy(self) -> "Draft":
        return replace(self, tools=dict(self.tools), problems=[], broken_tools=set())

    def add_tool(self, data: Any, place: Place) -> Tool | None:
        if len(self.tools) >= self.limits.tools:
            cause = f"more than the limit of {self.limits.tools:,} tools (limits.tools)"
            raise ProjectError([*self.problems, Problem(place.document.name, None, cause)])
        try:
            data = definition_of(data) if callable(data) else data
        except ValueError as error:
            self.problems.append(place.problem(str(error)))
            return None
        tool = validate(Tool, data, place, self.problems)
        if tool is None:
            written = data.get("function", data) if isinstance(data, dict) else None
            if isinstance(written, dict):
                self.broken_tools |= {str(written[key]) for key in ("tool", "name", "id") if key in written}
            return None
        tool, faults = self._readable(tool)
        if not faults and (spelt := respelled(tool, data, place, {})) is not data:
            tool, faults = self._readable(validate(Tool, spelt, place, self.problems) or tool)
        if tool.id in self.tools:
            self.problems.append(
                place.problem(f"duplicate tool id {tool.id!r}, first at {self.tools[tool.id][1]}")
            )
            return None
        self.tools[tool.id] = tool, place
        for path, cause in faults:
            self.problems.append(place.at(*_as_written(path, data)).problem(f"{tool.id}: {cause}"))
            if path[0] == "parameters":
                self.broken_tools.add(tool.id)
        return tool

    def _readable(self, tool: Tool) -> tuple[Tool, list[Fault]]:
        """A schema that is valid as it stands is left so, since a waiting call is bound to its digest."""
        depth = self.limits.schema_depth
        faults = tool_faults(tool, depth)
        if not any(path[0] in ("parameters", "outputSchema") for path, _ in faults):
            return tool, faults
        schemas = {"parameters": tool.parameters, "outputSchema": tool.output_schema}
        newer = {key: modernized(schema, depth) for key, schema in schemas.items() if schema is not None}
        tool = Tool.model_validate(
            tool.model_dump(exclude_unset=True, exclude={"parameters", "output_schema"}) | newer
        )
        return tool, tool_faults(tool, depth)

    @property
    def _sound_tools(self) -> Tools:
        if not self.broken_tools:
            return self.tools
        return {name: entry for name, entry in self.tools.items() if name not in self.broken_tools}

    def _entry(self, model: type[Model], data: Any, place: Place) -> Model | None:
        return entry_of(model, data, place, self._sound_tools, self.problems)

    def add_synonym(self, data: Any, place: Place, *, exact: bool = False) -> None:
        if synonym := self._entry(Synonym, data, place):
            try:
                self.synonyms.append((synonym if exact else as_meant(synonym, self._sound_tools), place))
            except ValueError as error:
                self.problems.append(place.at("value").problem(str(error)))

    def add_lookup(self, data: Any, place: Place) -> None:
        if lookup := self._entry(LookupEntry, data, place):
            self.lookups.append((lookup, place))

    def add_rule(self, data: Any, place: Place) -> None:
        if rule := self._entry(Rule, data, place):
            self.rules.append((rule, place))

    def add_plan(self, data: Any, place: Place) -> None:
        plan = self._entry(Plan, data, place)
        if plan is None:
            self.broken_tools |= {str(data.get("name"))} if isinstance(data, dict) else set()
        elif not plan.name:
            self.problems.append(place.problem("a plan in a project needs a `name`"))
        elif plan.name in self.plans:
            first = self.plans[plan.name][1]
            self.problems.append(place.problem(f"duplicate plan {plan.name!r}, first at {first}"))
        else:
            self.plans[plan.name] = plan, place

    def add_grant(self, data: Any, place: Place) -> None:
        if grant := self._entry(Grant, data, place):
            self.policy.append((grant, place))

    def add_test(self, data: Any, place: Place) -> None:
        test = self._entry(RuleTest, data, place)
        if test and test.names_tool and test.match:
            self.tests.append((test, place))
        elif test:
            cause = "a test outside a rule needs `tool` (null if nothing should run), and takes no `match`"
            self.problems.append(place.problem(cause))

    def finish(self) -> Catalog:
        """Check the tables against the tools, and raise for every problem found on the way."""
        meanings: dict[str, list[Meaning]] = defaultdict(list)
        if problems := self._check(meanings):
            raise ProjectError(problems)
        by_id = {tool_id: tool for tool_id, (tool, _) in self.tools.items()}
        plans = self._named_plans(meanings)
        meanings |= {name: list(named.meanings) for name, named in plans.items()}
        rules, lookups = [rule for rule, _ in self.rules], [lookup for lookup, _ in self.lookups]
        served = by_tool(lookups, by_id.values())
        return Catalog(by_id, dict(meanings), rules, tuple(self.policy), plans, served)

    def all_problems(self) -> list[Problem]:
        """What `finish` would raise."""
        return self._check(defaultdict(list))

    def _check(self, meanings: dict[str, list[Meaning]]) -> list[Problem]:
        problems = list(self.problems)
        for synonym, place in self.synonyms:
            problems += self._apply_synonym(synonym, place, meanings)
        plans = self._named_plans(meanings)
        for name in plans.keys() & self.tools.keys():
            problems.append(plans[name].place.problem(f"a plan cannot be named {name!r}, as a tool is"))
        for rule, place in self.rules:
            problems += self._rule_problems(rule, place, meanings, plans)
        if (self.policy or self.lookups) and not (self.broken_tools or self.tools_incomplete):
            by_id = {tool_id: tool for tool_id, (tool, _) in self.tools.items()}
            tools = list(by_id.values())
            for lookup, place in self.lookups:
                problems += [place.at(*path).problem(cause) for path, cause in lookup_faults(lookup, by_id)]
            for grant, place in self.policy:
                problems += [place.at(*path).problem(cause) for path, cause in grant_faults(grant, tools)]
        return sorted(problems, key=lambda problem: (problem.file, problem.line or 0))

    def _named_plans(self, meanings: dict[str, list[Meaning]]) -> dict[str, NamedPlan]:
        used = {step.tool for plan, _ in self.plans.values() for step in plan.steps}
        tools = {name: self.tools[name][0] for name in (used & self.tools.keys()) - self.broken_tools}
        return {name: named_plan(plan, place, tools, meanings) for name, (plan, place) in self.plans.items()}

    def _named(self, pattern: str) -> list[Tool] | None:
        """The tools that an id or glob names, or `None` where that cannot be known."""
        ids = [pattern] if pattern in self.tools else glob_filter(self.tools, pattern)
        if glob_filter(self.broken_tools, pattern) or (self.tools_incomplete and pattern not in self.tools):
            return None
        return [self.tools[tool_id][0] for tool_id in ids]

    def _no_such_tool(self, name: str, place: Place) -> Problem:
        return place.at("tool").problem(no_such_tool(name, self.tools))

    def _apply_synonym(
        self, synonym: Synonym, place: Place, meanings: dict[str, list[Meaning]]
    ) -> list[Problem]:
        tools = self._named(synonym.tool)
        if not tools:
            return [] if tools is None else [self._no_such_tool(synonym.tool, place)]
        leaves = {
            tool.id: tool.leaves[synonym.parameter] for tool in tools if synonym.parameter in tool.leaves
        }
        if not leaves:
            hint = suggestion(synonym.parameter, (name for tool in tools for name in tool.leaves))
            return [
                place.at("parameter").problem(f"{synonym.tool} has no parameter {synonym.parameter!r}{hint}")
            ]
        phrases = [fold(phrase) for phrase in synonym.phrases]
        if not all(phrases):
            return [place.at("phrases").problem("a phrase is empty")]
        # Under a glob, a value need only exist for some of the tools.
        values = {tool_id: typed_value(synonym.value, leaf) for tool_id, leaf in leaves.items()}
        if all(value is None for value in values.values()):
            return [place.at("value").problem(_no_such_value(synonym.value, next(iter(leaves.values()))))]
        for tool_id, value in values.items():
            if value is not None:
                meanings[tool_id] += [Meaning(synonym.parameter, value, phrase) for phrase in phrases]
        return []

    def _rule_problems(
        self, rule: Rule, place: Place, meanings: dict[str, list[Meaning]], plans: dict[str, NamedPlan]
    ) -> Iterator[Problem]:
        if self._named(rule.tool) is None:
            return
        if rule.tool not in self.tools and rule.tool not in plans:
            yield place.at("tool").problem(no_such_tool(rule.tool, [*self.tools, *plans]))
            return
        named = plans.get(rule.tool)
        tool = named.as_tool if named else self.tools[rule.tool][0]
        declared = list(named.meanings) if named else meanings.get(tool.id, [])
        sources = [
            (place.at("sentences", n), text, compile_sentence) for n, text in enumerate(rule.sentences)
        ]
        if rule.regex:
            sources.append((place.at("regex"), rule.regex, compile_regex))
        for where, source, compile_pattern in sources:
            try:
                slots = set(compile_pattern(source).slots.values())
            except ValueError as error:
                yield where.problem(f"cannot read {source!r}: {error}")
            else:
                yield from (
                    where.problem(no_such_parameter(tool, name)) for name in sorted(slots - set(tool.leaves))
                )
        for name, value in rule.fixed.items():
            if name not in parameter_names(tool):
                yield place.at("set", name).problem(no_such_parameter(tool, name))
            elif name in tool.leaves and not _can_be_set(value, tool.leaves[name], declared):
                yield place.at("set", name).problem(_no_such_value(value, tool.leaves[name]))


def _as_written(path: tuple[Key, ...], data: Any) -> tuple[Key, ...]:
    """A path into a `Tool`, in the keys of the format that its file used."""
    if not isinstance(data, dict):
        return path
    if isinstance(data.get("function"), dict) and path[0] not in data:
        return ("function", *path)
    if path[0] == "parameters":
        return (
            next((key for key in ("inputSchema", "input_schema") if key in data), "parameters"),
            *path[1:],
        )
    return path


def typed_value(value: Any, leaf: Parameter) -> Any:
    """A table's value in the parameter's own type and spelling, or `None`. CSV has only strings."""
    written = value if isinstance(value, str) else json.dumps(value, default=str)
    readings = [value, *(member for member in leaf.enum if str(member).lower() == written.lower())]
    with suppress(ValueError):
        readings.append(json.loads(written.lower()))
    return next((reading for reading in (*readings, written) if leaf.accepts(reading)), None)


def _can_be_set(value: Any, leaf: Parameter, meanings: list[Meaning]) -> bool:
    if leaf.format in ("date", "date-time", "time"):  # words such as "today" are read with each request
        return isinstance(value, str)
    phrases = {meaning.phrase for meaning in meanings if meaning.parameter == leaf.name}
    items = value if leaf.many and isinstance(value, list) else [value]
    return all(typed_value(item, leaf) is not None or fold(str(item)) in phrases for item in items)


def _no_such_value(value: Any, leaf: Parameter) -> str:
    hint = suggestion(value, leaf.enum) or (
        f"; it takes {', '.join(map(str, leaf.enum))}" if leaf.enum else ""
    )
    return f"{value!r} is not a value of {leaf.name}{hint}"
