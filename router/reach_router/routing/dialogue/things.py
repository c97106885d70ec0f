"""An answer that says which thing is meant: one of the options, or a name to look up."""

from reach_router.catalog.kinds import Kind
from reach_router.catalog.tables import Lookup
from reach_router.catalog.tool import Tool
from reach_router.core.decision import Issue
from reach_router.routing.pipeline import Pipeline
from reach_router.routing.references.directory import Directory, Thing
from reach_router.routing.references.mention import Target, kind_listed
from reach_router.routing.references.names import NameFinder
from reach_router.routing.references.wording import Guess, Wording

_OPTIONS = Lookup.model_validate({"parameter": "", "from": "", "match": "name", "value": "value"})


def offered_by(issue: Issue | None) -> list[Thing]:
    """A decision that was handed back may hold anything."""
    options = (option for option in (issue.options if issue else ()) if isinstance(option, dict))
    return [Thing(option.get("value"), option.get("name")) for option in options]


def named_in(answer: Pipeline, tool: Tool, parameter: str, issue: Issue | None) -> Target | None:
    """`None` if the answer holds no name. Any word that only one option has is enough to choose it."""
    catalog = answer.snapshot.catalog
    lookup = catalog.lookups.get(tool.id, {}).get(parameter)
    kind = kind_listed(lookup, catalog) if lookup else Kind(parameter, "")
    wording = Wording(answer.request, [answer.snapshot.binder.knowledge(tool.id).profile], [kind.noun])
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
    whole = Guess(guesses[0].start, guesses[-1].end, marked=True)
    return _only(finder, guesses) or finder.unmatched(whole).referents[0].targets[0]


def _only(finder: NameFinder, guesses: list[Guess]) -> Target | None:
    """The one name of an answer that has no other unknown word."""
    if len(finder.matched) != 1 or not all(finder.matched[0].overlaps(*one[:2]) for one in guesses):
        return None
    return finder.matched[0].referents[0].targets[0]
