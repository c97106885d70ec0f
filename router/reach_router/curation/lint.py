"""`reach rules lint`: its list of checks, and those for what the files hold and the project does not get."""

import json
from collections.abc import Iterator

from reach_router.catalog.synonym_table import has_comma
from reach_router.curation.findings import LintFinding, finding
from reach_router.curation.lint_phrases import ambiguous_phrases
from reach_router.curation.lint_rules import stolen_examples, unreachable_rules
from reach_router.curation.lint_tools import (
    few_examples,
    look_alikes,
    shared_examples,
    undescribed_parameters,
)
from reach_router.curation.workspace import Workspace

_TEXT_KEYS = (
    "examples", "negativeExamples", "text", "description", "sentence", "sentences", "regex", "phrase",
    "phrases", "tests",
)  # fmt: skip


def lint_project(workspace: Workspace) -> list[LintFinding]:
    """Errors last, where a terminal leaves them in view."""
    findings = dict.fromkeys(found for check in _CHECKS for found in check(workspace))
    return sorted(findings, key=lambda found: (found.severity == "error", found.file, found.line or 0))


def passed_over(workspace: Workspace) -> Iterator[LintFinding]:
    for notice in workspace.draft.passed_over:
        message, _, remedy = notice.cause.rpartition("; ")
        yield LintFinding(notice.file, notice.line, "warning", "not_read", message, f"{remedy.capitalize()}.")


def cut_by_comment(workspace: Workspace) -> Iterator[LintFinding]:
    draft = workspace.draft
    entries = [*draft.tools.values(), *draft.synonyms, *draft.rules, *draft.tests]
    for document in dict.fromkeys(place.document for _, place in entries):
        for line, meant in document.cut_short(_TEXT_KEYS):
            message = f"YAML ends {meant!r} at the ` #`, which starts a comment"
            remedy = f"Put it in quotes: {json.dumps(meant, ensure_ascii=False)}."
            yield LintFinding(document.name, line, "warning", "cut_by_comment", message, remedy)


def commas_in_cells(workspace: Workspace) -> Iterator[LintFinding]:
    for synonym, place in workspace.draft.synonyms:
        for phrase in filter(has_comma, synonym.phrases) if place.line else ():
            remedy = "Part several with a semicolon. If it is one, a YAML table says so."
            yield finding(place, "warning", "comma_in_phrase", f"{phrase!r} is read as one phrase", remedy)


_CHECKS = (
    passed_over,
    cut_by_comment,
    commas_in_cells,
    ambiguous_phrases,
    unreachable_rules,
    stolen_examples,
    shared_examples,
    look_alikes,
    undescribed_parameters,
    few_examples,
)
