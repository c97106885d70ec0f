"""Lookups against the tools: which parameters each serves, and which a catalogue plainly lacks."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any

from reach_router.catalog.checks import Fault, no_such_parameter, parameter_names
from reach_router.catalog.kinds import ID, Kind, kind_of, noun_of, reference_words, row_schema, singular
from reach_router.catalog.tables import LookupEntry
from reach_router.catalog.tool import Tool
from reach_router.core.errors import no_such_tool, suggestion
from reach_router.language.words import split_name

Lookups = Mapping[str, Mapping[str, LookupEntry]]  # by tool and parameter


def by_tool(entries: Iterable[LookupEntry], tools: Collection[Tool]) -> Lookups:
    """Where two entries name a parameter, the one with the more exact `tool` holds."""
    served: dict[str, dict[str, LookupEntry]] = defaultdict(dict)
    for lookup in sorted(entries, key=lambda one: ("*" not in one.tool, len(one.tool))):
        for tool in tools:
            if lookup.parameter in tool.leaves and _covers(lookup, tool):
                served[tool.id][lookup.parameter] = lookup
    return dict(served)


def lookup_faults(lookup: LookupEntry, tools: Mapping[str, Tool]) -> Iterator[Fault]:
    covered = [tool for tool in tools.values() if _covers(lookup, tool)]
    if not covered:
        yield ("tool",), no_such_tool(lookup.tool, tools)
    elif not any(lookup.parameter in tool.leaves for tool in covered):
        hint = suggestion(lookup.parameter, (name for tool in covered for name in tool.leaves))
        owner = "no tool has the" if lookup.tool == "*" else f"{lookup.tool} has no"
        yield ("parameter",), f"{owner} parameter {lookup.parameter!r}{hint}"
    source = tools.get(lookup.source)
    if source is None:
        yield ("from",), no_such_tool(lookup.source, tools)
        return
    if source.writes:
        yield ("from",), f"a lookup runs only a read, and {source.id} does not have `effect: read`"
    given = {"arguments": list(lookup.arguments), "search": [lookup.search] if lookup.search else []}
    for key, names in given.items():
        unknown = (name for name in names if name not in parameter_names(source))
        yield from (((key,), no_such_parameter(source, name)) for name in unknown)
    shown = [name.partition(".")[0] for name in source.result.fields or ()]
    # Fields that name an envelope's keys say nothing about its rows.
    if lookup.value in shown or not set(lookup.match).isdisjoint(shown):
        for name in (lookup.value, *lookup.match):
            if name not in shown and name.partition(".")[0] not in shown:
                cause = f"the `result.fields` of {source.id} leave out {name!r}{suggestion(name, shown)}"
                yield ("value" if name == lookup.value else "match",), cause


def proposed_lookups(tools: Collection[Tool], known: Lookups) -> list[dict[str, Any]]:
    """Entries for the id parameters that have none, where one list plainly has their ids and names."""
    sources: dict[tuple[str, str], dict[str, Any]] = {}  # by service and noun
    for tool in sorted(
        tools, key=lambda one: (any(leaf.required for leaf in one.leaves.values()), len(one.id))
    ):
        if entry := _as_source(tool):
            sources.setdefault((_service(tool), noun_of(tool)), entry)
    wanting: dict[tuple[str, str], list[str]] = defaultdict(list)  # tools, by parameter and source
    entries = {entry["from"]: entry for entry in sources.values()}
    for tool in tools:
        for name in tool.leaves:
            kind = kind_of(name, tool)
            entry = sources.get((_service(tool), kind.noun))
            if entry and kind.key == ID and name not in known.get(tool.id, ()):
                wanting[name, entry["from"]].append(tool.id)
    proposals = []
    for (name, source), ids in wanting.items():
        is_everywhere = all(tool.id in ids for tool in tools if name in tool.leaves)
        # A bare `id` means another thing in the next tool that is added.
        scopes = (
            [{}] if is_everywhere and len(split_name(name).split()) > 1 else [{"tool": one} for one in ids]
        )
        proposals += [scope | {"parameter": name} | entries[source] for scope in scopes]
    return proposals


def _covers(lookup: LookupEntry, tool: Tool) -> bool:
    return tool.id == lookup.tool or fnmatchcase(tool.id, lookup.tool)


def _service(tool: Tool) -> str:
    """The `crm` of `crm.list_deals`. One service's customers are not another's."""
    first, dot, _ = tool.id.partition(".")
    return first if dot and noun_of(tool) not in map(singular, split_name(first).split()) else ""


def _as_source(tool: Tool) -> dict[str, Any] | None:
    fields, is_list = row_schema(tool)
    names = list(tool.result.fields or fields)
    if tool.writes or not (is_list or (not fields and "list" in split_name(tool.id).split())):
        return None
    noun = noun_of(tool)
    value = next((name for name in names if kind_of(name, tool) == Kind(noun, ID)), None)
    plain = {split_name(name).removeprefix(f"{noun} "): name for name in names}
    whole = [name for word, name in plain.items() if word in reference_words("name_fields")][:1]
    match = whole or [name for word, name in plain.items() if word in reference_words("name_parts")]
    searches = (name for name in tool.leaves if split_name(name) in reference_words("search_parameters"))
    search = next(searches, None)
    required = {name for name, leaf in tool.leaves.items() if leaf.required}
    if value is None or not match or required - {search}:
        return None
    entry = {"from": tool.id, "match": match[0] if len(match) == 1 else match, "value": value}
    # A whole list is cached for every name, so a search is used only where the list may not come whole.
    paging = reference_words("size_parameters") | reference_words("page_parameters")
    is_paged = any(split_name(name) in paging for name in tool.leaves)
    return entry | {"search": search} if search and (required or is_paged) else entry
