"""Rankings as one caller may see them.

Withheld tools are ranked like any other. Were they left out, their requests would go to the next best.
"""

from collections.abc import Callable

from reach_router.catalog.catalog import Catalog
from reach_router.core.decision import Candidate
from reach_router.matching.retrieval.retriever import Ranking
from reach_router.policy.access import Access

_WIDENING = 16


def first_width(access: Access, top_n: int) -> int:
    return top_n if access.is_admin else top_n * _WIDENING


def best_visible(ranked: Callable[[int], list[Candidate]], access: Access, top_n: int) -> list[Candidate]:
    """`ranked` gives so many of the best. It is asked for more until enough of them may be seen."""
    width = first_width(access, top_n)
    while True:
        found = ranked(width)
        visible = [candidate for candidate in found if candidate.tool in access.tools]
        if len(visible) >= min(top_n, len(access.tools)) or len(found) < width:
            return visible[:top_n]
        width *= _WIDENING


def contenders(ranking: Ranking) -> list[str]:
    return ranking.rivals or [candidate.tool for candidate in ranking.candidates[:1]]


def offerable(ranking: Ranking, access: Access, catalog: Catalog) -> list[str]:
    """The contenders that the caller may use. Behind a withheld leader, no write is among them."""
    tools = contenders(ranking)
    reads_only = access.withholds(tools[0])
    return [tool for tool in tools if tool in access.tools and not (reads_only and catalog[tool].writes)]
