"""Which requests the network is fitted on, and for how long."""

from collections.abc import Iterator
from pathlib import Path
from random import Random

import torch

from fitting import corpus
from fitting.corpus import Group, Row
from fitting.markup import MarkedWords
from fitting.model import Network
from fitting.samples import samples_of
from fitting.training import Batch, batches, train
from fitting.variants import Variants, with_clause

# The variant of the catalogues for each epoch of each stage. 0 is as they were written.
EPOCHS = {"frozen": (1, 0, 2, 3), "tuned": (4, 0, 5, 7, 0)}
_CLAUSES_HELD_OUT = 8  # one order in this many
_VALIDATED = 5  # one held-out catalogue in this many is scored as the fit goes


def clause_rows(number: int, *, held_out: bool) -> Group:
    chance = Random(number)
    rows = [
        Row(None, with_clause([MarkedWords(order)], clause, chance))
        for index, (order, clauses) in enumerate(corpus.clauses())
        if (index % _CLAUSES_HELD_OUT == 0) == held_out
        for clause in clauses
    ]
    return Group("clauses", [], rows)


def epochs(data: Path, numbers: tuple[int, ...]) -> Iterator[list[Batch]]:
    """Each epoch has another variant of every marked-up catalogue."""
    marked = [group for group in corpus.catalogues() if not group.held_out]
    variants = Variants(marked, corpus.seal_parameters(data))
    plain = [*corpus.projects(), *corpus.functions(), *corpus.seal(data)]
    fixed = [samples_of(group) for group in plain if not group.held_out]
    written = list(map(samples_of, marked))
    for epoch, number in enumerate(numbers):
        chance = Random(f"{numbers} {epoch}")
        varied = [samples_of(variants.of(group, number)) for group in marked] if number else list(written)
        # Drills are the plain wordings that people use most, so they come twice.
        varied += (
            samples_of(variants.of(group, -2 - epoch)) for group in marked if group.name.startswith("drill-")
        )
        clauses = clause_rows(epoch, held_out=False)
        copies = [*varied, samples_of(clauses), *fixed[epoch % 2 :: 2]]
        steps = list(batches(copies, chance))
        chance.shuffle(steps)
        yield steps


def fit_network(data: Path, work: Path) -> Network:
    torch.manual_seed(0)
    network = Network()
    unseen = [group for group in corpus.catalogues() if group.held_out][::_VALIDATED]
    held_out = list(batches(list(map(samples_of, [*unseen, clause_rows(0, held_out=True)])), Random(0)))
    for stage, numbers in EPOCHS.items():
        steps = [step for epoch in epochs(data, numbers) for step in epoch]
        train(network, steps, held_out, work / f"{stage}.pt", frozen=stage == "frozen")
    return network.eval()
