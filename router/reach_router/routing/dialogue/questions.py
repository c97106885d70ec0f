"""Whether a call is complete, and if not, the one question to ask next."""

import json
import re
from collections.abc import Collection
from typing import Any, NamedTuple

from reach_router.catalog.tool import Tool
from reach_router.core.decision import Decision, Issue
from reach_router.core.plan import Plan
from reach_router.language.tables import Language, table
from reach_router.language.text import is_han
from reach_router.matching.arguments.issues import make_issue
from reach_router.matching.arguments.profile import Profile
from reach_router.matching.arguments.slots import Slot, truth_values
from reach_router.matching.arguments.validation import check, reversed_ranges
from reach_router.routing.references.mention import DOUBTS

# These are worked out from the arguments, anew after each answer.
_DERIVED = ("invalid_arguments", "reversed_range")
# A yes can settle these, as the call is sound without their words. The others need a value.
_WAIVABLE = ("unbound_time",)
_MOST_OPTIONS_SHOWN = 12


class Topic(NamedTuple):
    """What a question is about: a parameter's value, or else whether to go on despite an issue."""

    parameter: str | None
    issue: Issue | None


def conclude(draft: Decision, profile: Profile, language: Language, pinned: Collection[str]) -> Decision:
    """`ready` only if nothing is in doubt and the schema accepts the call. Policy supplies `pinned`."""
    missing, errors = check(profile, draft.arguments)
    missing = [name for name in missing if name not in pinned]
    issues = [issue for issue in draft.issues if issue.code not in _DERIVED and not _is_note(issue)]
    for path, detail in errors:
        name = next((name for name in profile.by_name if path == name or path.startswith(f"{name}.")), None)
        words = draft.trace.arguments[name].words if name in draft.trace.arguments else ""
        issues.append(make_issue("invalid_arguments", language, words=words, parameter=name, detail=detail))
    for low, high in reversed_ranges(profile, draft.arguments):
        origins = [
            draft.trace.arguments[slot.name].words
            for slot in (low, high)
            if slot.name in draft.trace.arguments
        ]
        issues.append(make_issue("reversed_range", language, words=" … ".join(origins), parameter=high.name))
    update: dict[str, Any] = {
        "status": "ready",
        "missing": missing,
        "issues": issues,
        "question": None,
        "options": [],
    }
    if topic := next_topic(missing, issues):
        update["status"] = "needs_input"
        update["question"], update["options"] = _question(topic, draft, profile, language)
    return draft.model_copy(update=update)


def _is_note(issue: Issue) -> bool:
    """Why the LLM was of no help is nothing to ask the user about."""
    return issue.code.startswith("llm_") or issue.code in ("ungrounded_plan", "incomplete_plan")


def next_topic(missing: list[str], issues: list[Issue]) -> Topic | None:
    about_values = [issue for issue in issues if issue.parameter and issue.code not in _WAIVABLE]
    if about_values:
        return Topic(about_values[0].parameter, about_values[0])
    if missing:
        return Topic(missing[0], None)
    return Topic(None, issues[0]) if issues else None


def ask_which_tool(draft: Decision, rivals: list[Tool], language: Language) -> Decision:
    phrases = table("messages", language)["questions"]
    options = [tool.id for tool in rivals]
    listed = phrases["separator"].join(tool.id + _described(tool.description, language) for tool in rivals)
    update = {
        "status": "ambiguous",
        "issues": [make_issue("ambiguous_tool", language, words=draft.text, options=options)],
        "question": phrases["tool"].format(options=listed),
        "options": options,
    }
    return draft.model_copy(update=update)


def ask_about_plan(draft: Decision, plan: Plan, language: Language) -> Decision:
    """Which thing a step is for, or else whether to run it despite an issue."""
    phrases, issue = table("messages", language)["questions"], draft.issues[0]
    if issue.code in DOUBTS:
        question, options = _which_thing(issue, "", language)
    else:
        written = json.dumps(plan.written()["steps"], ensure_ascii=False)
        question = issue.message + phrases["space"] + phrases["confirm"].format(call=written)
        options = [phrases["yes"], phrases["no"]]
    update = {"status": "needs_input", "plan": plan, "tool": plan.steps[0].tool, "missing": []}
    return draft.model_copy(update=update | {"question": question, "options": options})


def labels_of(issue: Issue) -> list[str]:
    """The things that a doubt offers, by name. Namesakes have their ids too."""
    options = [option for option in issue.options if isinstance(option, dict)]
    names = [option.get("name") for option in options]
    return [
        str(name) if name and names.count(name) == 1 else _with_its_id(option)
        for name, option in zip(names, options, strict=True)
    ]


def _with_its_id(option: Any) -> str:
    name, value = (option.get("name"), option.get("value")) if isinstance(option, dict) else (None, option)
    return f"{name} ({value})" if name else str(value)


def _which_thing(issue: Issue, description: str, language: Language) -> tuple[str, list[Any]]:
    phrases = table("messages", language)["questions"]
    shown = phrases["separator"].join(map(_with_its_id, issue.options[:_MOST_OPTIONS_SHOWN]))
    shown += "…" * (len(issue.options) > _MOST_OPTIONS_SHOWN)
    template = phrases[("value", "thing", "tool")[min(len(issue.options), 2)]]
    asked = template.format(
        parameter=issue.parameter, description=description or " " * (language == "zh"), options=shown
    )
    return issue.message + phrases["space"] + asked, labels_of(issue)[:_MOST_OPTIONS_SHOWN]


def _question(topic: Topic, draft: Decision, profile: Profile, language: Language) -> tuple[str, list[Any]]:
    phrases = table("messages", language)["questions"]
    lead = topic.issue.message + phrases["space"] if topic.issue else ""
    if topic.parameter is None:
        call = f"{draft.tool} {json.dumps(draft.arguments, ensure_ascii=False)}"
        plain = topic.issue is not None and topic.issue.code == "unconfirmed_call"
        return lead + phrases["run" if plain else "confirm"].format(call=call), [
            phrases["yes"],
            phrases["no"],
        ]
    slot = profile.by_name.get(topic.parameter)
    options = options_for(slot, topic.issue)
    description = _described(slot.description, language) if slot else ""
    if topic.issue and topic.issue.code in DOUBTS:
        return _which_thing(topic.issue, description, language)
    if len(options) == 1:  # a choice of one is none
        asked = phrases["check"].format(
            parameter=topic.parameter, value=json.dumps(options[0], ensure_ascii=False)
        )
        return lead + asked, [phrases["yes"], phrases["no"]]
    shown = phrases["separator"].join(map(str, options[:_MOST_OPTIONS_SHOWN])) + "…" * (
        len(options) > _MOST_OPTIONS_SHOWN
    )
    template = phrases["choice" if options else "value"]
    return lead + template.format(
        parameter=topic.parameter, description=description or " " * (language == "zh"), options=shown
    ), options


def options_for(slot: Slot | None, issue: Issue | None) -> list[Any]:
    """The values that a question about a parameter offers."""
    if issue and issue.options:
        return list(issue.options)
    return slot.parameter.enum or list((truth_values(slot.parameter) or {}).values()) if slot else []


def _described(description: str, language: Language) -> str:
    """The first sentence, in the request's language if the description has both."""
    sentences = [part.strip() for part in re.split(r"\.\s|\.$|[。\n]", description) if part.strip()]
    fitting = [part for part in sentences if any(map(is_han, part)) == (language == "zh")]
    template: str = table("messages", language)["questions"]["description"]
    return template.format(description=(fitting or sentences)[0][:100]) if sentences else ""
