"""Asking a question again, with the reason why its answer was not taken."""

from reach_router.core.decision import Decision, Issue, new_request_id
from reach_router.language.tables import Language, table
from reach_router.matching.arguments.slots import Slot

_CODE = "unusable_answer"


def asked_again(earlier: Decision, language: Language, slot: Slot | None, *, hedged: bool) -> Decision:
    """`slot` is the parameter that the question is about, if it is about one."""
    again = earlier.model_copy(update={"request_id": new_request_id(), "llm_calls": 0}, deep=True)
    if earlier.question is None:
        return again
    reason = table("answers", language)[_reason(earlier, slot, hedged)].format(parameter=slot and slot.name)
    question = reason + table("messages", language)["questions"]["space"] + earlier.question
    issues = [*again.issues, Issue(code=_CODE, words="", message=reason)]
    return again.model_copy(update={"question": question, "issues": issues})


def as_first_asked(decision: Decision) -> Decision:
    """Without the reason, which is no doubt about the request, and must not pile up."""
    reason = next((issue for issue in decision.issues if issue.code == _CODE), None)
    if reason is None or decision.question is None:
        return decision
    question = decision.question.removeprefix(reason.message).lstrip()
    issues = [issue for issue in decision.issues if issue is not reason]
    return decision.model_copy(update={"question": question, "issues": issues})


def _reason(earlier: Decision, slot: Slot | None, hedged: bool) -> str:
    if (slot is None and earlier.status != "ambiguous") or (slot and slot.kind == "boolean"):
        return "yes_or_no"
    if hedged:
        return "hedged"
    if slot is None or slot.kind == "enum":
        return "choice"
    return slot.kind if slot.kind in ("number", "date", "date-time", "time") else "value"
