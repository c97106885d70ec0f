"""A lookup's rows for one caller: read through whoever may run a call, and kept for a moment."""

import re
from collections.abc import Callable, Hashable, Iterator, Mapping
from itertools import islice
from threading import Lock
from typing import Any, NamedTuple

from cachetools import TLRUCache

from reach_router.catalog.kinds import noun_of, reference_words, verbs_of
from reach_router.catalog.tables import LookupEntry
from reach_router.catalog.tool import Tool
from reach_router.core.decision import Result
from reach_router.language.words import split_name
from reach_router.policy.access import Access
from reach_router.routing import cores
from reach_router.routing.references.directory import Directory, field_of, name_words
from reach_router.routing.snapshot import Snapshot

Read = Callable[[str, dict[str, Any]], Result]  # a call of a tool, as the caller, with all its rows

_MOST_NAMES = 200_000  # of all callers together
_MOST_TOOLS = 200  # whose cached names are looked for before a request is routed
_ENTRY_NAMES = 10  # what an entry costs beyond its names
_USUAL_PAGE_SIZES = frozenset({10, 15, 20, 25, 30, 50, 100, 200, 250, 500, 1000})
_FIXED_LIMIT = re.compile(r"\b(?:limit|top|per_page|page_size)[ =]+(\d+)", re.IGNORECASE)
_CHANGING_A_LIST = frozenset({"create", "delete", "rename", "merge", "copy", "import"})


class _Kept(NamedTuple):
    directory: Directory
    lookup: LookupEntry
    tenant: str
    noun: str


class DirectoryCache:
    """The directories of all callers, each for its lookup's `ttlMs`."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._kept: TLRUCache[Hashable, _Kept] = TLRUCache(
            _MOST_NAMES, ttu=lambda _key, kept, now: now + kept.lookup.ttl_ms / 1000, getsizeof=_size
        )

    @property
    def has_any(self) -> bool:
        with self._lock:
            return bool(self._kept)

    def get(self, key: Hashable) -> Directory | None:
        with self._lock:
            kept = self._kept.get(key)
        return kept.directory if kept else None

    def put(self, key: Hashable, kept: _Kept) -> None:
        with self._lock:
            if _size(kept) <= _MOST_NAMES:
                self._kept[key] = kept

    def note_write(self, tool: Tool, tenant: str) -> None:
        """Forgets the lists to which this tool may add, or whose names it may change."""
        noun, changes_lists = noun_of(tool), not _CHANGING_A_LIST.isdisjoint(verbs_of(tool))
        fields = {word for name in tool.leaves for word in split_name(name).split()}
        with self._lock:
            for key in list(self._kept):
                if (kept := self._kept.get(key)) and kept.tenant == tenant:
                    renames = any(split_name(name).split()[-1] in fields for name in kept.lookup.match)
                    if renames or (changes_lists and kept.noun == noun):
                        self._kept.pop(key, None)


def _size(kept: _Kept) -> int:
    return len(kept.directory.things) + _ENTRY_NAMES


class Directories:
    """The directories of one caller, during one `ask`."""

    def __init__(
        self,
        snapshot: Snapshot,
        access: Access,
        cache: DirectoryCache,
        read: Read,
        context: Mapping[str, Any],
    ) -> None:
        self._snapshot = snapshot
        self._access = access
        self._cache = cache
        self._read = read
        self._context = context
        self._opened: dict[Hashable, Directory | None] = {}

    def cached(self, lookup: LookupEntry) -> Directory | None:
        return self._cache.get(self._key(lookup, None))

    def tools_with_a_name_in(self, lower: str) -> list[str]:
        """The caller's tools whose lookups are cached, and have all of a name that the text says."""
        if not self._cache.has_any:
            return []
        said, has_one, tools = name_words(lower), {}, []
        for tool, own in islice(self._snapshot.catalog.lookups.items(), _MOST_TOOLS):
            for lookup in own.values():
                if id(lookup) not in has_one:
                    directory = self.cached(lookup)
                    has_one[id(lookup)] = directory is not None and directory.has_a_name_in(said)
            tools += [tool] if any(has_one[id(lookup)] for lookup in own.values()) else []
        return tools

    def open(self, lookup: LookupEntry, query: str | None = None) -> Directory | None:
        """`None` if the caller may not read the list, or the call fails."""
        key = self._key(lookup, query)
        if key not in self._opened and not self._access.withholds(lookup.source):
            self._opened[key] = self._cache.get(key) or self._fetched(key, lookup, query)
        return self._opened.get(key)

    def _key(self, lookup: LookupEntry, query: str | None) -> Hashable:
        """A reload makes a new policy, and so may a change of what the caller sees."""
        listing = lookup.source, lookup.match, lookup.value, repr(self._arguments(lookup, query))
        return self._access.caller, self._snapshot.policy, listing

    def _arguments(self, lookup: LookupEntry, query: str | None) -> dict[str, Any]:
        """The largest page, and of the context only what the list cannot do without."""
        tool = self._snapshot.catalog[lookup.source]
        sizes = (tool.leaves[name] for name in _parameters(tool, "size_parameters"))
        arguments = {leaf.name: int(leaf.schema["maximum"]) for leaf in sizes if "maximum" in leaf.schema}
        required = (name for name, leaf in tool.leaves.items() if leaf.required and name in self._context)
        arguments |= {name: self._context[name] for name in required} | lookup.arguments
        return arguments | ({lookup.search: query} if lookup.search else {})

    def _fetched(self, key: Hashable, lookup: LookupEntry, query: str | None) -> Directory | None:
        tool = self._snapshot.catalog[lookup.source]
        arguments = self._arguments(lookup, query)
        with cores.aside():
            result = self._read(tool.id, arguments)
        if not result.ok:
            return None
        rows = rows_of(result.data, lambda row: field_of(row, lookup.value) is not None)
        # A row filter also takes away the fields that would tell of another page.
        is_filtered = any(clause.grant.rows for clause in self._access.clauses(tool))
        is_unknown = is_filtered and any(_parameters(tool, "page_parameters"))
        complete = not is_unknown and not may_have_more(tool, arguments, result, len(rows))
        directory = Directory(lookup, rows, complete=complete)
        self._cache.put(key, _Kept(directory, lookup, self._access.caller.tenant, noun_of(tool)))
        return directory


