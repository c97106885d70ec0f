"""What the files hold, and the project does not get."""

import json
from collections.abc import Iterator

from reach_router.catalog.synonym_table import has_comma
from reach_router.curation.findings import Finding, finding
from reach_router.curation.workbench import Workbench

_TEXT_KEYS = (
    "examples", "negativeExamples", "text", "description", "sentence", "sentences", "regex", "phrase",
    "phrases", "tests",
)  # fmt: skip


def passed_over(bench: Workbench) -> Iterator[Finding]:
    for notice in bench.draft.passed_over:
        message, _, remedy = notice.cause.rpartition("; ")
        yield Finding(notice.file, notice.line, "warning", "not_read", message, f"{remedy.capitalize()}.")


def cut_by_comment(bench: Workbench) -> Iterator[Finding]:
    draft = bench.draft
    entries = [*draft.tools.values(), *draft.synonyms, *draft.rules, *draft.tests]
    for document in dict.fromkeys(place.document for _, place in entries):
        for line, meant in document.cut_short(_TEXT_KEYS):
            message = f"YAML ends {meant!r} at the ` #`, which starts a comment"
            remedy = f"Put it in quotes: {json.dumps(meant, ensure_ascii=False)}."
            yield Finding(document.name, line, "warning", "cut_by_comment", message, remedy)


def commas_in_cells(bench: Workbench) -> Iterator[Finding]:
    for synonym, place in bench.draft.synonyms:
        for phrase in filter(has_comma, synonym.phrases) if place.line else ():
            remedy = "Part several with a semicolon. If it is one, a YAML table says so."
            yield finding(place, "warning", "comma_in_phrase", f"{phrase!r} is read as one phrase", remedy)
