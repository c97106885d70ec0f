"""Which requests the network is fitted on, and for how long."""

from collections.abc import Collection, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from random import Random

import torch

from fitting import corpus
from fitting.corpus import Group, Row
from fitting.markup import MarkedWords
from fitting.model import Network
from fitting.samples import Samples, samples_of
from fitting.shipped import shipped_network
from fitting.training import BATCHES_A_STEP, Batch, batches, train
from fitting.variants import Variants, with_clause

# The variant of the catalogues for each epoch of each stage. 0 is as they were written.
EPOCHS = {"frozen": (1, 0, 2, 3), "tuned": (4, 0, 5, 7, 0)}
FURTHER_EPOCHS = {"further": (8, 0, 9, 0)}
_CLAUSES_HELD_OUT = 8  # one order in this many
_VALIDATED = 10  # one held-out catalogue in this many is scored as the fit goes


def clause_rows(number: int, *, held_out: bool) -> Group:
    chance = Random(number)
    rows = [
        Row(None, with_clause([MarkedWords(order)], clause, chance))
        for index, (order, clauses) in enumerate(corpus.clauses())
        if (index % _CLAUSES_HELD_OUT == 0) == held_out
        for clause in clauses
    ]
    return Group("clauses", [], rows)


def epochs(data: Path, numbers: tuple[int, ...], new: Collection[str]) -> Iterator[list[Batch]]:
    """Each epoch has another variant of every marked-up catalogue."""
    marked = [group for group in corpus.catalogues() if not group.held_out]
    variants = Variants(marked, corpus.seal_parameters(data))
    plain = [*corpus.projects(), *corpus.functions(), *corpus.seal(data)]
    fixed = _samples([group for group in plain if not group.held_out])
    written = _samples(marked)
    # With no new ones, the drills come twice: they are the plain wordings that people use most.
    twice = [group for group in marked if (group.name in new if new else group.name.startswith("drill-"))]
    for epoch, number in enumerate(numbers):
        chance = Random(f"{numbers} {epoch}")
        varied = [variants.of(group, number) for group in marked if number]
        varied += (variants.of(group, -2 - epoch) for group in twice)
        copies = _samples([clause_rows(epoch, held_out=False), *varied])
        steps = list(batches([*copies, *(() if number else written), *fixed[epoch % 2 :: 2]], chance))
        chance.shuffle(steps)
        yield steps


def _samples(groups: list[Group]) -> list[Samples]:
    with ProcessPoolExecutor() as pool:
        return list(pool.map(samples_of, groups))


def fit_network(data: Path, work: Path, new: Collection[str] = ()) -> Network:
    """Given the names of `new` catalogues, it goes on from the network that ships."""
    unseen = [group for group in corpus.catalogues() if group.held_out][::_VALIDATED]
    held_out = list(batches(_samples([*unseen, clause_rows(0, held_out=True)]), Random(0)))
    stages = {
        stage: [step for epoch in epochs(data, numbers, new) for step in epoch]
        for stage, numbers in (FURTHER_EPOCHS if new else EPOCHS).items()
    }
    torch.manual_seed(0)
    torch.set_num_threads(max(1, torch.get_num_threads() // BATCHES_A_STEP))
    network = shipped_network() if new else Network()
    for stage, steps in stages.items():
        train(network, steps, held_out, work / f"{stage}.pt", frozen=stage == "frozen")
    return network.eval()
