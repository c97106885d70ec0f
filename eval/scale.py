"""Build time, memory, speed and recall on generated catalogues of growing size."""

import argparse
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

import generated
from load import peak_megabytes
from run import write_project
from table import print_header, print_row
from timing import in_passes, seconds_on_all_cores

from reach_router import Router
from reach_router.matching.retrieval import heads
from reach_router.matching.retrieval.sources import gather

_REQUESTS = 300
_NEW_TOOL = {"tool": "kettle.boil", "description": "Boil the kettle", "examples": ["put the kettle on"]}


def _top_ten(router: Router, texts: list[str]) -> list[list[str]]:
    return [[one.tool for one in router.route(text, top_n=10).candidates] for text in texts]


def _measure(count: int, folder: Path) -> list[object]:
    project = write_project(folder / str(count), generated.tools(count))
    started = time.perf_counter()
    router = Router.load(project)
    build, peak = time.perf_counter() - started, peak_megabytes()
    indexed = (source.text for tool in router.tools for source in gather(tool, ()).texts)
    bare = seconds_on_all_cores(list(dict.fromkeys(indexed)))

    texts, labels = map(list, zip(*generated.requests(_REQUESTS, count), strict=True))
    router.route("show the dental invoice 1")
    speed = in_passes(texts, {"route": router.route})["route"]
    found = _top_ten(router, texts)
    top1 = 100 * sum(ten[0] == label for ten, label in zip(found, labels, strict=True)) / len(texts)

    router.approvals()  # opens the database, which is no part of adding a tool
    started = time.perf_counter()
    router.register(_NEW_TOOL)
    adding = time.perf_counter() - started
    router.unregister(_NEW_TOOL["tool"])

    with mock.patch.object(heads, "_CELLS", 50 * count):  # more than there are: every text is compared
        exact = _top_ten(router, texts)
    recall = 10 * sum(len({*ten} & {*best}) for ten, best in zip(found, exact, strict=True)) / len(texts)

    write_project(project, generated.tools(count, free_text=True))
    router.reload()
    harder = in_passes(texts, {"route": router.route})["route"]
    passes = [f"{one.median:.2f}" for one in (speed, harder)]
    added = f"{adding:.2f} s, {1000 * adding / speed.pass_ms:.0f} passes"
    return [f"{count:,}", f"{build:.0f} s, {build / bare:.2f}× encoding", peak, added, *passes, top1, recall]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[1_000, 10_000], help="numbers of tools")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the caches, so that builds are warm")
    options = parser.parse_args()
    if not all(300 <= size <= generated.MOST_TOOLS for size in options.sizes):
        parser.error(f"a size is from 300 to {generated.MOST_TOOLS:,}")
    times = ["`route`, passes", "with free text"]
    print_header(["Tools", "build", "peak MB", "adding one", *times, "`top1`", "top-10 recall"])
    with tempfile.TemporaryDirectory() as folder:
        for size in options.sizes:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh_process:
                print_row(fresh_process.submit(_measure, size, options.keep or Path(folder)).result())


if __name__ == "__main__":
    main()
