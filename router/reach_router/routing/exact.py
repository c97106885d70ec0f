"""The exact stages: sentence rules and learned templates. Each yields if a value does not validate."""

from reach_router.core.decision import Candidate, Decision, Origin, Trace
from reach_router.matching.arguments.rule_slots import rule_arguments
from reach_router.routing.pipeline import Pipeline


def by_rule(pipeline: Pipeline, only_tool: str | None) -> Decision | None:
    text = pipeline.request.text
    for match in pipeline.snapshot.rules.matches(text):
        tool_id = match.rule.tool
        if only_tool not in (None, tool_id):
            continue
        profile = pipeline.snapshot.binder.knowledge(tool_id).profile
        arguments = rule_arguments(profile, match, pipeline.request)
        if arguments is None:
            continue
        origins = {name: Origin(words="", start=0, end=0, source="rule") for name in match.rule.fixed}
        for name, span in match.slots.items():
            start, end = text.source(*span)
            origins[name] = Origin(words=text.original[start:end], start=start, end=end, source="rule")
        draft = pipeline.draft(
            tool=tool_id,
            arguments=arguments,
            confidence=1.0,
            chance=1.0,
            candidates=[Candidate(tool=tool_id, score=1.0)],
            stage="rule",
            trace=Trace(arguments=origins),
        )
        return pipeline.conclude(draft)
    return None


def by_template(pipeline: Pipeline, only_tool: str | None) -> Decision | None:
    if (templates := pipeline.snapshot.templates) is None:
        return None
    if only_tool is None and (learned := templates.match_plan(pipeline)):
        draft = pipeline.draft(
            arguments=learned.plan.inputs,
            confidence=1.0,
            chance=1.0,
            stage="template",
            trace=Trace(template=learned.template.id),
        )
        if pipeline.withholds(learned.plan) or not pipeline.faults(learned.plan):
            return pipeline.planned(draft, learned.plan)
    match = templates.match(pipeline, only_tool)
    if match is None:
        return None
    tool_id = match.template.tool
    draft = pipeline.draft(
        tool=tool_id,
        arguments=match.call.arguments,
        confidence=1.0,
        chance=1.0,
        candidates=[Candidate(tool=tool_id, score=1.0)],
        stage="template",
        trace=Trace(arguments=match.call.origins("template"), template=match.template.id),
    )
    return pipeline.conclude(draft)
