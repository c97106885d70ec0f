"""Input at each limit must be served, and input past it refused quickly, by the limit's name.

Each case has a fresh process, with a cap on its memory and time. Linux only. Exits with 1 if one fails.
"""

# Not `limits.py`: that would hide the library of that name from the other scripts of this folder.

import argparse
import json
import os
import re
import resource
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial, reduce
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, islice, product
from pathlib import Path
from threading import Thread
from typing import Any

from generated import LONG_REQUESTS, long_request
from servers import copy_of_shop, new_key, serving
from table import print_header, print_row

from reach_router import ReachError, Result, Router
from reach_router.core.settings import Limits

_LIMITS = Limits()
_FULL_CATALOGUE = "tools"
_QUICK_SECONDS = {"tools": 15.0}  # files must be parsed to be counted
_USUAL_QUICK_SECONDS = 1.0


class NotServed(Exception):
    """The input was refused, or served wrongly."""


@dataclass
class LimitTrial:
    """One kind of input, ready to be tried at any size."""

    attempt: Callable[[int], str]  # of a size: says what was served, or raises
    pid: int = field(default_factory=os.getpid)  # the process that does the work


def _data(result: Result) -> Any:
    if result.error:
        raise NotServed(result.error.message)
    return result.data


def _expect(found: object, expected: object) -> None:
    if found != expected:
        raise NotServed(f"served wrongly: {found!r:.80}")


@contextmanager
def _request(shape: str, shop: Path) -> Iterator[LimitTrial]:
    router = Router.load(shop, prepare=False)

    def attempt(length: int) -> str:
        return router.route(long_request(shape, length)).status

    yield LimitTrial(attempt)


@contextmanager
def _body(chunked: bool, shop: Path) -> Iterator[LimitTrial]:
    headers = {"Authorization": f"Bearer {new_key(shop, 'limits')}"}

    def attempt(size: int) -> str:
        call = b'{"tool": "ticket.create", "arguments": {"subject": "Late"}, "now": null%b}'
        body = call % (b" " * (size - len(call % b"")))
        connection = HTTPConnection(url.removeprefix("http://"))
        with suppress(ConnectionError):  # a refusal may come before all is sent
            connection.request("POST", "/v1/tools/execute", iter([body]) if chunked else body, headers)
        reply = connection.getresponse()
        if error := json.load(reply).get("error"):
            raise NotServed(error["message"])
        return str(reply.status)

    with serving(shop) as (server, url):
        yield LimitTrial(attempt, server.pid)


@contextmanager
def _catalogue(shop: Path) -> Iterator[LimitTrial]:
    actions = ["list", "count", "export", "archive", "approve"]
    things = ["invoices", "parcels", "tickets", "contracts", "meters", "rooms", "badges", "loans", "tyres"]

    def attempt(size: int) -> str:
        kinds = ((depot, *kind) for depot in count() for kind in product(actions, things))
        tools = [
            {"tool": f"depot{depot}.{thing}.{action}", "description": f"{action} {thing} of depot {depot}"}
            for depot, action, thing in islice(kinds, size - 1)
        ]
        tools.append({"tool": "weather.forecast", "description": "Get the weather forecast"})
        project = shop / f"catalogue-{size}"
        (project / "index").mkdir(parents=True)
        (project / "index/tools.json").write_text(json.dumps(tools))
        router = Router.load(project)
        _expect(router.route("what is the weather forecast").candidates[0].tool, "weather.forecast")
        return f"{len(router.tools):,} tools"

    yield LimitTrial(attempt)


@contextmanager
def _schema(nesting: str, shop: Path) -> Iterator[LimitTrial]:
    def around(inner: tuple[Any, Any], level: int) -> tuple[Any, Any]:
        schema, value = inner
        if level and nesting == "arrays":
            return {"type": "array", "items": schema}, [value]
        if level and nesting == "choices":
            return {"anyOf": [schema, {"type": "null"}]}, value
        return {"type": "object", "properties": {"size": schema}, "required": ["size"]}, {"size": value}

    def attempt(depth: int) -> str:
        schema, arguments = reduce(around, reversed(range(depth)), ({"type": "integer"}, 7))
        echo = {"type": "python", "function": "builtins:dict"}
        router = Router(
            [{"tool": "box.resize", "description": "Resize a box", "parameters": schema, "execution": echo}]
        )
        _expect(_data(router.call("box.resize", arguments)), arguments)
        return router.route("resize the box to size 7").status

    yield LimitTrial(attempt)


@contextmanager
def _plan(chained: bool, shop: Path) -> Iterator[LimitTrial]:
    def attempt(length: int) -> str:
        orders = ["880123", *(f"${{s{n}[0].id}}" if chained else "880123" for n in range(length - 1))]
        steps = [
            {"id": f"s{n}", "tool": "order.get", "arguments": {"orderId": o}} for n, o in enumerate(orders)
        ]
        data = _data(router.run_plan(steps))
        _expect([rows[0]["id"] for rows in data.values()], ["880123"] * length)
        return f"{len(data)} steps done"

    with Router.load(shop, prepare=False) as router:
        router.call("order.get", {"orderId": "880123"})
        yield LimitTrial(attempt)


