"""Building a catalogue's index from what an earlier build or the cache already holds."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from reach_router.catalog.catalog import Catalog
from reach_router.core.progress import track
from reach_router.matching.retrieval.encoding import Encoder
from reach_router.matching.retrieval.index import Index
from reach_router.matching.retrieval.profile import IndexedTool, build_profile, parse
from reach_router.matching.retrieval.reader import Reader
from reach_router.matching.retrieval.sources import Sources, gather
from reach_router.matching.retrieval.store import ArrayCache, digest, recipe


@dataclass(frozen=True)
class Build:
    """An index, with what the next build can reuse."""

    fingerprint: str
    catalog: Catalog
    sources: list[Sources]  # of each tool
    keys: list[str]  # under which each tool's profile is cached
    profiles: Mapping[str, IndexedTool]  # by cache key
    unsaved: Mapping[str, bytes]  # the vectors of texts that no cache file holds
    index: Index


def build_index(catalog: Catalog, encoder: Encoder, cache_dir: Path | None, previous: Build | None) -> Build:
    """`catalog` must have a tool."""
    if previous and previous.fingerprint != encoder.fingerprint:
        previous = None
    sources, keys = map(list, zip(*_keyed_sources(catalog, previous), strict=True))
    path = cache_dir / f"retrieval-{digest(encoder.fingerprint)}.sqlite" if cache_dir else None
    with closing(ArrayCache(path, previous.unsaved if previous else {})) as store:
        reader = Reader(encoder, store)
        profiles = _profiles(
            dict(zip(keys, sources, strict=True)), previous.profiles if previous else {}, reader, store
        )
        heads_key = f"heads {digest(keys)}"
        index = Index([profiles[key] for key in keys], reader.baselines, store, heads_key)
        store.keep_only("tool", keys)
        store.keep_only("heads", [heads_key])
    wanted = (key for source in sources for key in reader.keys_of(source.texts)) if store.unsaved else ()
    unsaved = {key: store.unsaved[key] for key in wanted if key in store.unsaved}
    return Build(encoder.fingerprint, catalog, sources, keys, profiles, unsaved, index)


def _keyed_sources(catalog: Catalog, previous: Build | None) -> Iterator[tuple[Sources, str]]:
    kept = catalog.unchanged_since(previous.catalog) if previous else set()
    places = {tool_id: place for place, tool_id in enumerate(previous.catalog.by_id)} if previous else {}
    for tool in catalog:
        if previous and tool.id in kept:
            yield previous.sources[places[tool.id]], previous.keys[places[tool.id]]
        else:
            sources = gather(tool, catalog.meanings.get(tool.id, ()))
            yield sources, f"tool {digest(recipe('matching/retrieval', 'language'), sources)}"


def _profiles(
    sources: Mapping[str, Sources], known: Mapping[str, IndexedTool], reader: Reader, store: ArrayCache
) -> dict[str, IndexedTool]:
    profiles = {}
    for key in sources:
        if key in known:
            profiles[key] = known[key]
        elif stored := store.get(key):
            profiles[key] = IndexedTool.unpack(stored)
    texts = [(key, text) for key, source in sources.items() if key not in profiles for text in source.texts]
    read = zip(track(texts, "Indexing texts"), reader.read(text for _, text in texts), strict=True)
    for key, group in groupby(read, key=lambda pair: pair[0][0]):
        profiles[key] = build_profile(sources[key], [parse(text, *encoded) for (_, text), encoded in group])
        if store.persists:
            store.put(key, profiles[key].pack())
    return profiles
