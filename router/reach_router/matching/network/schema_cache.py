"""The encoded texts of a catalogue's schemas: kept in memory, and on disk for the next start."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import cache
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from reach_router.core.parallel import in_parallel
from reach_router.core.progress import track
from reach_router.matching.network import graphs, pieces
from reach_router.matching.retrieval.encoding import Vectors
from reach_router.matching.retrieval.store import ArrayCache, Arrays, digest

SchemaText = tuple[str, int]  # with the most pieces that are read of it

_BYTES_KEPT = 96_000_000


class EncodedSchemas(NamedTuple):
    """Texts padded to one length: the vector of each piece, and the part of its text that it is in."""

    vectors: Vectors
    parts: NDArray[np.int64]


# Of the whole process, since many catalogues and snapshots share their texts.
_kept: LRUCache[SchemaText, EncodedSchemas] = LRUCache(_BYTES_KEPT, lambda one: one.vectors.nbytes)
_keeping = Lock()


class SchemaCache:
    """Encodes a text only if neither memory nor the file has it."""

    def __init__(self, cache_dir: Path | None) -> None:
        self._path = cache_dir / "schemas.sqlite" if cache_dir else None

    def prepare(self, tools: Mapping[str, Callable[[], list[SchemaText]]]) -> None:
        """Encode now what a request would wait for. A tool whose digest the file has is not even read."""
        with closing(ArrayCache(self._path, {})) as store:
            keys = {f"tool {source} {_weights_version()}": texts for source, texts in tools.items()}
            lacking = [key for key in keys if not store.has(key)]
            texts = dict.fromkeys(text for key in lacking for text in keys[key]())
            new = [text for text in texts if not (store.has(_key(text)) if store.persists else text in _kept)]
            for text, arrays in zip(track(new, "Reading schemas"), in_parallel(_encode, new), strict=True):
                _keep(text, arrays, store)
            for key in lacking:
                store.put(key, {})

    def encoded(self, texts: Sequence[str], most: int) -> EncodedSchemas:
        with _keeping:
            found = {text: own for text in texts if (own := _kept.get((text, most)))}
        if lacking := [text for text in dict.fromkeys(texts) if text not in found]:
            with closing(ArrayCache(self._path, {})) as store:
                for text in lacking:
                    stored = store.get(_key((text, most)))
                    found[text] = _keep(
                        (text, most), stored or _encode((text, most)), None if stored else store
                    )
        longest = max(len(own.parts) for own in found.values())
        vectors = np.zeros((len(texts), longest, found[texts[0]].vectors.shape[1]), dtype=np.float32)
        parts = np.zeros((len(texts), longest), dtype=np.int64)
        for row, own in enumerate(map(found.__getitem__, texts)):
            vectors[row, : len(own.parts)], parts[row, : len(own.parts)] = own
        return EncodedSchemas(vectors, parts)


def _keep(text: SchemaText, arrays: Arrays, store: ArrayCache | None) -> EncodedSchemas:
    if store and store.persists:
        store.put(_key(text), arrays)
    own = EncodedSchemas(arrays["vectors"].astype(np.float32), arrays["parts"])
    with _keeping:
        _kept[text] = own
    return own


def _encode(text: SchemaText) -> Arrays:
    """One text a pass, since the vectors of a quantized model depend on the rest of a batch."""
    ids, parts = pieces.schema_pieces(*text)
    vectors = graphs.run("schema", *graphs.run("encoder", np.array([ids])))[0][0]
    return {"vectors": vectors.astype(np.float16), "parts": np.array(parts)}


def _key(text: SchemaText) -> str:
    return digest(_weights_version(), pieces.schema_pieces(*text))


@cache
def _weights_version() -> str:
    """The schema's head is small, and changes with every fit of the encoder below it."""
    return digest((pieces.WEIGHTS / "schema.onnx").read_bytes())
