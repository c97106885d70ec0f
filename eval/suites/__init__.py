"""Every suite, by name."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from reach_router.evaluation.dataset import Case
from suites.bfcl import bfcl
from suites.dates import dates
from suites.intents import banking, clinc, toole
from suites.servers import servers
from suites.sgd import sgd
from suites.slots import smp, snips
from suites.suite import Split, SuitePart, read_json_lines

# A builder gives no parts for a split that its set does not have.
Builder = Callable[[Path, Split], list[SuitePart]]

EVAL = Path(__file__).resolve().parents[1]


def _test_only(build: Callable[[Path], list[SuitePart]]) -> Builder:
    return lambda data, split: build(data) if split == "test" else []


def _project(name: str, folder: Path | None = None) -> Builder:
    def build(data: Path) -> list[SuitePart]:
        rows = read_json_lines(EVAL / "projects" / name / "cases.jsonl")
        return [SuitePart(folder or EVAL / "projects" / name, [Case.model_validate(row) for row in rows])]

    return _test_only(build)


def _withheld(build: Builder) -> Builder:
    """The suite without every fourth tool, whose requests become out of scope."""

    def without_a_quarter(data: Path, split: Split) -> list[SuitePart]:
        (part,) = build(data, split)
        assert isinstance(part.catalogue, list)
        gone = set(sorted(spec["tool"] for spec in part.catalogue)[::4])
        cases = [Case(text=case.text, tool=None) if case.tool in gone else case for case in part.cases]
        return [SuitePart([spec for spec in part.catalogue if spec["tool"] not in gone], cases)]

    return without_a_quarter


SUITES: dict[str, Builder] = {
    "clinc-10": partial(clinc, full=False),
    "clinc-full": partial(clinc, full=True),
    "banking-10": partial(banking, full=False),
    "banking-full": partial(banking, full=True),
    "toole": toole,
    "snips-70": snips,
    "smp": smp,
    "bfcl": _test_only(bfcl),
    "sgd": sgd,
    "dates": _test_only(dates),
    "servers": _test_only(servers),
    "misread": _project("misread"),
    "tricky": _project("tricky"),
    "shop": _project("shop", EVAL.parent),
    "clinic": _project("clinic"),
    "fleet": _project("fleet"),
    "smp-withheld": _withheld(smp),
    "toole-withheld": _withheld(toole),
    "banking-full-withheld": _withheld(partial(banking, full=True)),
}
