"""Rules that take nothing, or take too much."""

from collections import defaultdict
from collections.abc import Iterator

from reach_router.catalog.files import Place
from reach_router.catalog.sentences import compile_regex, compile_sentence
from reach_router.catalog.tables import Rule
from reach_router.core.progress import track
from reach_router.curation.findings import LintFinding, Severity, finding
from reach_router.curation.samples import regex_samples, sentence_samples
from reach_router.curation.workspace import Workspace
from reach_router.language.text import Text

_REORDER = "Move this rule above that one, narrow that one, or delete this."


def unreachable_rules(workspace: Workspace) -> Iterator[LintFinding]:
    """Each sentence and regex is tried on requests made for it, on its rule's tests and on the examples."""
    first_places: dict[tuple[str, str], Place] = {}
    for rule, place in track(workspace.draft.rules, "Trying rules"):
        tool = workspace.catalog[rule.tool]
        written = [test.text for test in rule.tests if test.match] + [entry.text for entry in tool.examples]
        patterns = [
            (source, place.at("sentences", index), compile_sentence(source), sentence_samples(source, tool))
            for index, source in enumerate(rule.sentences)
        ]
        if rule.regex:
            patterns.append(
                (rule.regex, place.at("regex"), compile_regex(rule.regex), regex_samples(rule.regex, tool))
            )
        for source, where, pattern, samples in patterns:
            first = first_places.setdefault((rule.tool, f"{pattern.regex.pattern} {pattern.slots}"), where)
            if first is not where:
                message = f"{source!r} repeats the one at {first}, which is tried first"
                yield finding(where, "error", "shadowed_rule", message, "Delete one of them.")
            elif found := _trial(workspace, rule, source, where, samples, written):
                yield found


def _trial(
    workspace: Workspace, rule: Rule, source: str, place: Place, samples: list[str], written: list[str]
) -> LintFinding | None:
    shadow = objection = None
    for text in (*samples, *written):
        attempts = list(workspace.attempts(text))
        own = [attempt for attempt in attempts if attempt.rule is rule and attempt.source == source]
        if all(attempt.objection for attempt in own):
            objection = objection or next((f"in {text!r}, {attempt.objection}" for attempt in own), None)
            continue
        winner = next(attempt.rule for attempt in attempts if not attempt.objection)
        if winner is rule:
            return None
        shadow = shadow or f"the rule at {workspace.rule_place(winner)} ({winner.tool}) takes {text!r} first"
    # The requests that can be made from a regex are few, so they prove less.
    severity: Severity = "warning" if source == rule.regex else "error"
    if shadow:
        return finding(place, severity, "shadowed_rule", f"{source!r} is never reached: {shadow}", _REORDER)
    if objection:
        remedy = "Make its slots and `set` fit the schema, or add a test that it passes."
        return finding(place, severity, "dead_rule", f"{source!r} always yields: {objection}", remedy)
    if samples and all(Text(sample).plain != sample for sample in samples):
        message = f"{source!r} never matches: {samples[0]!r} is read as {Text(samples[0]).plain!r}"
        return finding(
            place, severity, "dead_rule", message, "Write it with half-width marks and single spaces."
        )
    return None


def stolen_examples(workspace: Workspace) -> Iterator[LintFinding]:
    stolen: dict[tuple[Place, str, str], list[tuple[str, Place]]] = defaultdict(list)
    for tool in track(list(workspace.catalog) if workspace.draft.rules else [], "Trying examples"):
        home = workspace.tool_place(tool.id)
        for index, example in enumerate(tool.examples):
            if (rule := workspace.deciding_rule(example.text)) and rule.tool != tool.id:
                key = workspace.rule_place(rule), rule.tool, f"an example of {tool.id}"
                stolen[key].append((example.text, home.at("examples", index)))
        for index, text in enumerate(tool.negative_examples):
            if (rule := workspace.deciding_rule(text)) and rule.tool == tool.id:
                key = workspace.rule_place(rule), rule.tool, "a negative example of that tool"
                stolen[key].append((text, home.at("negativeExamples", index)))
    for (place, tool_id, what), [(text, where), *others] in stolen.items():
        more = f", and {len(others):,} more" if others else ""
        message = f"this rule for {tool_id} takes {text!r}, {what} at {where}{more}"
        remedy = "Narrow the rule's words or its parameter's schema, or move the example."
        yield finding(place, "error", "stolen_example", message, remedy)
