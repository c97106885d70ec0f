"""How a template becomes active, and what it displaces."""

from reach_router.catalog.catalog import Catalog
from reach_router.routing.learning.matching import fits
from reach_router.routing.learning.splits import Binds
from reach_router.routing.learning.store import Record, State, Store
from reach_router.routing.learning.template import Template

_SUCCESSES_NEEDED = 2


def note_success(store: Store, template: Template, binds: Binds, catalog: Catalog) -> None:
    """Of a read. Successes that disagree start each other's count anew, and never outweigh feedback."""
    rivals = _rivals(store, template, binds, catalog)
    if any(rival.taught for rival in rivals):
        return
    for rival in rivals:
        store.remove(rival.template.id)
    known = store.record(template.id)
    if known and not known.template.suits(catalog):
        known = None
    if known and known.state != "candidate":
        store.count_use(template.id)
        return
    successes = known.successes + 1 if known else 1
    state: State = "active" if successes >= _SUCCESSES_NEEDED else "candidate"
    store.put(template, state, taught=False, successes=successes)


def activate(store: Store, template: Template, binds: Binds | None, catalog: Catalog) -> list[str]:
    """On feedback. Returns the templates that this retires."""
    rivals = _rivals(store, template, binds, catalog) if binds else []
    known = store.record(template.id)
    if known and known.state == "active" and known.template.overrules:
        template = template.model_copy(update={"overrules": True})
    store.put(template, "active", taught=True, successes=known.successes if known else 0)
    return [rival.template.id for rival in rivals if store.retire(rival.template.id)]


def _rivals(store: Store, template: Template, binds: Binds, catalog: Catalog) -> list[Record]:
    """Those with the same wording that would make another call of this very request."""
    return [
        record
        for record in store.records(shape=template.shape)
        if record.template.id != template.id and record.state != "retired" and record.template.suits(catalog)
        if fits(record.template, binds)
    ]
