"""What lint reports."""

from dataclasses import dataclass
from typing import Literal

from reach_router.catalog.files import Place

Severity = Literal["error", "warning"]


@dataclass(frozen=True)
class LintFinding:
    """What lint found: an error is a contradiction, and a warning something that tends to route badly."""

    file: str
    line: int | None
    severity: Severity
    code: str
    message: str
    remedy: str


def finding(place: Place, severity: Severity, code: str, message: str, remedy: str) -> LintFinding:
    where = place.problem(message)
    return LintFinding(where.file, where.line, severity, code, message, remedy)
