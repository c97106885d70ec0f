"""How a template becomes active, for whom, and what it displaces."""

from reach_router.catalog.catalog import Catalog
from reach_router.core.errors import InputError
from reach_router.routing.learning.matching import fits
from reach_router.routing.learning.splits import Binds
from reach_router.routing.learning.store import (
    SUCCESSES_NEEDED,
    TemplateProposal,
    TemplateRecord,
    TemplateStore,
)
from reach_router.routing.learning.template import Template

WAITS = "it leads to a write or overrules a guard, so it waits for `reach templates approve`"
_MOST_AGENTS = 1_000  # of one template; the latest stay


def note_success(
    store: TemplateStore,
    template: Template,
    agent: str,
    binds: Binds,
    catalog: Catalog,
    *,
    proven: bool = False,
) -> bool:
    """Of a read, for that agent alone. Successes that disagree start anew, and never outweigh feedback.

    One that is `proven` counts for all that are needed. Returns whether the template serves the agent.
    """
    gained = SUCCESSES_NEEDED if proven else 1
    rivals = _rivals(store, template, binds, catalog)
    if any(rival.taught for rival in rivals):
        return False
    for rival in (one for one in rivals if agent in one.agents):
        others = {name: count for name, count in rival.agents.items() if name != agent}
        _put_unconfirmed(store, rival.template, others, rival.successes)
    known = store.record(template.id)
    if known is None or not known.template.suits(catalog):
        _put_unconfirmed(store, template, {agent: gained}, 1)
        return proven
    if (
        known.taught
        or known.state in ("retired", "pending")
        or known.agents.get(agent, 0) >= SUCCESSES_NEEDED
    ):
        store.count_use(template.id)
        return known.state == "active"
    agents = known.agents | {agent: known.agents.get(agent, 0) + gained}
    latest = dict(list(agents.items())[-_MOST_AGENTS:])
    _put_unconfirmed(store, template if proven else known.template, latest, known.successes + 1)
    return agents[agent] >= SUCCESSES_NEEDED


def displaced(store: TemplateStore, template: Template, binds: Binds | None, catalog: Catalog) -> list[str]:
    return [rival.template.id for rival in _rivals(store, template, binds, catalog)] if binds else []


def activate(store: TemplateStore, template: Template, displacing: list[str]) -> list[str]:
    """For the whole tenant, on feedback. Returns the templates that this retires."""
    known = store.record(template.id)
    if known and known.state == "active" and known.template.overrules:
        template = template.model_copy(update={"overrules": True})
    store.put(template, "active", taught=True, successes=known.successes if known else 0)
    return [rival for rival in displacing if store.retire(rival)]


def propose(store: TemplateStore, template: Template, proposal: TemplateProposal, catalog: Catalog) -> bool:
    """False if it serves the tenant already, and so has nothing to wait for."""
    known = store.record(template.id)
    if known and known.state == "active" and known.taught and known.template.suits(catalog):
        return False
    store.put(template, "pending", taught=False, successes=0, proposal=proposal)
    return True


def approve(store: TemplateStore, record: TemplateRecord, catalog: Catalog, most_examples: int) -> list[str]:
    """A curator's word for a template that waits, or that nobody has confirmed. Returns those it retires."""
    template, proposal = record.template, record.proposal
    if record.state == "retired" or not template.suits(catalog):
        raise InputError(
            f"template {template.id} is retired or suspended; give feedback on a request instead"
        )
    retired = activate(store, template, proposal.displaces if proposal else [])
    if proposal and proposal.example and most_examples:
        store.add_example(
            catalog[template.tool], proposal.example, proposal.agent, template.id, most_examples
        )
    return retired


def _put_unconfirmed(
    store: TemplateStore, template: Template, agents: dict[str, int], successes: int
) -> None:
    if not agents:
        store.remove(template.id)
        return
    serves = max(agents.values()) >= SUCCESSES_NEEDED
    store.put(template, "active" if serves else "candidate", taught=False, successes=successes, agents=agents)


def _rivals(store: TemplateStore, template: Template, binds: Binds, catalog: Catalog) -> list[TemplateRecord]:
    """Those with the same wording that would make another call of this very request."""
    return [
        record
        for record in store.records(shape=template.shape)
        if record.template.id != template.id and record.state != "retired" and record.template.suits(catalog)
        if fits(record.template, binds)
    ]
