"""An answer that says which thing is meant: one of the options, or a name to look up."""

from collections.abc import Callable
from typing import Any

from reach_router.catalog.kinds import Kind
from reach_router.catalog.tables import LookupEntry
from reach_router.catalog.tool import Tool
from reach_router.core.decision import Issue
from reach_router.language.lexicon import words
from reach_router.language.text import fold
from reach_router.routing.dialogue.questions import labels_of
from reach_router.routing.dialogue.reply import MARKS, UserReply
from reach_router.routing.pipeline import Pipeline
from reach_router.routing.references.directory import Directory, Thing
from reach_router.routing.references.mention import Selection, kind_listed
from reach_router.routing.references.names import NameFinder
from reach_router.routing.references.wording import NameGuess, RequestWords

_OPTIONS = LookupEntry.model_validate({"parameter": "", "from": "", "match": "name", "value": "value"})


def thing_meant(
    reply: UserReply,
    pipeline: Pipeline,
    tool: Tool,
    parameter: str,
    issue: Issue | None,
    by_id: Callable[[], list[Any]],
) -> Selection | None:
    """By an option's name, id or position, by another name, or by the id that `by_id` reads."""
    said, things = reply.request.text.original.strip(), _offered_by(issue)
    if issue and things:
        if len(things) == 1 and reply.says("yes"):
            return Selection(said, (things[0],))
        for thing, label in zip(things, labels_of(issue), strict=True):
            if reply.said in (fold(label).strip(MARKS), fold(str(thing.value))):
                return Selection(said, (thing,))
        if (picked := reply.picked([thing.value for thing in things])) is not None:
            return Selection(said, (things[picked],))
        if reply.said.isdecimal() and 0 < int(reply.said[:9]) <= len(things):
            return None  # a position, or another thing's id?
    if reply.says("no") or reply.says("yes") or reply.said in words("leave_out"):
        return None
    named = _named_in(pipeline, tool, parameter, issue)
    if named and (reply.is_hedged or reply.asks_to_see(tool)):
        return Selection(said, doubt="unknown_name")
    # A search by name does not find a login such as asmith, so one that is given again is the id.
    is_insisted = issue is not None and issue.code == "unknown_name" and said == issue.words
    lookup = pipeline.snapshot.catalog.lookups.get(tool.id, {}).get(parameter)
    is_a_login = is_insisted and bool(lookup and lookup.search) and said.islower() and " " not in said
    if (named and not is_a_login) or issue is None:
        return named
    values = [] if any(span.ordinal for span in reply.request.spans) else by_id()
    return Selection(said, (Thing(values[0]),)) if len(values) == 1 else None


def _offered_by(issue: Issue | None) -> list[Thing]:
    """A decision that was handed back may hold anything."""
    options = (option for option in (issue.options if issue else ()) if isinstance(option, dict))
    return [Thing(option.get("value"), option.get("name")) for option in options]


def _named_in(answer: Pipeline, tool: Tool, parameter: str, issue: Issue | None) -> Selection | None:
    """`None` if the answer holds no name. Any word that only one option has is enough to choose it."""
    catalog = answer.snapshot.catalog
    lookup = catalog.lookups.get(tool.id, {}).get(parameter)
    kind = kind_listed(lookup, catalog) if lookup else Kind(parameter, "")
    wording = RequestWords(answer.request, [answer.snapshot.binder.knowledge(tool.id).profile], [kind.noun])
    if not (guesses := wording.guesses):
        return None
    if issue and issue.options:
        among = NameFinder(wording, catalog, {kind: _OPTIONS})
        among.use(kind, Directory(_OPTIONS, issue.options))
        if (target := _only(among, guesses)) and not target.doubt:
            return target._replace(doubt_of_a_write=None)
    if lookup is None:
        return None
    finder = NameFinder(wording, catalog, {kind: lookup})
    if directories := answer.situation.directories:
        finder.open(directories, guesses)
    whole = NameGuess(guesses[0].start, guesses[-1].end, marked=True)
    return _only(finder, guesses) or finder.unmatched(whole).referents[0].targets[0]


def _only(finder: NameFinder, guesses: list[NameGuess]) -> Selection | None:
    """The one name of an answer that has no other unknown word."""
    if len(finder.matched) != 1 or not all(finder.matched[0].overlaps(*one[:2]) for one in guesses):
        return None
    return finder.matched[0].referents[0].targets[0]