def rows_of(data: Any, is_row: Callable[[Any], bool], depth: int = 3) -> list[Any]:
    """Of a list, of an envelope around one, or of a reply that is one row."""
    if isinstance(data, list):
        return data if any(map(is_row, data)) else []
    if not isinstance(data, dict) or not depth:
        return []
    if is_row(data):
        return [data]
    return max((rows_of(part, is_row, depth - 1) for part in data.values()), key=len, default=[])


def may_have_more(tool: Tool, arguments: dict[str, Any], result: Result, count: int) -> bool:
    """By what the reply says of itself or, if it says nothing, by whether it fills a page."""
    if result.truncated or result.partial:
        return True
    if told := list(_signs_of_more(result.data, count)):
        return any(told)
    given = tool.defaults | arguments
    sizes = [given[name] for name in _parameters(tool, "size_parameters") if name in given]
    sizes += map(int, _FIXED_LIMIT.findall(str(tool.execution.options) if tool.execution else ""))
    if sizes:
        return any(isinstance(size, int) and 0 < size <= count for size in sizes)
    is_paged = any(_parameters(tool, "size_parameters")) or any(_parameters(tool, "page_parameters"))
    return is_paged and count in _USUAL_PAGE_SIZES


def _signs_of_more(envelope: Any, count: int) -> Iterator[bool]:
    for key, value in envelope.items() if isinstance(envelope, dict) else ():
        name = split_name(key)
        if name in reference_words("more_fields"):
            yield bool(value)
        elif isinstance(value, int) and name in reference_words("pages_fields"):
            yield value > 1
        elif isinstance(value, int) and name in reference_words("total_fields"):
            # A `count` that equals the rows may be the page's own.
            yield from [value > count] if value > count or "total" in name else []
        else:
            yield from _signs_of_more(value, count)


def _parameters(tool: Tool, role: str) -> Iterator[str]:
    return (name for name in tool.leaves if split_name(name) in reference_words(role))
