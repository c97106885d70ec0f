"""`$ref`s within a document and to the files beside it. Nothing is ever fetched."""

import os
import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from reach_router.catalog.importers.imported import Json, UnusableError, listed, mapping, read_document
from reach_router.catalog.schema import follow
from reach_router.core.errors import InputError


class Target(NamedTuple):
    """Where a `$ref` points."""

    file: Path
    pointer: str


class References:
    """Resolves the `$ref`s of one OpenAPI document."""

    def __init__(self, file: Path | None, document: Any, encoding: str | None = None) -> None:
        """A document that is no file has no neighbours to refer to."""
        self.root = file.resolve() if file else Path()
        self._documents = {self.root: document}
        self._encoding = encoding

    def find(self, reference: str, file: Path) -> tuple[Target, Any]:
        """What a reference that was written in `file` points to."""
        location, _, pointer = reference.partition("#")
        if re.match(r"[A-Za-z][\w+.-]*:|//", location):
            raise UnusableError(f"the remote $ref {reference!r} is not fetched; bundle the document first")
        if location:
            file = Path(os.path.realpath(file.parent / unquote(location).replace("\0", "")))
        if file not in self._documents:
            self._documents[file] = self._read(file, reference)
        found = follow(f"#/{pointer.lstrip('/')}" if pointer else "#", self._documents[file])
        if found is None:
            raise UnusableError(f"the $ref {reference!r} points to nothing")
        return Target(file, pointer), found

    def resolved(self, part: Any, file: Path) -> tuple[Json, Path]:
        """An object that may be a chain of references, and the file that holds it."""
        entry = mapping(part)
        seen = set()
        while isinstance(reference := entry.pop("$ref", None), str):
            target, found = self.find(reference, file)
            if target in seen:
                raise UnusableError(f"the $ref {reference!r} points only to itself")
            seen.add(target)
            entry, file = mapping(found) | entry, target.file
        return entry, file

    def all_of(self, part: Any, file: Path) -> Iterator[tuple[Json, Path]]:
        """A schema, and all that `$ref` and `allOf` add to it, the nearest first."""
        pending, seen = deque([(part, file)]), set()
        while pending:
            part, file = pending.popleft()
            if isinstance(part, dict) and id(part) not in seen:
                seen.add(id(part))
                yield part, file
                pending += [(inner, file) for inner in listed(part.get("allOf"))]
                if isinstance(part.get("$ref"), str):
                    target, found = self.find(part["$ref"], file)
                    pending.append((found, target.file))

    def _read(self, file: Path, reference: str) -> Any:
        # Otherwise a document from elsewhere could copy any file of this machine into the catalogue.
        if not self.root.name or not file.is_relative_to(self.root.parent):
            raise UnusableError(f"the $ref {reference!r} leaves the document's folder; bundle it first")
        try:
            return read_document(file, self._encoding)[0]
        except InputError as error:
            raise UnusableError(f"the $ref {reference!r} cannot be followed: {error}") from None
