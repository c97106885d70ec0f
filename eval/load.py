"""Time and peak memory of loading a suite's catalogue, beside those of only encoding its texts."""

import argparse
import json
import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from run import write_project
from suites import SUITES
from table import data_folder, print_header, print_row

from reach_router import Router
from reach_router.catalog.tool import Tool
from reach_router.core.settings import Settings
from reach_router.matching.retrieval.encoders import load_encoder


def _encode(project: Path) -> float:
    tools = map(Tool.model_validate, json.loads((project / "index/tools.json").read_text(encoding="utf-8")))
    texts = [text for tool in tools for text in [one.text for one in tool.examples] or [tool.description]]
    encoder = load_encoder(Settings().encoder)
    started = time.perf_counter()
    for text in texts:
        encoder.encode(text, "passage")
    return time.perf_counter() - started


def _load(project: Path) -> float:
    """Up to the first decision, so that work put off until then counts."""
    started = time.perf_counter()
    Router.load(project).route("what can you do?")
    return time.perf_counter() - started


def peak_megabytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // (
        2**20 if sys.platform == "darwin" else 2**10
    )


def _with_peak(step: Callable[[Path], float], project: Path) -> tuple[float, int]:
    return step(project), peak_megabytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", nargs="?", default="clinc-full", choices=SUITES, metavar="SUITE")
    parser.add_argument("--data", type=data_folder, required=True, help="the folder that download.py filled")
    options = parser.parse_args()
    parts = SUITES[options.suite](options.data, "test")
    tools = parts[0].catalogue
    if len(parts) > 1 or isinstance(tools, Path):
        parser.error(f"{options.suite} is not one catalogue of a public set")
    print_header(["Step", "seconds", "of encoding", "peak MB"])
    times = []
    with tempfile.TemporaryDirectory() as folder:
        project = write_project(Path(folder), tools)
        for name, step in (("encoding alone", _encode), ("first load", _load), ("cached load", _load)):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh_process:
                seconds, peak = fresh_process.submit(_with_peak, step, project).result()
            times.append(seconds)
            print_row([name, f"{seconds:.2f}", f"{seconds / times[0]:.2f}×", peak])


if __name__ == "__main__":
    main()
