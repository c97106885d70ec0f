"""Fit everything that ships: the network, then the small models. It needs the `models` extra."""

import argparse
from itertools import chain
from pathlib import Path

from fitting import deciders, trials
from fitting.asides import fit_asides
from fitting.export import export
from fitting.fused import write_fused_graph
from fitting.network import fit_network

from reach_router.routing import blas


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that download.py fills")
    start = parser.add_mutually_exclusive_group()
    start.add_argument("--keep-network", action="store_true", help="fit all but the network")
    start.add_argument(
        "--new", type=Path, nargs="+", default=[], metavar="FILE",
        help="catalogues that were added: go on from the network that ships, and show it these twice",
    )  # fmt: skip
    parser.add_argument(
        "--work", type=Path, default=Path(__file__).parent / ".reach/fit",
        help="where a fit is saved as it goes. A stopped one goes on from there; empty it to start again",
    )  # fmt: skip
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    if not options.keep_network:
        export(fit_network(options.data, options.work, {path.stem for path in options.new}))
    write_fused_graph()
    fit_asides()
    with blas.one_thread:  # as when routing; on such small matrices, more threads only wait
        routed = deciders.retrieve(
            chain(trials.public(options.data), trials.written(options.data)), options.work
        )
        deciders.fit_ranker(routed)
        deciders.fit_reranker(routed)
        deciders.fit_judge(routed)


if __name__ == "__main__":
    main()
