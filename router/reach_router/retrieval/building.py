"""Building a catalogue's index from what an earlier build or the cache already holds."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import groupby
from pathlib import Path

from reach_router.catalog.catalog import Catalog
from reach_router.language.tables import LANGUAGES, table
from reach_router.progress import track
from reach_router.retrieval.encoding import Encoder
from reach_router.retrieval.index import Index
from reach_router.retrieval.profile import Profile, build_profile, read
from reach_router.retrieval.reader import Reader, text_key
from reach_router.retrieval.sources import Sources, gather
from reach_router.retrieval.store import Store, digest


@dataclass(frozen=True)
class Build:
    fingerprint: str
    sources: list[Sources]
    profiles: Mapping[str, Profile]  # by cache key
    unsaved: Mapping[str, bytes]  # the vectors of texts that no cache file holds
    index: Index


def build_index(catalog: Catalog, encoder: Encoder, cache_dir: Path | None, previous: Build | None) -> Build:
    """`catalog` must have a tool."""
    if previous and previous.fingerprint != encoder.fingerprint:
        previous = None
    sources = [gather(tool, catalog.meanings.get(tool.id, ())) for tool in catalog]
    keys = [f"tool {digest(_recipe(), source)}" for source in sources]
    path = cache_dir / f"retrieval-{digest(encoder.fingerprint)}.sqlite" if cache_dir else None
    with closing(Store(path, previous.unsaved if previous else {})) as store:
        reader = Reader(encoder, store)
        profiles = _profiles(
            dict(zip(keys, sources, strict=True)), previous.profiles if previous else {}, reader, store
        )
        heads_key = f"heads {digest(keys)}"
        index = Index([profiles[key] for key in keys], reader.baselines, store, heads_key)
        store.keep_only("tool", keys)
        store.keep_only("heads", [heads_key])
    wanted = (text_key(text) for source in sources for text in source.texts) if store.unsaved else ()
    unsaved = {key: store.unsaved[key] for key in wanted if key in store.unsaved}
    return Build(encoder.fingerprint, sources, profiles, unsaved, index)


def _profiles(
    sources: Mapping[str, Sources], known: Mapping[str, Profile], reader: Reader, store: Store
) -> dict[str, Profile]:
    profiles = {}
    for key in sources:
        if key in known:
            profiles[key] = known[key]
        elif stored := store.get(key):
            profiles[key] = Profile.unpack(stored)
    texts = [(key, text) for key, source in sources.items() if key not in profiles for text in source.texts]
    for key, group in groupby(track(texts, "Indexing texts"), key=lambda pair: pair[0]):
        profiles[key] = build_profile(sources[key], [read(text, reader) for _, text in group])
        if store.persists:
            store.put(key, profiles[key].pack())
    return profiles


@cache
def _recipe() -> str:
    """Changes with the code and the words that profiles and heads are made by, so no cache outlives them."""
    packages = [files("reach_router.retrieval"), files("reach_router.language")]
    modules = sorted(
        (file.name, file.read_bytes())
        for package in packages
        for file in package.iterdir()
        if file.name.endswith(".py")
    )
    return digest(modules, [table("retrieval", language) for language in LANGUAGES])
