"""Fit the weights with which the binder scores its offers, on the requests in `eval/training`.

The model is log-linear over whole assignments. Each round searches for the best assignments under the
current weights, adds them to those found before, and raises the likelihood of the ones nearest the label.
"""

import argparse
import json
import tomllib
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from fit_probe import Sample, fit_probe
from scipy import optimize, sparse

from reach_router.catalog.project import project_in_memory, read_project
from reach_router.catalog.schema import value_at
from reach_router.core.progress import track
from reach_router.core.settings import EncoderSettings
from reach_router.language.clock import Clock
from reach_router.language.request import Request
from reach_router.language.text import Text
from reach_router.matching.arguments.assignment import Assignment, assign, shortlist
from reach_router.matching.arguments.binder import Binder
from reach_router.matching.arguments.offers.offer import Offer
from reach_router.matching.arguments.probe import CALLING_CARD, FILE, Probe
from reach_router.matching.arguments.scene import Scene
from reach_router.matching.arguments.scoring import weights_file
from reach_router.matching.arguments.semantics import Semantics
from reach_router.matching.retrieval.encoders import load_encoder
from reach_router.matching.retrieval.encoding import Encoding

TRAINING = Path(__file__).parent / "training"
PACKAGE = Path(__file__).parents[1] / "router/reach_router/matching/arguments"
PRIORS = tomllib.loads((TRAINING / "priors.toml").read_text(encoding="utf-8"))
FOLDS = 4
ROUNDS = 3
PULL = 1.0  # toward the priors
SMALLEST_WEIGHT = 0.03


@dataclass
class Source:
    group: str
    binder: Binder
    scene: Scene
    semantics: Semantics
    encode: Callable[[], Encoding]
    label: dict[str, Any]


@dataclass
class Row:
    group: str
    scene: Scene
    offers: list[Offer]
    label: dict[str, Any]
    found: dict[frozenset[int], tuple[int, Counter[str]]] = field(default_factory=dict)

    def faults(self, assignment: Assignment) -> int:
        values = assignment.values()
        wanted = {slot: value_at(self.label, slot.parameter) for slot in self.scene.profile.slots}
        # A wrong value is both one invented and one missed.
        return sum(
            (slot in values) + (value is not None)
            for slot, value in wanted.items()
            if not same(values.get(slot), value)
        )

    def is_right(self, offer: Offer) -> bool:
        for slot, value in offer.values.items():
            wanted = value_at(self.label, slot.parameter)
            if wanted is None or not any(
                same(value, one) for one in (wanted, *(wanted if slot.parameter.many else ()))
            ):
                return False
        return True

    def search(self, weights: dict[str, float], bonus: float | None = None) -> list[Assignment]:
        """With a `bonus`, among the right offers alone."""
        offers = [offer for offer in self.offers if bonus is None or self.is_right(offer)]
        for offer in offers:
            offer.score = bonus or 0.0
        return assign(self.scene, shortlist(offers, weights), weights)


def same(given: Any, wanted: Any) -> bool:
    if isinstance(given, list) and isinstance(wanted, list):
        return len(given) == len(wanted) and all(map(same, given, wanted))
    return (
        given.lower() == wanted.lower()
        if isinstance(given, str) and isinstance(wanted, str)
        else given == wanted
    )


def read_lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def labelled_requests() -> Iterator[tuple[str, Binder, dict[str, Any]]]:
    encoder = load_encoder(EncoderSettings())
    for path in sorted(TRAINING.glob("*.jsonl")):
        for entry in read_lines(path):
            binder = Binder(project_in_memory([entry["tool"]], (), (), None).draft.finish(), encoder, None)
            shared = {"tool": entry["tool"]["tool"], "now": entry["now"]}
            yield from (
                (f"{path.stem}/{shared['tool']}", binder, shared | case) for case in entry["requests"]
            )
    for path in sorted(TRAINING.glob("*/cases.jsonl")):
        binder = Binder(read_project(path.parent).draft.finish(), encoder, None)
        yield from ((f"projects/{case['tool']}", binder, case) for case in read_lines(path) if case["tool"])


def read_sources() -> list[Source]:
    encode = cache(load_encoder(EncoderSettings()).encode)
    sources = []
    for group, binder, case in track(list(labelled_requests()), "Reading"):
        request = Request(Text(case["text"]), Clock(datetime.fromisoformat(case["now"])))
        encoding = partial(encode, request.text.plain)
        sources.append(
            Source(group, binder, *binder.look(case["tool"], request, encoding), encoding, case["arguments"])
        )
    return sources


def rows_for(sources: list[Source], probes: Callable[[Source], Probe | None]) -> list[Row]:
    rows = []
    for source in track(sources, "Offering"):
        source.semantics.probe = probes(source)
        offers = source.binder.offers(source.scene, source.semantics, source.encode)
        rows.append(Row(source.group, source.scene, offers, source.label))
    return rows


