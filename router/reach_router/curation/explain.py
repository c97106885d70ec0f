"""Why each rule did or did not take a request."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple, get_args

from reach_router.catalog.export import export_names
from reach_router.catalog.sentences import compile_regex, compile_sentence
from reach_router.catalog.tables import Rule
from reach_router.curation.workspace import RuleAttempt, Workspace
from reach_router.language.text import Text, is_han
from reach_router.matching.rules import extents

Outcome = Literal["matched", "shadowed", "yielded", "no_match"]

_OUTCOMES = get_args(Outcome)
_LONGEST_QUOTE = 60


@dataclass(frozen=True)
class RuleVerdict:
    """Whether one rule took a request, and why."""

    file: str
    line: int | None
    tool: str
    outcome: Outcome
    pattern: str  # the rule's sentence or regex that came nearest
    reason: str


class _Miss(NamedTuple):
    reached: int  # how many characters of the request fitted
    pattern: str
    reason: str


def explain_rules(
    workspace: Workspace, text: str, now: datetime | None = None, tool: str | None = None
) -> list[RuleVerdict]:
    """The nearest rule first. With `tool`, routing tries only that tool's rules."""
    names = export_names(workspace.catalog.by_id) if tool else {}
    rules = [rule for rule, _ in workspace.draft.rules if tool in (None, rule.tool, names.get(rule.tool))]
    judged = _judge(
        workspace, rules, [found for found in workspace.attempts(text, now) if found.rule in rules], text
    )
    ranked = sorted(judged, key=lambda pair: (_OUTCOMES.index(pair[0].outcome), -pair[1]))
    return [verdict for verdict, _ in ranked]


def explain_rule(workspace: Workspace, rule: Rule, text: str, now: datetime | None = None) -> RuleVerdict:
    return next(_judge(workspace, [rule], list(workspace.attempts(text, now)), text))[0]


def _judge(
    workspace: Workspace, rules: list[Rule], attempts: list[RuleAttempt], text: str
) -> Iterator[tuple[RuleVerdict, int]]:
    attempts = sorted(attempts, key=lambda attempt: attempt.objection is not None)
    request = Text(text)
    start, end = extents(request)[0]
    for rule in rules:
        attempt = next((attempt for attempt in attempts if attempt.rule is rule), None)
        outcome: Outcome
        if attempt is None:
            outcome = "no_match"
            reached, pattern, reason = max(_misses(rule, request.plain[start:end]), key=lambda miss: miss[0])
        else:
            reached, pattern = 0, attempt.source
            outcome, reason = _outcome(workspace, attempt, attempts[0])
        where = workspace.rule_place(rule).problem("")
        yield RuleVerdict(where.file, where.line, rule.tool, outcome, pattern, reason), reached


def _outcome(workspace: Workspace, attempt: RuleAttempt, first: RuleAttempt) -> tuple[Outcome, str]:
    if attempt.objection:
        return "yielded", f"the words fit, but {attempt.objection}"
    if attempt is not first:
        return "shadowed", f"it fits, but the rule at {workspace.rule_place(first.rule)} is tried first"
    return "matched", f"it gives {json.dumps(attempt.arguments, ensure_ascii=False)}"


def _misses(rule: Rule, core: str) -> Iterator[_Miss]:
    for sentence in rule.sentences:
        yield _sentence_miss(sentence, core)
    if rule.regex:
        found = compile_regex(rule.regex).regex.search(core)
        if found and found.group():
            reason = f"it fits {_quote(found.group())}, but a rule must cover the whole request"
            yield _Miss(len(found.group()), rule.regex, reason)
        else:
            yield _Miss(0, rule.regex, "it fits no part of the request")


def _sentence_miss(sentence: str, core: str) -> _Miss:
    """Lengthens the sentence a step at a time, until the request no longer starts with it."""
    reached = done = 0
    slot = ""
    for end in _step_ends(sentence):
        step = sentence[done:end].strip()
        found = _start_of(core, sentence[:end])
        if found is None:
            rest = core[reached:].strip()
            if slot:
                return _Miss(
                    reached, sentence, f"it expects {step!r} after {slot}, and {_quote(rest)} has none"
                )
            after = f"after {_quote(core[:reached])}" if reached else "at the start"
            instead = f"finds {_quote(rest)}" if rest else "the request ends"
            return _Miss(reached, sentence, f"it expects {step!r} {after}, but {instead}")
        done = end
        # A slot could end anywhere, so the request counts as read only up to where it starts.
        slot = step if step.startswith("{") else slot if step.startswith("[") else ""
        reached = reached if slot else found
    return _Miss(reached, sentence, f"the sentence ends, but the request goes on: {_quote(core[reached:])}")


def _start_of(core: str, opening: str) -> int | None:
    """How much of a request the opening of a sentence fits, in whole words."""
    source = compile_sentence(opening).regex.pattern
    found = compile_regex(rf"({source})(?:\b|$|[^A-Za-z0-9])").regex.match(core)
    return int(found.end(1)) if found else None


def _step_ends(sentence: str) -> Iterator[int]:
    """After each word and each closing bracket, outside brackets."""
    depth = 0
    for index, char in enumerate(sentence):
        depth += (char in "([{") - (char in ")]}")
        following = sentence[index + 1 : index + 2] or " "
        in_chinese = is_han(char) or is_han(following)
        at_bracket = char in ")]}" or following in "([{"
        if not depth and not char.isspace() and (following.isspace() or (at_bracket and in_chinese)):
            yield index + 1


def _quote(words: str) -> str:
    words = re.sub(r"\s+", " ", words.strip())
    return repr(words if len(words) <= _LONGEST_QUOTE else words[:_LONGEST_QUOTE] + "…")
