"""The keys under the prefix, and pushing a project's files there in one revision.

`index/…` and `rules/…` hold a file each, and `registered/ID.json` a tool. `pushed` is written by each push.
A project too large for one transaction goes ahead, as an archive in `parts/`, and `pushed` then names it.
"""

import json
import zlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from uuid import uuid4

from reach_router.core.errors import Problem, ProjectError, StorageError
from reach_router.storage.etcd.client import EtcdClient, Operation, Pair

ORIGIN = "etcd:"  # before a key's name, in messages
REGISTERED = "registered/"

_FOLDERS = ("index/", "rules/")
_PUSHED, _PARTS = "pushed", "parts/"
# etcd's defaults are 128 operations and 1.5 MiB a request.
_MOST_OPERATIONS = 120
_MOST_BYTES = 1_000_000
_MOST_STALE = 5
_ATTEMPTS = 5


@dataclass(frozen=True)
class Stored:
    """What a key holds. Two are equal if their contents are."""

    content: bytes
    revision: int = field(compare=False)
    alone: bool = field(compare=False)  # written by itself, and so no part of a larger change


Values = Mapping[str, Stored]


def registered_key(tool_id: str) -> str:
    return f"{REGISTERED}{tool_id}.json"


def values_in(pairs: Mapping[str, Pair]) -> dict[str, Stored]:
    """By name. A key outranks the archive's file of the same name."""
    pushed_at = _pushed_at(pairs)
    values = {name: Stored(content, pushed_at, False) for name, content in _archived(pairs).items()}
    written = Counter(pair.revision for pair in pairs.values())
    for name, (content, revision) in pairs.items():
        if name != _PUSHED and not name.startswith(_PARTS):
            alone = name.startswith(REGISTERED) or (revision > pushed_at and written[revision] == 1)
            values[name] = Stored(content, revision, alone)
    return values


def push(client: EtcdClient, files: Mapping[str, bytes], *, dry_run: bool = False) -> dict[str, str]:
    """Make `index/` and `rules/` hold just these files. Says of each that differed how it did."""
    for _ in range(_ATTEMPTS):
        pairs = client.read()[1]
        plain = {name: pair.value for name, pair in pairs.items() if name.startswith(_FOLDERS)}
        try:
            before, is_sound = _archived(pairs) | plain, True
        except ProjectError:
            before, is_sound = plain, False
        changes = {
            name: "removed" if name not in files else "changed" if name in before else "added"
            for name in sorted({*before, *files})
            if before.get(name) != files.get(name)
        }
        if dry_run or (is_sound and not changes):
            return changes
        operations, archive = _as_keys(client, plain, files), None
        if operations is None:
            archive = _send_ahead(client, files)
            operations = [client.delete_under(folder) for folder in _FOLDERS]
        # Also those of a push that was interrupted, or that is under way and will now start again.
        stale = {name.rpartition("/")[0] + "/" for name in pairs if name.startswith(_PARTS)}
        operations += [client.delete_under(start) for start in sorted(stale)[:_MOST_STALE]]
        operations.append(client.put(_PUSHED, json.dumps({"archive": archive}).encode()))
        if client.commit(operations, (_PUSHED, _pushed_at(pairs))):
            return changes
    raise StorageError("other pushes kept coming between, so nothing was pushed; try again")


def _pushed_at(pairs: Mapping[str, Pair]) -> int:
    return pairs[_PUSHED].revision if _PUSHED in pairs else 0


def _as_keys(
    client: EtcdClient, before: Mapping[str, bytes], files: Mapping[str, bytes]
) -> list[Operation] | None:
    """`None` if they do not fit in one transaction."""
    changed = {name: content for name, content in files.items() if before.get(name) != content}
    removed = before.keys() - files.keys()
    if len(changed) + len(removed) > _MOST_OPERATIONS or sum(map(len, changed.values())) > _MOST_BYTES:
        return None
    return [*(client.put(*one) for one in changed.items()), *map(client.delete, removed)]


def _send_ahead(client: EtcdClient, files: Mapping[str, bytes]) -> str:
    texts = {name: content.decode() for name, content in files.items()}
    packed, start = zlib.compress(json.dumps(texts).encode()), f"{_PARTS}{uuid4().hex}/"
    for number, at in enumerate(range(0, len(packed), _MOST_BYTES)):
        client.commit([client.put(f"{start}{number:06}", packed[at : at + _MOST_BYTES])])
    return start


def _archived(pairs: Mapping[str, Pair]) -> dict[str, bytes]:
    try:
        start = json.loads(pairs[_PUSHED].value)["archive"] if _PUSHED in pairs else None
        if start is None:
            return {}
        packed = b"".join(pairs[name].value for name in sorted(pairs) if name.startswith(start))
        return {name: text.encode() for name, text in json.loads(zlib.decompress(packed)).items()}
    except (ValueError, KeyError, TypeError, AttributeError, zlib.error):
        cause = "it, or the archive that it names, is damaged; run `reach etcd push` again"
        raise ProjectError([Problem(ORIGIN + _PUSHED, None, cause)]) from None
