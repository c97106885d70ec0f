"""Reach's time in passes of the bare encoder, beside semantic-router's if that is installed."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path

import generated
from generated import LONG_REQUESTS, long_request
from run import write_project
from suites import EVAL, SUITES
from table import data_folder, print_header, print_row
from timing import MODEL, TEN_WORDS, PassTimes, in_passes

from reach_router import Caller, Router
from reach_router.matching.retrieval.encoders import DEFAULT_REVISION

_MOST_REQUESTS = 1_000
_IN_A_ROW = 25
_WARM_UP = ("what can you do?", "你能做什么？")
_RULES, _SYNONYMS, _RULED_TOOLS = 5_000, 20_000, 100
_BARE_START = """
import sys, huggingface_hub, numpy, onnxruntime, tokenizers
tokenizer, graph = (
    huggingface_hub.hf_hub_download(sys.argv[1], name, revision=sys.argv[2], local_files_only=True)
    for name in ("tokenizer.json", "onnx/model_quantized.onnx")
)
ids = numpy.array([tokenizers.Tokenizer.from_file(tokenizer).encode("show my orders").ids])
feed = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": numpy.zeros_like(ids)}
onnxruntime.InferenceSession(graph).run(None, feed)
"""


def _open(suite: str, data: Path) -> tuple[Router, list[str]]:
    [part] = SUITES[suite](data, "test")
    project = part.catalogue
    if not isinstance(project, Path):
        project = write_project(EVAL / ".reach" / f"{suite}-test", project)
    router = Router.load(project)
    for text in _WARM_UP:
        router.route(text)
    texts = list(dict.fromkeys(case.text for case in part.cases))
    return router, texts[:: max(1, len(texts) // _MOST_REQUESTS)]


def _both_ways(
    texts: list[str], works: dict[str, Callable[[str], object]]
) -> Iterator[tuple[str, PassTimes]]:
    """On a half each, so that no text is seen twice."""
    yield from in_passes(texts[::2], works).items()
    for name, passes in in_passes(texts[1::2], works, _IN_A_ROW).items():
        yield f"{name}, {_IN_A_ROW} in a row", passes


def routing(data: Path, _: Path) -> Iterator[tuple[str, PassTimes]]:
    for suite in ("clinc-10", "snips-70", "shop"):
        router, texts = _open(suite, data)
        works: dict[str, Callable[[str], object]] = {f"`route` on `{suite}`": router.route}
        if suite == "clinc-10" and find_spec("semantic_router"):
            import peer

            works[f"semantic-router on `{suite}`"] = peer.open_peer(SUITES[suite](data, "test")[0], "sum")
        yield from _both_ways(texts, works) if len(texts) > 100 else in_passes(texts, works).items()


def _github(data: Path, scratch: Path) -> tuple[Path, list[str]]:
    part = max(SUITES["servers"](data, "test"), key=lambda server: len(server.catalogue))
    return write_project(scratch / "github", part.catalogue), [case.text for case in part.cases]


def imported(data: Path, scratch: Path) -> Iterator[tuple[str, PassTimes]]:
    project, texts = _github(data, scratch)
    with Router.load(project) as router:
        for text in _WARM_UP:
            router.route(text)
        yield from in_passes(texts, {"`route` on GitHub's server": router.route}, unit_text=TEN_WORDS).items()


def long(data: Path, scratch: Path) -> Iterator[tuple[str, PassTimes]]:
    """The slowest shape of request, each by the median of three lengths near the limit."""
    for name, project in (("`shop`", EVAL.parent), ("GitHub's server", _github(data, scratch)[0])):
        with Router.load(project) as router:
            shapes = {}
            for shape in LONG_REQUESTS:
                texts = [long_request(shape, length) for length in (8_000, 7_990, 7_980)]
                shapes |= in_passes(texts, {shape: router.route}, unit_text=TEN_WORDS)
        worst = max(shapes, key=lambda shape: shapes[shape].median)
        yield f"8,000 characters on {name}, at worst ({worst})", shapes[worst]


def tables(_: Path, scratch: Path) -> Iterator[tuple[str, PassTimes]]:
    project = write_project(scratch / "tables", generated.tools(_RULED_TOOLS, examples=2, free_text=True))
    written = {
        "rules": generated.rules(_RULES, _RULED_TOOLS),
        "synonyms": generated.synonyms(_SYNONYMS, _RULED_TOOLS),
    }
    (project / "rules").mkdir()
    (project / "rules/tables.json").write_text(json.dumps(written), encoding="utf-8")
    with Router.load(project) as router:
        taught = router.ask("dig out dental invoice 4711 right away")
        router.feedback(taught.request_id, tool="dental.invoice.get", arguments={"invoiceId": "4711"})
        hits = {
            "rule": generated.rule_hits(_MOST_REQUESTS, _RULES, _RULED_TOOLS),
            "template": [f"dig out dental invoice {5_000 + n} right away" for n in range(_MOST_REQUESTS)],
        }
        for stage, texts in hits.items():
            yield from _both_ways(texts, {f"a {stage} hit": router.route})
            if stray := [text for text in texts if router.route(text).stage != stage]:
                sys.exit(f"no {stage} decided {stray[0]!r}")


def executor(_: Path, scratch: Path) -> Iterator[tuple[str, PassTimes]]:
    tool = {
        "tool": "name.split",
        "description": "Split a file name",
        "effect": "read",
        "parameters": {"type": "object", "properties": {"p": {"type": "string"}}, "required": ["p"]},
        "execution": {"type": "python", "function": "os.path:splitext"},
    }
    project = write_project(scratch / "executor", [tool])
    (project / "rules").mkdir()
    grant = {"role": "reader", "tools": ["name.*"], "when": "size(args.p) < 500", "mask": ["phone"]}
    (project / "rules/policy.json").write_text(json.dumps({"policy": [grant]}), encoding="utf-8")
    caller = Caller("bench", roles=["reader"])
    with Router.load(project) as router:

        def call(text: str) -> None:
            if error := router.call("name.split", {"p": text}, caller=caller).error:
                sys.exit(error.message)

        texts = [text for text, _ in generated.requests(_MOST_REQUESTS, _RULED_TOOLS)]
        yield from _both_ways(texts, {"the executor, for a read": call})


def batches(data: Path, _: Path) -> Iterator[tuple[str, str]]:
    for suite in ("clinc-10", "snips-70"):
        router, texts = _open(suite, data)
        now = router.route(texts[0]).now
        ratios = []
        for _ in range(5):
            started = time.perf_counter()
            alone = [router.route(text, now=now) for text in texts]
            between = time.perf_counter()
            together = router.route_many(texts, now=now)
            ratios.append((between - started) / (time.perf_counter() - between))
        varying = {"request_id": True, "trace": {"timings_ms"}}
        if [one.model_dump(exclude=varying) for one in alone] != [
            one.model_dump(exclude=varying) for one in together
        ]:
            sys.exit("route_many decided otherwise than route")
        yield f"`route_many` on `{suite}`, speed beside a loop", f"{statistics.median(ratios):.2f}×"


def start(data: Path, scratch: Path) -> Iterator[tuple[str, str]]:
    for name in ("index", "rules"):
        shutil.copytree(EVAL.parent / name, scratch / "shop" / name)
    github, asked = str(_github(data, scratch)[0]), "list the open issues of acme/api"
    route = ["-m", "reach_router", "route", "--project"]
    load = "import sys, reach_router; reach_router.Router.load(sys.argv[1]).route(sys.argv[2])"
    commands = {
        "bare": ["-c", _BARE_START, MODEL, DEFAULT_REVISION],
        "`reach route` on `shop`": [
            *route,
            str(scratch / "shop"),
            "any orders for customer 12345 this week?",
        ],
        "the same in Chinese": [
            *route,
            str(scratch / "shop"),
            "帮我看看用户 12345 最近一周有没有待发货的订单",
        ],
        "`reach route` on GitHub's server": [*route, github, asked],
        "`Router.load` and `route` on it": ["-c", load, github, asked],
    }
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(8):
        for name, command in commands.items():
            started = time.perf_counter()
            subprocess.run([sys.executable, *command], env=environment, capture_output=True, check=True)
            seconds[name].append(time.perf_counter() - started)
    medians = {name: statistics.median(times[1:]) for name, times in seconds.items()}
    bare = medians.pop("bare")
    for name, median in medians.items():
        yield f"{name}, beside the bare encoder's start", f"{median / bare:.2f}× ({median:.2f} s)"


def main() -> None:
    parts = {part.__name__: part for part in (routing, imported, long, tables, executor, batches, start)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(parts)}; by default all")
    parser.add_argument("--data", type=data_folder, required=True, help="the folder that download.py filled")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {min(unknown)!r}")
    print_header(["Work", "median", "P99", "a pass, ms"])
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.parts or parts:
            for work, figures in parts[name](options.data, Path(scratch)):
                cells = (
                    [f"{figure:.2f}" for figure in figures]
                    if isinstance(figures, PassTimes)
                    else [figures, "", ""]
                )
                print_row([work, *cells])


if __name__ == "__main__":
    main()