class _SizedReply(BaseHTTPRequestHandler):
    """Answers /SIZE with that many bytes of JSON rows, and does not say how many will come."""

    ROW = b'{"id":7,"phone":"555"},'

    def do_GET(self) -> None:
        rows, spaces = divmod(int(self.path[1:]) - len(b"[{}]"), len(self.ROW))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(b"[" + self.ROW * rows + b" " * spaces + b"{}]")

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def _response(result: dict[str, Any], shop: Path) -> Iterator[LimitTrial]:
    def attempt(size: int) -> str:
        reply = router.call("rows.list", {"size": size})
        _expect(_data(reply)[0]["id"], 7)
        return f"{len(reply.data):,} rows"

    with ThreadingHTTPServer(("127.0.0.1", 0), _SizedReply) as downstream:
        Thread(target=downstream.serve_forever, daemon=True).start()
        tool = {
            "tool": "rows.list",
            "description": "List rows",
            "effect": "read",
            "parameters": {"type": "object", "properties": {"size": {"type": "integer"}}},
            "execution": {"type": "http", "url": f"http://127.0.0.1:{downstream.server_port}/{{size}}"},
        }
        with Router([tool | result]) as router:
            attempt(100)
            yield LimitTrial(attempt)
        downstream.shutdown()


# A case's name starts with its setting.
_CASES: dict[str, Callable[[Path], AbstractContextManager[LimitTrial]]] = {
    **{f"request_chars: {shape}": partial(_request, shape) for shape in LONG_REQUESTS},
    "body_bytes: declared": partial(_body, False),
    "body_bytes: chunked": partial(_body, True),
    _FULL_CATALOGUE: _catalogue,
    **{f"schema_depth: {kind}": partial(_schema, kind) for kind in ("objects", "arrays", "choices")},
    "plan_steps: side by side": partial(_plan, False),
    "plan_steps: a chain": partial(_plan, True),
    "response_bytes: whole": partial(_response, {}),
    "response_bytes: cut down": partial(_response, {"result": {"fields": ["id"], "maxItems": 20}}),
}


def _cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _peak_megabytes(pid: int) -> int:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) // 1024


def _measure(trial: LimitTrial, size: int) -> tuple[bool, str, float]:
    before = _cpu_seconds(trial.pid)
    try:
        served, outcome = True, trial.attempt(size)
    except (NotServed, ReachError) as refusal:
        served, outcome = False, str(refusal)
    return served, outcome, _cpu_seconds(trial.pid) - before


def _run_here(name: str, shop: Path, options: argparse.Namespace) -> bool:
    resource.setrlimit(resource.RLIMIT_DATA, (options.megabytes << 20,) * 2)
    setting = name.partition(":")[0]
    limit = getattr(_LIMITS, setting)
    with _CASES[name](shop) as trial:
        served, outcome, seconds = _measure(trial, limit + 1)
        refused = not served and f"limits.{setting}" in outcome
        passed = refused and seconds <= _QUICK_SECONDS.get(setting, _USUAL_QUICK_SECONDS)
        past = ["refused" if passed else f"FAILED: {'slow' if refused else outcome}", f"{seconds:.2f}"]
        at = ["not run", None]
        if name != _FULL_CATALOGUE or options.all_tools:
            served, outcome, seconds = _measure(trial, limit)
            at = [outcome if served else f"FAILED: {outcome}", f"{seconds:.2f}"]
            passed &= served
        print_row([name, f"{limit:,}", *at, *past, _peak_megabytes(trial.pid)])
    return passed


def _run_apart(name: str, shop: Path, options: argparse.Namespace) -> bool:
    command = [sys.executable, __file__, *sys.argv[1:], "--only-here", name, str(shop)]
    seconds = options.seconds * (30 if name == _FULL_CATALOGUE and options.all_tools else 1)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as case:
        try:
            row, why = case.communicate(timeout=seconds)[0], f"exit status {case.returncode}"
        except subprocess.TimeoutExpired:
            row, why = "", f"not done in {seconds:g} s"
        finally:
            if case.returncode is None:
                os.killpg(case.pid, signal.SIGKILL)  # with its server
    if row:
        print(row, end="", flush=True)
    else:
        print_row([name, None, f"FAILED: {why}", None, None, None, None])
    return case.returncode == 0


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the cases whose name holds one of these")
    parser.add_argument("--megabytes", type=int, default=2_048, help="the cap on a process's memory")
    parser.add_argument("--seconds", type=float, default=60, help="the cap on a case's time")
    parser.add_argument("--all-tools", action="store_true", help="serve 50,000 tools, in 30 times that")
    parser.add_argument("--only-here", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.only_here:
        return _run_here(options.only_here[0], Path(options.only_here[1]), options)
    names = [name for name in _CASES if any(word in name for word in options.words or [""])]
    if not names:
        parser.error(f"the cases are: {'; '.join(_CASES)}")
    print_header(["Case", "Limit", "At it", "CPU s", "One past it", "CPU s", "Peak MB"])
    with copy_of_shop() as shop:
        Router.load(shop).close()  # fills the caches
        return sum(not _run_apart(name, shop, options) for name in names) == 0


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
