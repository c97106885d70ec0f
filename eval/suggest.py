"""Remove half of each development project's synonyms, and see which `reach rules suggest` brings back."""

import argparse
import csv
import shutil
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from zlib import crc32

from table import print_header, print_row

from reach_router.curation.phrasing import holds, values_of
from reach_router.curation.suggest import Suggestions
from reach_router.curation.workspace import Workspace
from reach_router.evaluation.dataset import read_dataset
from reach_router.evaluation.runner import route_cases
from reach_router.language.text import fold

_TRAINING = Path(__file__).parent / "training"
_COLUMNS = (
    "missed", "back", "back in part", "apply", "apply, unlisted", "review", "review, unlisted",
    "right before", "right after",
)  # fmt: skip


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="*", help="names in eval/training; default: all")
    names = parser.parse_args().projects or sorted(path.parent.name for path in _TRAINING.glob("*/index"))
    print_header(["Project", *_COLUMNS])
    total = Counter()
    for name in names:
        with TemporaryDirectory() as scratch:
            counts = _measure(shutil.copytree(_TRAINING / name, Path(scratch, name)))
        print_row([name, *(counts[column] for column in _COLUMNS)])
        total.update(counts)
    print_row(["all", *(total[column] for column in _COLUMNS)])


def _measure(folder: Path) -> Counter:
    whole = Workspace.open(folder).catalog
    table = folder / "rules/synonyms.csv"
    with table.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    with table.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *(row for row in rows if crc32(row[3].encode()) % 2)])
    workspace = Workspace.open(folder)
    cases = read_dataset(folder / "cases.jsonl", workspace.catalog.by_id)
    found = Suggestions(workspace, cases, "default", limit=100)
    counts, proposed = Counter(), []
    for suggestion in found.as_json()["suggestions"]:
        if synonym := suggestion["fix"].get("synonym"):
            key, phrase = (synonym["tool"], synonym["parameter"], synonym["value"]), synonym["phrases"][0]
            proposed.append((key, phrase))
            listed = [one.phrase for one in whole.meanings.get(key[0], ()) if one[:2] == key[1:]]
            counts[suggestion["advice"]] += 1
            counts[f"{suggestion['advice']}, unlisted"] += not any(_overlap(phrase, one) for one in listed)
            if phrase not in listed:
                print(suggestion["advice"], phrase, key, listed, suggestion["requests"][0], file=sys.stderr)
    for key, phrase in _missed(whole, workspace, cases):
        offers = [offer for other, offer in proposed if other == key]
        counts["missed"] += 1
        counts["back"] += phrase in offers
        counts["back in part"] += phrase not in offers and any(_overlap(phrase, offer) for offer in offers)
    found.apply()
    for column, router in (
        ("right before", workspace.router),
        ("right after", Workspace.open(folder).router),
    ):
        counts[column] = sum(outcome.as_labelled for outcome in route_cases(router, cases))
    return counts


def _missed(whole, workspace, cases):
    """Only these can come back: a row says the phrase, is labelled with its value, and is now wrong."""
    wrong = [outcome.case for outcome in route_cases(workspace.router, cases) if not outcome.as_labelled]
    for tool in whole:
        for meaning in whole.meanings.get(tool.id, ()):
            leaf = tool.leaves[meaning.parameter]
            used = any(
                meaning.value in values_of(case.arguments, leaf) and holds(case.text, meaning.phrase)
                for case in wrong
                if case.tool == tool.id
            )
            if used and meaning not in workspace.catalog.meanings.get(tool.id, ()):
                yield (tool.id, meaning.parameter, meaning.value), fold(meaning.phrase)


def _overlap(one: str, other: str) -> bool:
    return one in other or other in one


if __name__ == "__main__":
    main()