def probe_sample(source: Source, row: Row) -> Sample:
    """The label's values stand where the best of the right offers put them."""
    semantics = source.semantics
    targets = np.zeros((len(row.scene.profile.slots), len(semantics.piece_vectors), 3), np.float32)
    found = row.search(PRIORS, bonus=20.0)[0]
    for offer in found.offers:
        if pieces := semantics.pieces(offer.start, offer.end):
            for slot in offer.values:
                targets[slot.index, pieces.start, 0] = targets[slot.index, pieces.stop - 1, 2] = 1
                targets[slot.index, pieces.start : pieces.stop, 1] = 1
    located = [
        slot.index
        for slot in row.scene.profile.slots
        if found.filled & slot.bit or value_at(row.label, slot.parameter) is None
    ]
    return Sample(semantics.piece_vectors, semantics.senses.described[located], targets[located])


def fold_of(group: str) -> int:
    return zlib.crc32(group.encode()) % FOLDS


def fit(rows: list[Row], priors: dict[str, float]) -> dict[str, float]:
    weights = dict(priors)
    for round_number in range(1, ROUNDS + 1):
        for row in track(rows, f"Round {round_number}"):
            for assignment in row.search(weights) + row.search(weights, bonus=20.0)[:4]:
                offers = (*assignment.offers, *assignment.struck)
                if (key := frozenset(map(id, offers))) not in row.found:
                    features: Counter[str] = Counter()
                    for part in (*(offer.features for offer in offers), *assignment.moves):
                        features.update(part)
                    row.found[key] = row.faults(assignment), features
        weights = maximize_likelihood(rows, priors, weights)
    return {
        name: round(weight, 2) for name, weight in sorted(weights.items()) if abs(weight) >= SMALLEST_WEIGHT
    }


def maximize_likelihood(
    rows: list[Row], priors: dict[str, float], start: dict[str, float]
) -> dict[str, float]:
    columns = {name: index for index, name in enumerate(priors)}
    indices, values, pointers, best = [], [], [0], []
    for row in rows:
        fewest = min(faults for faults, _ in row.found.values())
        for faults, features in row.found.values():
            indices += [columns.setdefault(name, len(columns)) for name in features]
            values += features.values()
            pointers.append(len(indices))
            best.append(faults == fewest)
    matrix = sparse.csr_array((values, indices, pointers), shape=(len(best), len(columns)))
    sizes = [len(row.found) for row in rows]
    firsts = np.cumsum([0, *sizes[:-1]])
    prior = np.array([priors.get(name, 0.0) for name in columns])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = matrix @ weights
        right = np.where(best, scores, -np.inf)
        total, right_total = np.logaddexp.reduceat(scores, firsts), np.logaddexp.reduceat(right, firsts)
        excess = np.exp(scores - np.repeat(total, sizes)) - np.exp(right - np.repeat(right_total, sizes))
        drift = weights - prior
        return (total - right_total).sum() + PULL * drift @ drift, matrix.T @ excess + 2 * PULL * drift

    initial = np.array([start.get(name, 0.0) for name in columns])
    fitted = optimize.minimize(loss, initial, jac=True, method="L-BFGS-B", options={"maxiter": 150})
    return dict(zip(columns, fitted.x.tolist(), strict=True))


def fit_and_report(rows: list[Row], checking: bool, probed: bool) -> None:
    weights = fit([row for row in rows if not (checking and fold_of(row.group) == 0)], PRIORS)
    if not checking:
        written = json.dumps(weights, ensure_ascii=False, indent=0) + "\n"
        (PACKAGE / weights_file(probed)).write_text(written, encoding="utf-8")
    right: dict[str, list[bool]] = {}
    for row in rows:
        if not checking or fold_of(row.group) == 0:
            right.setdefault(row.group.partition("/")[0], []).append(row.faults(row.search(weights)[0]) == 0)
    for name, outcomes in right.items():
        print(
            f"{weights_file(probed)}, {name}: {100 * np.mean(outcomes):.1f}% of {len(outcomes)} wholly right"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--check", action="store_true", help="score a quarter of the tools, held out; write nothing"
    )
    checking = parser.parse_args().check
    sources = read_sources()
    rows = rows_for(sources, lambda source: None)
    fit_and_report(rows, checking, probed=False)
    english = [
        pair
        for pair in zip(sources, rows, strict=True)
        if pair[0].scene.text.language == "en" and pair[0].scene.profile.slots
    ]
    samples = [(fold_of(source.group), probe_sample(source, row)) for source, row in english]
    # The weights must see what the probe says of tools that it never saw.
    probes = [
        fit_probe([sample for fold, sample in samples if fold != left_out]) for left_out in range(FOLDS)
    ]
    rows = rows_for([source for source, _ in english], lambda source: probes[fold_of(source.group)])
    fit_and_report(rows, checking, probed=True)
    if not checking:
        arrays = fit_probe([sample for _, sample in samples]).arrays
        arrays["card"] = load_encoder(EncoderSettings()).encode(CALLING_CARD).vector
        np.savez_compressed(
            PACKAGE / FILE, **{name: array.astype(np.float16) for name, array in arrays.items()}
        )


if __name__ == "__main__":
    main()
