"""Every check of `reach rules lint`."""

from reach_router.curation.findings import LintFinding
from reach_router.curation.lint_files import commas_in_cells, cut_by_comment, passed_over
from reach_router.curation.lint_phrases import ambiguous_phrases
from reach_router.curation.lint_rules import stolen_examples, unreachable_rules
from reach_router.curation.lint_tools import (
    few_examples,
    look_alikes,
    shared_examples,
    undescribed_parameters,
)
from reach_router.curation.workspace import Workspace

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


def lint_project(workspace: Workspace) -> list[LintFinding]:
    """Errors last, where a terminal leaves them in view."""
    findings = dict.fromkeys(found for check in _CHECKS for found in check(workspace))
    return sorted(findings, key=lambda found: (found.severity == "error", found.file, found.line or 0))
