"""Imports, findings and rule verdicts on a terminal."""

import json
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from reach_router.catalog.importers.merge import MergeChange
    from reach_router.catalog.importers.merger import Update
    from reach_router.curation.explain import RuleVerdict

_MOST_LISTED = 12
_LONGEST_VALUE = 60
_LONGEST_LINE = 200


def say(line: str, *, aside: bool = False) -> None:
    """One line, in which words from a file cannot act on the terminal. An aside goes to stderr."""
    shown = "".join(char if char.isprintable() else " " if char.isspace() else "\ufffd" for char in line)
    print(shown, file=sys.stderr if aside else sys.stdout)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def confirm_encoding(path: Path, encoding: str | None) -> None:
    """A pipe can be read only once, and a folder has no lines."""
    if encoding and path.is_file():
        from reach_router.catalog.files import decoded_lines

        show_decoded(path, encoding, decoded_lines(path, encoding), "try")


def show_decoded(path: Path, encoding: str | None, lines: Sequence[str], remedy: str) -> None:
    if lines:
        say(f"As {encoding}, {path.name} reads as below. If that is garbled, {remedy} another.", aside=True)
    for line in _some(lines):
        say(f"  {line[:_LONGEST_LINE]}", aside=True)


def show_verdicts(verdicts: Sequence["RuleVerdict"]) -> None:
    say("")
    if not verdicts:
        say("There are no rules to try.")
    for verdict in verdicts[:_MOST_LISTED]:
        say(f"{verdict.file}:{verdict.line}: {verdict.outcome.replace('_', ' ')}  {verdict.tool}")
        say(f"  {verdict.pattern}")
        say(f"  {verdict.reason}")
    if len(verdicts) > _MOST_LISTED:
        say(f"and {counted(len(verdicts) - _MOST_LISTED, 'rule')} further off; --json lists them all")


def show_update(update: "Update", dry_run: bool) -> None:
    for line in update.skipped:
        say(f"skipped: {line}", aside=True)
    for line in update.notes:
        say(f"note: {line}", aside=True)
    for tool_id in _some(update.added):
        say(f"+ {tool_id}")
    for tool_id in update.removed:
        say(f"- {tool_id}")
    for title, changes in (
        *update.changed.items(),
        ("servers", update.server),
        ("synonyms", update.synonyms),
    ):
        if changes:
            say(f"~ {title}")
        conflicts = [_describe(change) for change in changes if change.kind == "kept"]
        others = [_describe(change) for change in changes if change.kind != "kept"]
        for line in (*_some(others), *conflicts):
            say(f"    {line}")
    tally = {
        "added": update.added,
        "changed": update.changed,
        "removed": update.removed,
        "unchanged": update.unchanged,
        "skipped": update.skipped,
    }
    if any(tally.values()):
        say("Tools: " + ", ".join(f"{len(tools):,} {what}" for what, tools in tally.items() if tools) + ".")
    if kinds := Counter(change.kind for change in update.synonyms):
        say("Synonyms: " + ", ".join(f"{number:,} {kind}" for kind, number in kinds.items()) + ".")
    files = ", ".join([*update.texts, *update.private_files])
    say(f"{'Would write' if dry_run else 'Wrote'} {files}." if files else "Nothing changed.")


def update_as_json(update: "Update") -> dict[str, Any]:
    return {
        "name": update.name,
        "files": [*update.texts, *update.private_files],
        "added": update.added,
        "changed": {tool_id: list(map(_as_json, changes)) for tool_id, changes in update.changed.items()},
        "removed": update.removed,
        "unchanged": update.unchanged,
        "synonyms": list(map(_as_json, update.synonyms)),
        "server_changes": list(map(_as_json, update.server)),
        "skipped": update.skipped,
        "notes": update.notes,
    }


def _as_json(change: "MergeChange") -> dict[str, Any]:
    return {"kind": change.kind, "path": change.path, **change.values}


def _describe(change: "MergeChange") -> str:
    where = ".".join(change.path)
    old, new = (
        _brief(change.values[side]) if side in change.values else "nothing" for side in ("old", "new")
    )
    if change.kind == "kept":
        return f"kept your {where}; the source now has {new}"
    return f"changed {where}: {old} → {new}" if change.kind == "changed" else f"{change.kind} {where}"


def _brief(value: Any) -> str:
    written = json.dumps(value, ensure_ascii=False)
    return written if len(written) <= _LONGEST_VALUE else written[:_LONGEST_VALUE] + "…"


def _some(lines: Sequence[str]) -> Iterator[str]:
    yield from lines[:_MOST_LISTED]
    if len(lines) > _MOST_LISTED:
        yield f"and {len(lines) - _MOST_LISTED:,} more"
