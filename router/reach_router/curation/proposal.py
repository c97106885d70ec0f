"""The likeliest fix for one request, for a person to check."""

from typing import Any

from pydantic import BaseModel

from reach_router.curation.evidence import Observation, Observations
from reach_router.curation.suggest_synonyms import missing_synonyms
from reach_router.curation.workspace import Workspace
from reach_router.evaluation.dataset import Case

_WORD_DOUBTS = ("unexplained_words", "uncertain_value")
_TOOL_DOUBTS = ("uncertain_tool", "other_action", "opposite_action")
_SURE = 0.9  # what is filled in tends to be saved, so a weaker guess is left to the person


class ProposedFix(BaseModel):
    """A synonym if it has a `phrase`, and otherwise an example. What is `None` is left to the person."""

    tool: str | None
    phrase: str | None = None
    parameter: str | None = None
    value: Any = None


def propose(workspace: Workspace, case: Case) -> ProposedFix:
    """`case` has the tool and arguments that were meant, as far as they are known."""
    decision = workspace.router.route(case.text, now=case.now)
    if case.tool in workspace.catalog and decision.tool != case.tool:
        return ProposedFix(tool=case.tool)
    if decision.tool is None or decision.tool not in workspace.catalog:  # a named plan takes no synonyms
        return ProposedFix(tool=None)
    if case.tool == decision.tool:
        for found in missing_synonyms(
            workspace, Observations([Observation(case, "feedback", labelled=True)])
        ):
            if found.synonym:
                return ProposedFix(tool=found.tool, **found.synonym._asdict())
        return ProposedFix(tool=case.tool)
    if decision.confidence < _SURE or any(issue.code in _TOOL_DOUBTS for issue in decision.issues):
        return ProposedFix(tool=None)
    leaves = workspace.catalog[decision.tool].leaves
    unfilled = [name for name, leaf in leaves.items() if leaf.enum and name not in decision.trace.arguments]
    for issue in decision.issues:
        parameter = issue.parameter or next(iter(unfilled), None)
        if issue.code in _WORD_DOUBTS and issue.words and parameter in leaves and leaves[parameter].enum:
            return ProposedFix(tool=decision.tool, phrase=issue.words, parameter=parameter)
    return ProposedFix(tool=decision.tool)
